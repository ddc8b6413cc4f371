"""Avro's types in Arrow. Dates stay counts on the way, since Python's calendar ends where Avro's doesn't."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from dropload.errors import Refusal

Convert = Callable[[Any], Any] | None  # What a value needs before Arrow takes it, if anything.

_UNITS = {"millis": "ms", "micros": "us", "nanos": "ns"}
_PLAIN = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int64(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "enum": pa.string(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
}
_CALENDAR = {
    "date": pa.date32(),
    "time-millis": pa.time32("ms"),
    "time-micros": pa.time64("us"),
    **{f"timestamp-{name}": pa.timestamp(unit, "UTC") for name, unit in _UNITS.items()},
    **{f"local-timestamp-{name}": pa.timestamp(unit) for name, unit in _UNITS.items()},
}


def without_calendar(schema: Any) -> Any:
    if isinstance(schema, dict):
        kept = {key: value for key, value in schema.items() if key != "logicalType" or value not in _CALENDAR}
        return {key: without_calendar(value) for key, value in kept.items()}
    return list(map(without_calendar, schema)) if isinstance(schema, list) else schema


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return (
        None
        if value is None
        else value.decode(errors="backslashreplace")
        if isinstance(value, bytes)
        else str(value)
    )


_TEXT = pa.string(), _as_text


class Types:
    def __init__(self) -> None:
        self._named: dict[str, tuple[pa.DataType, Convert]] = {}
        self._field = ""  # The one that is being looked at.

    def of(self, schema: Any) -> tuple[pa.DataType, Convert]:
        if isinstance(schema, list):
            return self._union([self.of(branch) for branch in schema if branch != "null"])
        if isinstance(schema, str):
            # A record that holds itself isn't known yet, and becomes JSON text.
            return (_PLAIN[schema], None) if schema in _PLAIN else self._named.get(_short(schema), _TEXT)
        found = self._described(schema)
        if "name" in schema:
            self._named[_short(schema["name"])] = found
        return found

    def _union(self, branches: list[tuple[pa.DataType, Convert]]) -> tuple[pa.DataType, Convert]:
        if len({type for type, _ in branches}) <= 1:
            return branches[0] if branches else (pa.null(), None)
        if all(type in (pa.int64(), pa.float64()) for type, _ in branches):
            return pa.float64(), None  # Arrow refuses a whole number that it would change.
        if any(pa.types.is_temporal(type) for type, _ in branches):
            raise Refusal(
                "unsupported_format", f"The field {self._field!r} is a date or time, or another type."
            )
        return _TEXT

    def _described(self, schema: dict[str, Any]) -> tuple[pa.DataType, Convert]:
        kind, logical = schema["type"], schema.get("logicalType")
        if logical in _CALENDAR:
            return _CALENDAR[logical], None
        if logical == "decimal" and schema["precision"] <= 76:
            return pa.decimal256(schema["precision"], schema.get("scale", 0)), None
        if logical in ("decimal", "uuid"):
            return _TEXT
        if kind == "array":
            item, convert = self.of(schema["items"])
            return pa.list_(item), convert and (lambda items: items and list(map(convert, items)))
        if kind == "map":
            item, each = self.of(schema["values"])
            return pa.map_(pa.string(), item), each and (lambda m: m and {k: each(v) for k, v in m.items()})
        if kind == "record":
            fields = {}
            for field in schema["fields"]:
                self._field = field["name"]
                fields[field["name"]] = self.of(field["type"])
            converts = {name: convert for name, (_, convert) in fields.items() if convert}

            def converted(record: dict[str, Any] | None) -> dict[str, Any] | None:
                return record and record | {name: convert(record[name]) for name, convert in converts.items()}

            return pa.struct(
                {name: type for name, (type, _) in fields.items()}
            ), converted if converts else None
        return self.of(kind)


def _short(name: str) -> str:
    return name.rpartition(".")[2]
