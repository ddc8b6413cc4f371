"""Reads fixed-width text: a record on each line, and each column at its own characters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload import limits
from dropload.arrays import Mask, Numbers, offsets_of, to_mask
from dropload.checking.records import Records, record_too_long, rejects_table
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.cutting import cut
from dropload.formats.json.lines import split_lines
from dropload.formats.layout import Chunk, Chunks, Conclusion, Cut, Layout, Reading
from dropload.formats.left_out import BLANK, LeftOut
from dropload.formats.stream import Content, Text
from dropload.formats.tables.suspects import TOTAL
from dropload.formats.trailers import Trailer, declared_trailer

_SHORT = (
    "The line ends before the last column begins. If lines may leave their last fields off, set short_rows: "
    "true in the feed. For lines that aren't rows, set comment, trailer or skip_footer."
)
_TOTAL = (
    "The line is labelled like a total or a trailer. If it is one, set skip_footer or trailer in the feed. "
    "If it is data, set totals: false."
)
_TAB = "The line holds a tab, so its columns may be shifted."


def cut_fixed(content: Content, feed: Feed, size: int, chunks: Chunks) -> Cut | None:
    for chunk in cut(Text(content, feed.encoding), size, None):
        chunks.append(chunk)
    if not len(chunks):
        return None
    counted = isinstance(feed.trailer, str)
    closing = list(islice(_records(chunks, feed, backwards=True), max(feed.skip_footer, counted)))
    trailer = (
        declared_trailer(feed.trailer, *closing[0]) if isinstance(feed.trailer, str) and closing else None
    )
    header = tuple(line for _, line in islice(_records(chunks, feed, backwards=False), int(feed.has_header)))
    footer = tuple(sorted(line for _, line in closing[counted:]))
    last = chunks[len(chunks) - 1].data
    is_unended = not closing and not feed.short_rows and last[-1:] not in b"\r\n"
    if is_unended and feed.write.startswith("replace") and 0 < len(last.splitlines()[-1]) < _last_start(feed):
        raise Refusal("cut_short", "The file ends in the middle of a record. Have it sent again.")
    return Cut(FixedLayout(header, footer, trailer), chunks[0])


def _records(chunks: Chunks, feed: Feed, backwards: bool) -> Iterator[tuple[str, int]]:
    """Each one's text and line."""
    step = -1 if backwards else 1
    for chunk in (chunks[index] for index in range(len(chunks))[::step]):
        for number, line in list(enumerate(chunk.data.splitlines(), chunk.first_line))[::step]:
            if line.strip() and not (feed.comment and line.startswith(feed.comment.encode())):
                yield line.decode(), number


def _last_start(feed: Feed) -> int:
    return max((c.at[0] for c in feed.file_columns if c.at and not c.may_be_absent), default=0)


@dataclass(frozen=True)
class FixedLayout(Layout[None]):
    header: tuple[int, ...]  # Their lines.
    footer: tuple[int, ...]
    trailer: Trailer | None

    @property
    def implies_point(self) -> bool:
        return False

    def read(self, chunk: Chunk, feed: Feed) -> Reading[None]:
        text = pc.ascii_rtrim(split_lines(chunk.data), "\n")
        lines = np.arange(len(text)) + chunk.first_line
        if (too_long := np.diff(offsets_of(text)) > limits.RECORD_BYTES).any():
            raise record_too_long(int(lines[too_long.argmax()]))
        remaining = ~np.isin(lines, [*self.header, *self.footer, self.trailer.line if self.trailer else 0])

        def take(chosen: Mask) -> Numbers:
            remaining[rows := np.flatnonzero(chosen & remaining)] = False
            return rows

        left_out = LeftOut.of(BLANK, lines[take(to_mask(pc.equal(pc.utf8_trim_whitespace(text), "")))])
        if feed.comment:
            comments = take(to_mask(pc.starts_with(text, feed.comment)))
            left_out += LeftOut.of("a comment, as the feed says", lines[comments])
        is_total = pc.match_substring_regex(text, rf"(?i)^\W*(?:{TOTAL}|trailer)[^A-Za-z]*[0-9][^A-Za-z]*$")
        faults = [
            ("totals_row", _TOTAL, to_mask(is_total) & feed.totals),
            ("field_count", _TAB, to_mask(pc.match_substring(text, "\t"))),
            (
                "field_count",
                _SHORT,
                (pc.utf8_length(text).to_numpy() < _last_start(feed)) & (not feed.short_rows),
            ),
        ]
        rejects = [
            rejects_table(lines[rows], None, reason, message, text.take(rows))
            for reason, message, chosen in faults
            if len(rows := take(chosen))
        ]
        columns = {
            column.name: pc.utf8_slice_codeunits(text, column.at[0] - 1, column.at[1])
            for column in feed.file_columns
            if column.at
        }
        extra = pa.nulls(len(lines), pa.string()) if feed.extra_columns == "keep" else None
        return Reading(
            Records(lines, columns, text.take, rejects, extra=extra).only(remaining), None, left_out
        )

    def conclude(self, seen: Sequence[None], feed: Feed) -> Conclusion:
        return Conclusion(frozenset(column.name for column in feed.file_columns))

    def left_out(self, rows_read: int) -> LeftOut:
        lines = LeftOut.of("the header", self.header) + LeftOut.of(
            "the footer, as skip_footer says", self.footer
        )
        return (
            lines + LeftOut.of(self.trailer.verified(rows_read), [self.trailer.line])
            if self.trailer
            else lines
        )
