"""Checks one column: trims, finds its NULLs, converts it, and applies its rules."""

from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import (
    ARROW_TYPES,
    Mask,
    Numbers,
    bytes_of,
    map_distinct,
    nfc,
    offsets_of,
    to_mask,
)
from dropload.checking.date_order import with_date_cells
from dropload.checking.evidence import Evidence
from dropload.checking.numbers import parse_numbers
from dropload.checking.parsed import MAY_BE_NULL, Fault, Notation, Parsed
from dropload.checking.shapes import narrowed
from dropload.checking.times import parse_times
from dropload.checking.typed import as_text, convert, not_finite
from dropload.codes import Reason
from dropload.errors import LoadError
from dropload.feeds import Column, Feed
from dropload.feeds.base import NUMBERS, TIMES
from dropload.feeds.column import whole_text
from dropload.wording import listing

_STARTS_OF_OTHER_SPACES = b"\xc2\xe1\xe2\xe3"  # In UTF-8, all white space beyond ASCII begins with one.
_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "off", "0"], False
)


def check_column(
    sent: pa.Array, column: Column, feed: Feed, notation: Notation, lines: Numbers, native: Mask | None = None
) -> tuple[Parsed, Evidence]:
    """Convert one column to its declared type, and return its values and faults with its evidence.

    `sent` is either text or values with a type of their own. Only text gives evidence of a notation. `native`
    marks the texts that are real numbers or dates in the file, as in JSON or a workbook.
    """
    if sent.type == pa.string():
        text = trimmed(sent) if column.trim or column.type != "string" else sent
        missing = is_missing(text, column)
        spelled = text if column.type == "string" else narrowed(text)
        parsed = parse(spelled, column, feed, notation, native)
        evidence = parsed.clues.counted(spelled, lines, ~missing)
    else:
        parsed, text, missing = _converted(sent, column, feed)
        evidence = Evidence()
    values, faults = parsed.values, parsed.faults + _rule_faults(parsed.values, text, column, feed)
    if missing.any():
        values = pc.if_else(missing, pa.scalar(None, values.type), values)
        faults = [replace(fault, rows=fault.rows & ~missing) for fault in faults]
        if feed.needs_value(column):
            faults.append(Fault(missing, "required", "is no value, and this column needs one"))
    return Parsed(values, faults), evidence


def trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(text) if _may_need_trimming(text) else text


def _may_need_trimming(text: pa.Array) -> bool:
    """Look for white space by its bytes, which is several times as fast as trimming."""
    # Read as signed, bytes beyond ASCII are negative. Most columns have neither those nor any white space.
    if not (data := text.buffers()[2]) or np.frombuffer(data, np.int8).min() > ord(" "):
        return False
    own, buffer, offsets = bytes_of(text), np.frombuffer(data, np.uint8), offsets_of(text)
    if any(byte in own for byte in _STARTS_OF_OTHER_SPACES):
        return True
    return any(buffer.take(edges, mode="clip").min() <= ord(" ") for edges in (offsets, offsets - 1))


def is_missing(text: pa.Array, column: Column) -> Mask:
    missing: Mask = np.diff(offsets_of(text)) == 0
    if column.null_values:
        missing |= to_mask(pc.is_in(text, pa.array(column.null_values)))
    return missing


def parse(
    text: pa.Array, column: Column, feed: Feed, notation: Notation, native: Mask | None = None
) -> Parsed:
    if column.type in NUMBERS:
        return parse_numbers(text, column, notation, native)
    if column.type in TIMES:
        parsed = parse_times(text, column, feed, notation)
        if native is None or not native.any():
            return parsed
        if column.format:  # A format is for dates that are text.
            parsed = parsed.with_rows(
                native, parse_times(text, column.model_copy(update={"format": ()}), feed, notation)
            )
        return replace(parsed, clues=with_date_cells(parsed.clues, text, native))
    if column.type == "bool":
        values = map_distinct(text, lambda word: _BOOLEANS.get(word.lower()), pa.bool_())
        fault = Fault(to_mask(values.is_null()), "not_a_bool", f"is not true or false. {MAY_BE_NULL}")
        return Parsed(values, [fault])
    return Parsed(text)


def _converted(sent: pa.Array, column: Column, feed: Feed) -> tuple[Parsed, pa.Array | None, Mask]:
    """Convert a typed array to the column's type, and return the result, its text and a mask of NULLs.

    The text is each value's standard spelling, or None if no step of the check needs text.
    """
    parsed = convert(sent, column, feed)
    if parsed and not column.null_values and column.pattern is None:
        return parsed, None, to_mask(sent.is_null())
    text = as_text(sent)
    missing = is_missing(text, column)
    parsed = parsed or parse(text, column, feed, Notation())
    if pa.types.is_floating(sent.type):
        parsed.faults.insert(0, not_finite(sent))
        if any(word.lower() == "nan" for word in column.null_values):
            missing |= to_mask(pc.equal(text, "NaN"))
    return parsed, text, missing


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
            fits = pc.match_substring_regex(text, whole_text(column.pattern))
        except pa.ArrowInvalid as error:
            raise LoadError(
                Reason.FEED, f"The pattern of column {column.name} is no RE2 expression: {error}"
            ) from None
        faults.append(Fault(~to_mask(fits), "pattern", f"doesn't match the pattern {column.pattern}"))
    if column.one_of:
        allowed = pc.is_in(nfc(values), nfc(pa.array(map(constant, column.one_of), type)))
        faults.append(Fault(~to_mask(allowed), "not_one_of", f"is not one of {listing(column.one_of, 8)}"))
    return faults
