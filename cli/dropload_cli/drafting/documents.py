"""Finds where a JSON file keeps its records."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic_core import from_json

from dropload import limits
from dropload.feeds import Column, Feed
from dropload.formats.json.documents import is_document, json_records
from dropload.formats.json.values import KEY
from dropload.formats.opening.stream import Text
from dropload.wording import listing
from dropload_cli.drafting.paths import shape_of_records
from dropload_cli.drafting.shape import Shape

_SURVEYED_BYTES = 32 * limits.MIB
_KEY_COLUMN = Column.model_validate({"name": "key", "type": "string", "from": KEY})
_ONE_RECORD = "Each object at the top is taken for one record. If they lie within it, set records."


class _Table(NamedTuple):
    path: tuple[str, ...]
    size: int
    is_of_objects: bool


def json_shape(text: Text, feed: Feed, is_lines: bool) -> Shape:
    head = text.peek(_SURVEYED_BYTES)
    has_several_lines = len(head[: limits.HEAD_BYTES].strip().splitlines()) > 1
    is_lines = (
        not head.lstrip().startswith(b"[{") if is_lines else has_several_lines and not is_document(text)
    )
    if is_lines and (shape := shape_of_records(iter(head.decode(errors="ignore").split("\n")))).fields:
        return shape
    document = _first_value(head)
    tables = list(_tables_in(document, ())) if isinstance(document, dict) else []
    whole = len(json.dumps(document))
    fitting = [table for table in tables if table.is_of_objects or table.size * 2 > whole]
    if not fitting or _is_by_columns(document):
        shape = shape_of_records(json_records(text, feed))
        return replace(shape, doubts=[_ONE_RECORD, *shape.doubts]) if isinstance(document, dict) else shape
    chosen = max(fitting, key=lambda table: table.size)
    path = ".".join(chosen.path)
    holder = document
    for key in chosen.path[: -2 if chosen.path[-1] == "*" else -1]:
        holder = holder[key]
    names = next((value for key, value in holder.items() if key in ("columns", "fields", "headers")), None)
    shape = shape_of_records(
        json_records(text, feed.model_copy(update={"records": path, "columns": (_KEY_COLUMN,)})), names
    )
    doubts = _left_out(document, chosen, tables)
    if len(head) == _SURVEYED_BYTES:
        doubts.append(
            f"records: Only the first {_SURVEYED_BYTES // limits.MIB} MiB were searched for tables."
        )
    return replace(shape, keys={"records": path} | shape.keys, doubts=doubts + shape.doubts)


def _first_value(head: bytes) -> Any:
    """Return as much of the first value as can be read. The reader reports whatever is wrong with it."""
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder(parse_int=float).raw_decode(head.decode(errors="ignore").lstrip())[0]
    with suppress(ValueError):
        return from_json(head, allow_partial=True)
    return None


def _tables_in(value: Any, path: tuple[str, ...]) -> Iterator[_Table]:
    """Yield each list within an object, and each object whose keys are data."""
    if isinstance(value, list) and value:
        yield _Table(path, len(json.dumps(value)), all(isinstance(item, dict) for item in value))
    elif isinstance(value, dict) and _is_keyed(value):
        yield _Table((*path, "*"), len(json.dumps(value)), False)
    elif isinstance(value, dict) and len(path) < limits.JSON_DEPTH:
        for key, item in value.items():
            yield from _tables_in(item, (*path, key))


def _is_keyed(members: dict[str, Any]) -> bool:
    """Say whether an object's values are many of one kind, or objects that share their keys."""
    values = list(members.values())
    if len(values) > 1 and all(isinstance(value, dict) and value for value in values):
        keys = {key for value in values for key in value}
        return len(values) > 20 or sum(map(len, values)) * 3 > 2 * len(keys) * len(values)
    kinds = {type(value) for value in values if value is not None}
    return len(kinds) == 1 and len(values) > (4 if kinds == {list} else 30)


def _is_by_columns(document: dict[str, Any]) -> bool:
    """Say whether a document is a table as pandas or R writes it, with a list or an index for each column."""
    columns = list(document.values())
    if len(columns) < 2:
        return False
    if all(isinstance(column, dict) and column for column in columns):
        return all(key.isdigit() for key in columns[0]) and len(set(map(tuple, columns))) == 1
    are_plain = all(isinstance(c, list) and not any(isinstance(v, dict | list) for v in c) for c in columns)
    return are_plain and len(set(map(len, columns))) == 1


def _left_out(document: dict[str, Any], chosen: _Table, tables: list[_Table]) -> list[str]:
    """Name all that the document has besides the chosen table."""
    others = [".".join(table.path) for table in tables if table is not chosen]
    doubts = [f"records: Left out {listing(others)}. Write a feed for each that you need."] if others else []
    beside, holder = list[str](), document
    for level, key in enumerate(chosen.path if chosen.path[-1] != "*" else chosen.path[:-1]):
        up = "../" * (len(chosen.path) - level)
        own = (
            name for name in holder if name != key and ".".join((*chosen.path[:level], name)) not in others
        )
        beside += (up + name for name in own if re.fullmatch(r"[^.\[\]]+", name))
        holder = holder[key]
    return doubts + beside_the_records(beside)


def beside_the_records(paths: list[str]) -> list[str]:
    if not paths:
        return []
    cure = f'To give each row such a value, add a column with from: "{paths[0]}".'
    return [f"Left out {listing(paths)}, beside the records. {cure}"]
