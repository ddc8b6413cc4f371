"""Splits framed CSV into records and fields, without visiting them one by one."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, Slices, may_hold, texts, to_mask
from dropload.formats.csv.dialect import Dialect, unwrapped
from dropload.formats.csv.framing import QUOTE, frame
from dropload.formats.csv.quoted_fields import QuotedFields
from dropload.formats.lines.table import Table
from dropload.formats.text.lines import CR, LF, line_ends

_STARTS_OF_WIDER_SPACES = [0xC2A0, 0xE19A, 0xE280, 0xE281, 0xE380]  # Their first two bytes in UTF-8.


class Grid(Table):
    """Some whole lines of CSV, split into records and fields.

    Each public array has one entry for each record. A method's `rows` are record indexes, in ascending order.
    """

    def __init__(self, data: bytes, dialect: Dialect, first_line: int = 1) -> None:
        masked = dialect.masked(data)
        if masked and masked[-1] not in (LF, CR):
            data, masked = data + b"\n", masked + b"\n"
        self.data, self.dialect = data, dialect
        framed = frame(masked, dialect)
        self._buffer = np.frombuffer(framed.masked, np.uint8)
        self.has_quotes = b'"' in framed.masked

        # A mark is a delimiter, a line end or a quote. Each field ends at a mark that is outside quotes.
        is_mark = line_ends(framed.masked) | (self._buffer == dialect.separator)
        ends: Numbers = np.flatnonzero(is_mark | (self._buffer == QUOTE) if self.has_quotes else is_mark)
        kinds, quoted = self._buffer.take(ends), None
        if self.has_quotes:
            quoted = QuotedFields(ends, kinds)
            kinds, ends = kinds[quoted.ends_field], ends[quoted.ends_field]
        last_fields = np.flatnonzero(kinds != dialect.separator)
        record_ends = ends.take(last_fields)
        starts = self._field_starts(ends, last_fields, record_ends)
        first_fields = np.concatenate([[0], last_fields + 1])
        bounds = starts.take(first_fields)
        self._first, self._starts, self._ends = first_fields[:-1], starts[:-1], ends

        self.widths: Numbers = last_fields - self._first + 1
        self.offsets: Numbers = bounds[:-1]
        self.next_offsets: Numbers = bounds[1:]
        self.sizes: Numbers = record_ends - self.offsets
        self.malformed: Mask = np.zeros(len(last_fields), np.bool_)
        self.malformed[np.searchsorted(self.offsets, framed.malformed)] = True
        may_span_lines = dialect.escapes_line_ends or bool(quoted and quoted.has_breaks)
        self.lines, self.spans_lines = self._numbered(first_line, record_ends, may_span_lines)
        self._quoted = np.zeros(len(ends), np.bool_)
        self._doubled: Mask | None = None
        if quoted:
            self._unquote(quoted)
        self._fields = Slices(data, self._starts, self._ends)

    def _field_starts(self, ends: Numbers, last_fields: Numbers, record_ends: Numbers) -> Numbers:
        """Return the offset at which each field starts, followed by the offset of the data's end."""
        delimiter_bytes = len(self.dialect.delimiter.encode())
        starts = np.empty(len(ends) + 1, np.int32)
        starts[0], starts[1:] = 0, ends
        starts[1:] += delimiter_bytes
        if delimiter_bytes > 1:
            starts[last_fields + 1] = record_ends + 1
        if b"\r" in self.data:
            following = self._buffer.take(record_ends + 1, mode="clip")
            starts[last_fields + 1] += (self._buffer.take(record_ends) == CR) & (following == LF)
        return starts

    def _numbered(self, first_line: int, record_ends: Numbers, may_span_lines: bool) -> tuple[Numbers, Mask]:
        """Return each record's first line number, and a mask of the records that span several lines."""
        count = len(record_ends)
        if may_span_lines:
            breaks = np.flatnonzero(line_ends(self.data))
            if len(breaks) > count:
                above = np.searchsorted(breaks, self.offsets)
                return first_line + above, breaks.take(above) < record_ends
        return np.arange(first_line, first_line + count), np.zeros(count, np.bool_)

    def _unquote(self, quoted: QuotedFields) -> None:
        """Move each quoted field's bounds inside its quotes, and note which fields hold doubled quotes."""
        self._quoted[quoted.fields] = True
        self._starts[quoted.fields], self._ends[quoted.fields] = quoted.opening + 1, quoted.closing
        if len(quoted.with_doubled_quotes):
            self._doubled = np.zeros(len(self._quoted), np.bool_)
            self._doubled[quoted.with_doubled_quotes] = True

    def raw(self, rows: Numbers) -> pa.Array:
        starts = self.offsets.take(rows)
        return Slices(self.data, starts, starts + self.sizes.take(rows)).take(np.arange(len(rows)))

    def column(self, position: int, rows: Numbers) -> pa.Array:
        """Return each record's field at this position, or the empty text where a record is too short."""
        fields = self._first_fields(rows) + position
        if self._narrowest > position or (has_it := self.widths.take(rows) > position).all():
            return self._values(fields)
        return pc.if_else(has_it, self._values(fields * has_it), "")

    def _first_fields(self, rows: Numbers) -> Numbers:
        return self._first if len(rows) == len(self) else self._first.take(rows)

    def cells(self, rows: Numbers) -> pa.ListArray:
        counts = self.widths.take(rows)
        offsets = np.concatenate([[0], np.cumsum(counts)])
        fields = np.repeat(self._first.take(rows) - offsets[:-1], counts) + np.arange(offsets[-1])
        return pa.ListArray.from_arrays(offsets, pc.utf8_trim_whitespace(self._values(fields)))

    def row(self, index: int) -> list[str]:
        fields = self._first[index] + np.arange(self.widths[index])
        if self._doubled is not None or self._has_escapes or self._has_wrappers:
            return list(self._values(fields).to_pylist())
        # For one record, Python is quicker than a call to Arrow.
        bounds = zip(self._starts[fields].tolist(), self._ends[fields].tolist(), strict=True)
        return [self.data[start:end].decode() for start, end in bounds]

    def trimmed_row(self, index: int) -> list[str]:
        return [cell.strip() for cell in self.row(index)]

    def raw_row(self, index: int) -> str:
        return self.data[self.offsets[index] : self.offsets[index] + self.sizes[index]].decode()

    def _values(self, fields: Numbers) -> pa.Array:
        values, quote = self._fields.take(fields), self.dialect.quote
        if self._doubled is not None and (doubled := self._doubled.take(fields)).any():
            values = pc.if_else(doubled, pc.replace_substring(values, quote * 2, quote), values)
        if self._has_escapes:
            values = self.dialect.unescaped(values, self._quoted.take(fields))
        return unwrapped(values, self._quoted.take(fields)) if self._has_wrappers else values

    @cached_property
    def _narrowest(self) -> int:
        return int(self.widths.min()) if len(self) else 0

    @cached_property
    def _has_escapes(self) -> bool:
        return b"\\" in self.data or (self.dialect.escape or "\\").encode() in self.data

    @cached_property
    def _has_wrappers(self) -> bool:
        return b"=" in self.data and b'="' in self.data

    def quoted(self, position: int, rows: Numbers) -> Mask:
        quoted: Mask = self._quoted.take(self._first.take(rows) + position, mode="clip")
        return quoted

    def starts_with_digit(self, position: int, rows: Numbers) -> Mask:
        starts = self._starts.take(self._first_fields(rows) + position, mode="clip")
        is_digit: Mask = self._buffer.take(starts) - np.uint8(ord("0")) < 10
        return is_digit if self._narrowest > position else is_digit & (self.widths.take(rows) > position)

    def text(self, rows: Numbers) -> pa.Array:
        return pc.binary_join(self.cells(rows), ",") if self.dialect.marks else self.raw(rows)

    def holding(self, words: Sequence[str]) -> Numbers:
        """Return the indexes of the records that hold one of these words, in any letter case.

        Most chunks hold none of the words, so the chunk is first searched as a whole.
        """
        pattern, whole = f"(?i){'|'.join(words)}", texts(np.array([0, len(self.data)]), self.data)
        if not may_hold(self.data, words) or not pc.match_substring_regex(whole, pattern)[0].as_py():
            return np.arange(0)
        return np.flatnonzero(self.matching(pattern, np.arange(len(self))))

    def blank(self) -> Mask:
        """Mark the records that hold nothing but delimiters, white space and empty quotes."""
        starts, quote = self._starts.take(self._first), self.dialect.quote
        blank: Mask = (starts == self._ends.take(self._first)) | self._is_white_space_at(starts)
        if len(suspects := np.flatnonzero(blank & (self.sizes > 0))):
            empty = rf"[\s\pZ]*(?:{quote}[\s\pZ]*{quote}[\s\pZ]*)?"
            delimiter = literal(self.dialect.delimiter)
            blank[suspects] = self.matching(f"^{empty}(?:{delimiter}{empty})*$", suspects)
        return blank

    def _is_white_space_at(self, offsets: Numbers) -> Mask:
        """Mark the offsets at which white space may begin, in ASCII or beyond."""
        first = self._buffer.take(offsets)
        is_space: Mask = first <= ord(" ")
        if len(beyond := np.flatnonzero(first >= 0xC2)):
            pairs = first[beyond].astype(np.int32) << 8 | self._buffer.take(offsets[beyond] + 1, mode="clip")
            is_space[beyond] = np.isin(pairs, _STARTS_OF_WIDER_SPACES)
        return is_space

    def starting_with(self, text: str) -> Mask:
        prefix = text.encode()
        starting: Mask = np.frombuffer(self.data, np.uint8).take(self.offsets) == prefix[0]
        if len(rows := np.flatnonzero(starting)):
            starting[rows] = to_mask(pc.starts_with(self.raw(rows), text))
        return starting


def literal(text: str) -> str:
    """Escape text so that an RE2 expression matches it literally."""
    return re.sub(r"[^\w\x80-\U0010ffff]", lambda found: f"\\x{ord(found[0]):02x}", text)
