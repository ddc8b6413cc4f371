"""Gives each field of the samples a column, with a valid name and the keys that find it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from dropload.formats.columns.headers import fold
from dropload_cli.drafting.shape import Field, Keys, Shape


def columns_for(shapes: Sequence[Shape]) -> list[Keys]:
    """Return a string column for each field of the first shape, and for each named field of the others."""
    fields, headers = _all_fields(shapes), shapes[0].headers
    everywhere = set.intersection(*(shape.folded_headers for shape in shapes))
    alike = Counter(fold(field.header) for field in fields if "position" not in field.place)
    same = Counter(field.header for field in fields)
    positions = (at for at, header in enumerate(headers or (), 1) if header)
    columns: dict[str, Keys] = {}
    for number, field in enumerate(fields, 1):
        position = (next(positions, None) if field.header else field.place.get("position")) or number
        name = _free_name(field, position, columns, alike)
        place = field.place or _place_by_header(field.header, name, alike)
        if same[field.header] > 1 and not field.place and headers:
            place = {"position": position}
        columns[name] = {"name": name, "type": "string", **place}
        goes_by_header = place.keys() <= {"from"}
        if field.may_be_absent or (goes_by_header and fold(field.header) not in everywhere):
            columns[name]["may_be_absent"] = True
    return list(columns.values())


def _all_fields(shapes: Sequence[Shape]) -> list[Field]:
    fields = list(shapes[0].fields)
    for shape in shapes[1:]:
        known = {fold(field.header) for field in fields}
        named = (field for field in shape.fields if field.place.keys() <= {"from"})
        fields += {field.header: field for field in named if fold(field.header) not in known}.values()
    return fields


def _free_name(field: Field, number: int, taken: dict[str, Keys], alike: Counter[str]) -> str:
    """Return a name that no earlier column has, and that no other header could be taken for."""
    name = valid_name(field.header, f"column_{number}")
    while name in taken or (
        fold(name) != fold(field.header)
        and (alike[fold(name)] or alike[f"{fold(name)}%"] > ("%" in field.header))
    ):
        name = f"{name}_{number}"
    return name


def _place_by_header(header: str, name: str, alike: Counter[str]) -> Keys:
    return {"from": [header]} if fold(name) != fold(header) or alike[fold(header)] > 1 else {}


def valid_name(header: str, fallback: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", header).replace("%", " pct ").casefold()
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", spaced).encode("ascii", "ignore").decode())
    name = "_".join(words)[:100]
    if not name:
        return fallback
    return name if name[0].isalpha() else f"{fallback.partition('_')[0]}_{name}"
