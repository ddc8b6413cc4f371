"""Sorts a chunk's records: each is left out, rejected, or remains to be checked."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, to_mask
from dropload.checking.likeness import Likeness, likeness
from dropload.checking.records import rejects_table
from dropload.feeds import Feed
from dropload.formats.lines.table import Columns, Table, skip_lines_for
from dropload.formats.text.left_out import LeftOut

Message = str | Callable[[Numbers], pa.Array]  # The function makes one for each record's index.


class Verdict(NamedTuple):
    """The decision to leave out or reject the records that begin on some lines."""

    lines: Sequence[int]  # In order.
    why: str  # A reject's message, or else the end of "Left out line 4: ...".
    reason: str | None = None  # A reject's. Without one, the records are left out.


def within(lines: Sequence[int], bounds: range) -> Sequence[int]:
    return lines[bisect_left(lines, bounds.start) : bisect_left(lines, bounds.stop)]


class Sieve:
    """Tracks which of a chunk's records remain, as rules leave out or reject the others.

    Methods choose records by a mask or by their indexes. Only the first ruling on a record counts.
    """

    def __init__(self, table: Table, columns: Columns, feed: Feed) -> None:
        self.table, self.columns, self.feed = table, columns, feed
        self.remaining: Mask = np.ones(len(table), np.bool_)
        self.rows: Numbers = np.arange(len(table))  # The indexes of the remaining records.
        self.blank: Mask = table.blank()
        self.is_rejected: Mask = np.zeros(len(table), np.bool_)
        self.rejects: list[pa.Table] = []
        self.left_out = LeftOut()
        typed = {column.name for column in feed.columns if column.type != "string"}
        positions = columns.positions | ({feed.unpivot.value: min(columns.unpivoted)} if feed.unpivot else {})
        self._typed = {name: at for name, at in positions.items() if name in typed}

    def on(self, lines: Sequence[int]) -> Numbers:
        """Return the indexes of the records that begin on any of these lines, which are in order."""
        own = self.table.lines
        here = within(lines, range(own[0], own[-1] + 1)) if len(own) else ()
        places = own.searchsorted(np.asarray(here, np.int64))
        return np.asarray(places[own[places] == here])

    def take(self, chosen: Mask | Numbers) -> Numbers:
        """Remove the chosen records without noting why. Return the indexes of those newly removed."""
        rows = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        if len(rows := rows[self.remaining.take(rows)]):
            self.remaining[rows] = False
            self.rows = np.flatnonzero(self.remaining)
        return rows

    def leave_out(self, chosen: Mask | Numbers, why: str) -> None:
        self.left_out += LeftOut.of(why, self.table.lines.take(self.take(chosen)))

    def reject(self, chosen: Mask | Numbers, reason: str, message: Message) -> None:
        if len(rows := self.take(chosen)):
            self.is_rejected[rows] = True
            why = self.advising(message, rows) if isinstance(message, str) else message(rows)
            self.rejects += [rejects_table(self.table.lines[rows], None, reason, why, self.table.raw(rows))]

    def follow(self, verdict: Verdict) -> None:
        """Carry out a verdict. The lines that it leaves out are accounted for with the whole file."""
        rows = self.on(verdict.lines)
        self.reject(rows, verdict.reason, verdict.why) if verdict.reason else self.take(rows)

    def advising(self, message: str, rows: Numbers) -> str | pa.Array:
        """Return a message for each record, in which `{skip}` is a `skip_lines` that fits that record."""
        before, skip, after = message.partition("{skip}")
        key = skip_lines_for(self.table.text(rows), self.feed) if skip else ""
        return pc.binary_join_element_wise(before, key, after, "") if skip else message

    def likeness(self, rows: Numbers, table: Table | None = None) -> Likeness:
        """Test whether some of the chunk's records, or of another table's, would pass for rows."""
        column = (self.table if table is None else table).column
        return likeness({name: column(at, rows) for name, at in self._typed.items()}, len(rows), self.feed)

    def are_whole(self, rows: Numbers) -> Mask:
        """Mark the records that have as many fields as a row needs."""
        return np.asarray(self.table.widths[rows] >= (1 if self.feed.short_rows else self.columns.named))

    def overflow(self, rows: Numbers) -> Mask:
        """Mark the records that have a value in a field beyond the header's last."""
        is_wide: Mask = self.table.widths[rows] > (width := len(self.columns.cells))
        beyond = pc.list_slice(self.table.cells(rows[is_wide]), width)
        is_wide[is_wide] = to_mask(pc.not_equal(pc.binary_join(beyond, ""), ""))
        return is_wide

    @cached_property
    def wordy(self) -> Numbers:
        """The records in which none of the first three typed columns begins with a digit.

        This quick look spares most rows the slower tests for headers and headings.
        """
        rows = self.rows
        for position in list(self._typed.values())[:3]:
            rows = rows[~self.table.starts_with_digit(position, rows)]
        return rows
