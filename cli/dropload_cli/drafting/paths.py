"""Lists the values that a document's records have, by their paths."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from dropload.formats.csv.outline import kind_of
from dropload.formats.json.values import INNER_TEXT, KEY, TEXT
from dropload.wording import listing
from dropload_cli.drafting.shape import Field, Shape
from dropload_cli.drafting.tables import skip_pattern

_RECORDS_SEEN = 200_000
# An object that lies deeper, or has more keys, becomes one column of JSON text.
_DEEPEST, _MOST_KEYS = 4, 60


@dataclass
class _Seen:
    """What the records have at one path."""

    members: dict[str, "_Seen"] = field(default_factory=dict)
    has_plain_value: bool = False
    has_list: bool = False
    has_records: bool = False

    def add(self, value: Any, depth: int = 0) -> None:
        if isinstance(value, dict) and depth < _DEEPEST and (not depth or len(self.members) <= _MOST_KEYS):
            for key, item in value.items():
                self.members.setdefault(key, _Seen()).add(item, depth + 1)
        elif isinstance(value, list | dict) and value:
            self.has_list, self.has_records = True, self.has_records or isinstance(next(iter(value)), dict)
        elif value not in (None, "", [], {}):
            self.has_plain_value = True

    def leaves(self, path: str) -> Iterator[tuple[str, "_Seen"]]:
        """Yield the path of each column that this value needs, so that nothing of it is lost."""
        keys = [key for key in self.members if key != INNER_TEXT]
        is_element = all(key.startswith("@") for key in keys) and INNER_TEXT in self.members
        can_be_split = all(
            re.fullmatch(r"[^.\[\] ][^.\[\]]*", key) for key in [path.rpartition(".")[2], *keys]
        )
        if (
            not keys
            or self.has_list
            or len(keys) > _MOST_KEYS
            or not can_be_split
            or (self.has_plain_value and not is_element)
        ):
            yield path, self
            return
        if self.has_plain_value or (INNER_TEXT in self.members and self.members[INNER_TEXT].has_plain_value):
            yield path, self
        for key in keys:
            yield from self.members[key].leaves(f"{path}.{key}")


def shape_of_records(records: Iterator[str], names: Any = None) -> Shape:
    """Return the shape of records that are written as JSON. `names` may be a list of their fields' names."""
    seen, others = _Seen(), list[tuple[str, Any]]()
    objects = 0
    for text in islice(records, _RECORDS_SEEN):
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(text, parse_int=str, parse_float=str), dict):
                seen.add(record)
                objects += 1
            else:
                others.append((text, record))
    if len(others) > objects:
        return _by_position(others, names)
    leaves = [
        (key, leaf)
        for key, member in seen.members.items()
        for leaf in (member.leaves(key) if "." not in key else [(key, member)])
    ]
    fields = [
        Field(
            {TEXT: "value", KEY: "record key"}.get(path, path),
            {"from": [path]} if path != key or path[:1] in "@#" else {},
        )
        for key, (path, _) in leaves
    ]
    lists = [path for _, (path, leaf) in leaves if leaf.has_records]
    doubt = (
        f"Each list in {listing(lists)} is kept as JSON text. For a row of each item, write a feed whose "
        "records lead there. Its columns can take this record's values by ../."
    )
    return Shape(fields, doubts=[doubt] if lists else [])


def _by_position(records: list[tuple[str, Any]], names: Any) -> Shape:
    """Return the shape of records that are lists or plain values. The first list may be a header."""
    rows = [record if isinstance(record, list) else [record] for _, record in records]
    width, keys, doubts = max(map(len, rows)), dict[str, Any](), []
    if not (isinstance(names, list) and len(names) == width and all(isinstance(name, str) for name in names)):
        names = ["value"] if width == 1 else [""] * width
        is_wordy = [
            all(isinstance(cell, str) and kind_of(cell) == "word" for cell in row) for row in rows[:20]
        ]
        if width > 1 and len(rows[0]) == width and is_wordy[0] and not any(is_wordy[1:]):
            names = rows[0]
            first_cell = skip_pattern(json.dumps(names[0], ensure_ascii=False))[1:].partition("[,;")[0]
            keys["skip_lines"] = [rf"^\[\s*{first_cell}"]
            doubts.append("skip_lines: The first record is taken for a header.")
    if any(len(row) < width for row in rows):
        keys["short_rows"] = True
    return Shape([Field(name, {"position": at}) for at, name in enumerate(names, 1)], keys, doubts)
