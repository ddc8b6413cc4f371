"""Reads CSV."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload import limits
from dropload.arrays import Mask, to_mask
from dropload.checking.records import Records, record_too_long, rejects_table
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.csv.footer import Footer, find_footer
from dropload.formats.csv.framing import frame
from dropload.formats.csv.grid import Grid
from dropload.formats.csv.header import CsvLayout, find_layout
from dropload.formats.cutting import Piece, cut
from dropload.formats.reader import Reader
from dropload.formats.stream import Content, Text

_QUOTES = 'A quote is never closed, or text follows it. Within a quoted field, write a quote as "".'
_BACKSLASH = (
    "A quote has a backslash before it. If that is how the file is written, set escape: '\\' in the feed."
)


class CsvReader(Reader):
    layout: CsvLayout
    footer = Footer()

    def cut(self, content: Content, feed: Feed, size: int) -> Iterator[Piece]:
        text = Text(content, feed.encoding)
        head, is_all = text.head()
        layout = find_layout(head, feed)
        if layout is None:
            if is_all:
                return
            message = f"No row ends within the limit for a header: the first {limits.HEAD_BYTES:,} bytes."
            raise Refusal("record_too_long", message)
        self.layout, self.notes = layout, list(layout.notes)
        self.implies_point = layout.dialect.delimiter == ","
        rows = head[layout.start :]
        whole = frame(rows, layout.dialect, final=is_all).end
        # A quote that stays open for most of the head is a stray one, and mustn't hide the evidence.
        self.sample = Piece(rows[:whole] if 2 * whole > len(rows) else rows, layout.first_line)

        text.read(layout.start)
        tail: deque[Piece] = deque()
        tail_bytes = 0
        for piece in cut(text, size, layout.dialect, layout.first_line):
            tail.append(piece)
            tail_bytes += len(piece.data)
            while tail_bytes - len(tail[0].data) >= limits.TAIL_BYTES:
                tail_bytes -= len(tail.popleft().data)
            yield piece
        if tail:
            self.footer = find_footer(list(tail), layout, feed.skip_footer)
            self.notes += self.footer.notes

    def read(self, piece: Piece, feed: Feed) -> Records:
        layout = self.layout
        grid = Grid(piece.data, layout.dialect, piece.first_line)
        if (too_long := grid.sizes > limits.RECORD_BYTES).any():
            raise record_too_long(int(grid.lines[too_long.argmax()]))
        wanted = ~grid.blank()
        if self.footer.start:
            wanted &= grid.lines < self.footer.start

        rejects = []
        for reason, faulty in self._faults(grid).items():
            if len(rows := np.flatnonzero(faulty & wanted)):
                raw = grid.raw(rows)
                message = self._message(reason, raw, grid.widths[rows])
                rejects.append(rejects_table(grid.lines[rows], None, reason, message, raw))
                wanted &= ~faulty
        good = np.flatnonzero(wanted)
        text = {name: grid.column(position, good) for name, position in layout.positions.items()}
        return Records(grid.lines.take(good), text, lambda rows: grid.raw(good.take(rows)), rejects)

    def _faults(self, grid: Grid) -> dict[str, Mask]:
        layout = self.layout
        misfit = ~grid.fits(layout.width)
        repeated = np.zeros(len(grid), np.bool_)
        if layout.header and layout.width > 1:
            for header in layout.header, f"\ufeff{layout.header}":  # Joined files keep their BOMs.
                if len(alike := np.flatnonzero(grid.sizes == len(header.encode()))):
                    repeated[alike] = to_mask(pc.equal(grid.raw(alike), header))
        faults = {"bad_quotes": grid.malformed, "field_count": misfit, "repeated_header": repeated}
        return faults | (
            {"totals_row": np.isin(grid.lines, self.footer.doubtful)} if self.footer.doubtful else {}
        )

    def _message(self, reason: str, raw: pa.Array, widths: pa.Array) -> pa.Array | str:
        if reason == "field_count":
            counts = pa.array(widths).cast(pa.string())
            if self.layout.width == 1:
                return "Expected one field. If a value may hold the delimiter, set another in the feed."
            return pc.binary_join_element_wise(
                f"Expected {self.layout.width} fields, found ", counts, ".", ""
            )
        if reason == "totals_row":
            return "The row holds the sums of those above. If it begins a footer, set skip_footer."
        if reason == "bad_quotes" and not self.layout.dialect.escape:
            return pc.if_else(pc.match_substring(raw, '\\"'), _BACKSLASH, _QUOTES)
        return _QUOTES if reason == "bad_quotes" else "The header stands here again."
