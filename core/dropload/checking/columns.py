"""Checks one column: trims, finds its NULLs, converts it, and applies its rules."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.arrays import ARROW_TYPES, Mask, Numbers, map_distinct, nfc, offsets_of, to_mask
from dropload.checking.notation import Notation
from dropload.checking.numbers import parse_numbers
from dropload.checking.shapes import Fault, Parsed, narrowed
from dropload.checking.times import parse_times
from dropload.errors import LoadError, Refusal
from dropload.feeds import Column, Feed
from dropload.feeds.base import NUMBERS, TIMES
from dropload.formats.headers import listing

_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "off", "0"], False
)


def check_column(
    text: pa.Array,
    column: Column,
    feed: Feed,
    notation: Notation,
    lines: Numbers,
    notes: set[str] | None = None,
) -> tuple[pa.Array, list[Fault]]:
    """The values, which mean nothing in a row with a fault, and the faults in order. Adds to the notes."""
    if column.trim or column.type != "string":
        text = _trimmed(text)
    missing: Mask = np.diff(offsets_of(text)) == 0
    if column.null_values:
        missing |= to_mask(pc.is_in(text, pa.array(column.null_values)))

    spelled = text if column.type == "string" else narrowed(text)
    parsed = _parse(spelled, column, feed, notation)
    if parsed.unsettled and (rows := parsed.unsettled[0] & ~missing).any():
        value = spelled[int(rows.argmax())].as_py()
        message = f"Column {column.name}: {value!r} {parsed.unsettled[1](value)}"
        raise Refusal("notation", message, int(lines[rows.argmax()]))
    if notes is not None and parsed.short_years is not None and (parsed.short_years & ~missing).any():
        notes.add(f"Read the two-digit years in column {column.name} as 1969 to 2068.")
    values, faults = parsed.values, parsed.faults + _rule_faults(parsed.values, text, column, feed)
    if missing.any():
        values = pc.if_else(missing, pa.scalar(None, values.type), values)
        faults = [Fault(fault.rows & ~missing, fault.reason, fault.complaint) for fault in faults]
        if column.required or column.name in feed.key:
            faults.append(Fault(missing, "required", "is no value, and this column needs one"))
    return values, faults


def _trimmed(text: pa.Array) -> pa.Array:
    data = text.buffers()[2]
    # Most columns hold no white space at all. As signed bytes, all beyond ASCII are negative.
    if not data or np.frombuffer(data, np.int8).min() > ord(" "):
        return text
    return pc.utf8_trim_whitespace(text)


def _parse(text: pa.Array, column: Column, feed: Feed, notation: Notation) -> Parsed:
    if column.type in NUMBERS:
        return parse_numbers(text, column.type, notation)
    if column.type in TIMES:
        return parse_times(text, column.type, notation, feed.timezone)
    if column.type == "bool":
        values = map_distinct(text, lambda word: _BOOLEANS.get(word.lower()), pa.bool_())
        return Parsed(values, [Fault(to_mask(values.is_null()), "not_a_bool", "is not true or false")])
    return Parsed(text)


def _rule_faults(values: pa.Array, text: pa.Array, column: Column, feed: Feed) -> list[Fault]:
    def constant(spelled: str) -> Any:
        value = column.constant(spelled)
        if column.type == "timestamp" and isinstance(value, datetime) and value.tzinfo is None:
            return value.replace(tzinfo=ZoneInfo(feed.timezone))
        return value

    type, faults = ARROW_TYPES[column.type], []
    if column.min is not None:
        below = pc.less(values, pa.scalar(constant(column.min), type))
        faults.append(Fault(to_mask(below), "below_min", f"is below the least allowed, {column.min}"))
    if column.max is not None:
        above = pc.greater(values, pa.scalar(constant(column.max), type))
        faults.append(Fault(to_mask(above), "above_max", f"is above the greatest allowed, {column.max}"))
    if column.pattern is not None:
        try:
            fits = pc.match_substring_regex(text, f"^(?:{column.pattern})$")
        except pa.ArrowInvalid as error:
            raise LoadError(
                "feed", f"The pattern of column {column.name} is no RE2 expression: {error}"
            ) from None
        faults.append(Fault(~to_mask(fits), "pattern", f"doesn't match the pattern {column.pattern}"))
    if column.one_of:
        allowed = pc.is_in(nfc(values), nfc(pa.array(map(constant, column.one_of), type)))
        faults.append(Fault(~to_mask(allowed), "not_one_of", f"is not one of {listing(column.one_of, 8)}"))
    return faults
