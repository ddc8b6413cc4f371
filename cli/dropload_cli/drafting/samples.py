"""Works out what the samples' names say: a feed's `parts` and `match`, and the columns that names fill."""

import re
from calendar import month_abbr, month_name
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from dropload.feeds import names
from dropload.feeds.name_dates import dates_in
from dropload.feeds.part_names import base_of, numbered
from dropload.feeds.parts import Parts
from dropload.formats.columns.headers import fold
from dropload.loads import Delivery, StoredObject
from dropload_cli.drafting.shape import Field, Keys, Shape
from dropload_cli.drafting.types import Guess

# Matches a folder named for a date, such as 2024-06 or month=June. Later files will be in another folder.
_DATED = re.compile(rf"(?i)(\w+=)?([-_. ]|[0-9]|q[1-4]|{'|'.join(month_name[1:] + month_abbr[1:])})++")


def parts_of(sample: Delivery) -> Parts | None:
    bases = [base_of(part.name) for part in sample.parts]
    if not bases:
        return None
    if "_SUCCESS" in bases:
        return Parts(marker="_SUCCESS")
    if any(re.search(r"manifest(\.json)?\Z", base) for base in bases):
        return Parts(manifest="*manifest*")
    return Parts(numbered=True) if all(map(numbered, bases)) else Parts(quiet="10m")


def data_in(sample: Delivery) -> list[StoredObject]:
    parts = parts_of(sample)
    return [stored for stored in sample.objects if not parts or parts.is_data(stored.name)]


def globs_for(samples: Sequence[Delivery], by_name: bool = False) -> list[str]:
    """Return the globs for the feed's `match`. With `by_name`, they fit only names that begin like these.

    Each begins with the deepest folder that all samples share, passing over inner folders named for a date.
    """
    folders = [PurePosixPath(s.name).parts[: None if s.parts else -1] for s in samples]
    shared = [same[0] for same in takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))]
    while len(shared) > 1 and _DATED.fullmatch(shared[-1]):
        shared.pop()
    top = f"{escaped(shared[-1])}/" if shared else ""
    below = "**/" if any(len(folder) > len(shared) for folder in folders) else ""
    globs = []
    for sample in samples:
        ending = f"{_beginning(sample.name) if by_name else ''}*{names.extension(sample.name)}"
        globs.append(f"{top}**" if sample.parts else f"{top}{below}{ending}")
    return list(dict.fromkeys(globs))


def _beginning(name: str) -> str:
    """Return the part of a glob for what a name's later files likely share: its words before any number."""
    stem = base_of(name).partition(".")[0]
    found = re.search(r"[^\W\d_][^0-9]*", stem)
    if not found:
        return escaped(stem)
    return ("*" if found.start() else "") + escaped(found[0].rstrip(" -_("))


def folder_fields(sample: Delivery, shape: Shape) -> list[Field]:
    """Return a field for each of a set's Hive-style `key=value/` folders, unless the files have it too."""
    below = data_in(sample)[0].name.removeprefix(sample.name) if sample.parts else ""
    keys = re.findall(r"(?<![^/])(\w+)=[^/]*/", below)
    new = (key for key in keys if fold(key) not in shape.folded_headers)
    return [Field(key, {"from_path": f"/{key}=([^/]*)/"}) for key in new]


def date_in_names(samples: Sequence[Delivery], columns: Sequence[Keys]) -> tuple[Keys, Guess] | None:
    """Return a column for the day or month that each sample's name has, if all spell it alike."""
    found = [list(dates_in(data_in(sample)[0].name)) for sample in samples]
    if any(len(dates) != 1 for dates in found):
        return None
    shapes = {re.sub("[0-9]", "0", re.match(r"\d{4}(\D?)\d\d(\1\d\d)?", dates[0].text)[0]) for dates in found}  # type: ignore[index]
    name = "file_month" if found[0][0].is_month else "file_date"
    if len(shapes) > 1 or name in (column["name"] for column in columns):
        return None
    shape = shapes.pop()
    format = shape.replace("0000", "%Y", 1).replace("00", "%m", 1).replace("00", "%d")
    expression = "(?<![0-9])(2" + re.sub("0+", lambda digits: f"[0-9]{{{len(digits[0])}}}", shape[1:]) + ")"
    return {"name": name, "type": "date", "from_path": expression}, Guess(name, "date", formats=(format,))


def escaped(name: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", name)
