"""Splits framed CSV into records and fields, without visiting them one by one."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.arrays import Mask, Numbers, Slices, to_mask
from dropload.formats.csv.framing import CR, LF, QUOTE, Dialect, frame, line_ends


class Grid:
    """The records of some whole lines. Each array attribute has one entry for each record."""

    def __init__(self, data: bytes, dialect: Dialect, first_line: int = 1) -> None:
        if data and data[-1] not in (LF, CR):
            data += b"\n"
        self._data, self._dialect = data, dialect
        self._escaped = bool(dialect.escape) and str(dialect.escape).encode() in data
        framed = frame(data, dialect)
        self._buffer = buffer = np.frombuffer(framed.masked, np.uint8)
        delimiter, has_quotes = ord(dialect.delimiter), b'"' in framed.masked

        is_mark = line_ends(data) | (buffer == delimiter)
        if has_quotes:
            is_mark |= buffer == QUOTE
        marks: Numbers = np.flatnonzero(is_mark)
        kinds, ends = buffer.take(marks), marks
        if has_quotes:
            is_quote = kinds == QUOTE
            separators = np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))
            ends = marks.take(separators)
        last = np.flatnonzero((kinds.take(separators) if has_quotes else kinds) != delimiter)
        record_ends = ends.take(last)

        starts = np.empty(len(ends) + 1, np.int32)
        starts[0], starts[1:] = 0, ends
        starts[1:] += 1
        if b"\r" in data:
            following = buffer.take(record_ends + 1, mode="clip")
            starts[last + 1] += (buffer.take(record_ends) == CR) & (following == LF)
        self._first = np.concatenate([[0], last + 1])
        bounds = starts.take(self._first)
        self._first, starts = self._first[:-1], starts[:-1]

        self.widths: Numbers = last - self._first + 1
        self.offsets: Numbers = bounds[:-1]
        self.next_offsets: Numbers = bounds[1:]
        self.sizes: Numbers = record_ends - self.offsets
        self.lines: Numbers = np.arange(first_line, first_line + len(last))
        self.malformed: Mask = np.zeros(len(last), np.bool_)
        self.malformed[np.searchsorted(self.offsets, framed.malformed)] = True
        self._doubled: Mask | None = None
        if has_quotes:
            breaks = marks[~is_quote & (kinds != delimiter)]
            if len(breaks) > len(last):
                self.lines = first_line + np.searchsorted(breaks, self.offsets)
            self._unquote(marks, separators, starts, ends)
        self._starts, self._ends = starts, ends
        self._fields = Slices(data, starts, ends)

    def _unquote(self, marks: Numbers, separators: Numbers, starts: Numbers, ends: Numbers) -> None:
        """The marks between two separators are that field's quotes, and what they enclose."""
        inner = np.diff(separators, prepend=-1) - 1
        quoted = np.flatnonzero(inner)
        closing = separators.take(quoted) - 1
        opening = closing - inner.take(quoted) + 1
        starts[quoted], ends[quoted] = marks.take(opening) + 1, marks.take(closing)
        if b'""' in self._data and (crowded := np.flatnonzero(closing - opening > 2)).size:
            self._doubled = np.zeros(len(starts), np.bool_)
            self._doubled[quoted.take(crowded)] = True

    def __len__(self) -> int:
        return len(self.widths)

    def raw(self, rows: Numbers) -> pa.Array:
        starts = self.offsets.take(rows)
        return Slices(self._data, starts, starts + self.sizes.take(rows)).take(np.arange(len(rows)))

    def column(self, position: int | Numbers, rows: Numbers) -> pa.Array:
        return self._values(self._first.take(rows) + position)

    def row(self, index: int) -> list[str]:
        return list(self._values(self._first[index] + np.arange(self.widths[index])).to_pylist())

    def _values(self, fields: Numbers) -> pa.Array:
        values = self._fields.take(fields)
        if self._doubled is not None and (doubled := self._doubled.take(fields)).any():
            values = pc.if_else(doubled, pc.replace_substring(values, '""', '"'), values)
        if self._escaped:
            escape, delimiter = re.escape(str(self._dialect.escape)), re.escape(self._dialect.delimiter)
            values = pc.replace_substring_regex(values, f'{escape}({escape}|"|{delimiter})', r"\1")
        return values

    def blank(self) -> Mask:
        """The records that hold nothing but separators, white space and empty quotes."""
        starts = self._starts.take(self._first)
        blank: Mask = (starts == self._ends.take(self._first)) | (self._buffer.take(starts) <= ord(" "))
        suspects = np.flatnonzero(blank & (self.sizes > 0))
        empty = r'\s*(?:"\s*"\s*)?'
        pattern = rf"^{empty}(?:{re.escape(self._dialect.delimiter)}{empty})*$"
        blank[suspects] = to_mask(pc.match_substring_regex(self.raw(suspects), pattern))
        return blank

    def fits(self, width: int) -> Mask:
        """The records that have this many fields, and nothing in any more."""
        fits: Mask = self.widths >= width
        if len(wide := np.flatnonzero(self.widths > width)):
            fits[wide] = ~self._filled_beyond(width, wide)
        return fits

    def _filled_beyond(self, width: int, rows: Numbers) -> Mask:
        counts = self.widths.take(rows) - width
        owner_starts = np.cumsum(counts) - counts
        fields = np.repeat(self._first.take(rows) + width - owner_starts, counts) + np.arange(counts.sum())
        filled = to_mask(pc.not_equal(pc.utf8_trim_whitespace(self._fields.take(fields)), ""))
        result: Mask = np.logical_or.reduceat(filled, owner_starts)
        return result
