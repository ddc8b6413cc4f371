"""The rules that judge a line by itself: blank lines, comments, those that the feed skips, and the first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dropload.formats.lines.ends import Ends
from dropload.formats.lines.rule import LineRule, WholeFile
from dropload.formats.lines.sieve import Sieve
from dropload.formats.text.left_out import BLANK, COMMENT, SKIPPED
from dropload.formats.text.trailers import Trailer


@dataclass(frozen=True)
class NoRowsByTheFeed(LineRule):
    trailer: Trailer | None

    def sift(self, sieve: Sieve) -> None:
        table, feed = sieve.table, sieve.feed
        sieve.take(sieve.on([self.trailer.line, *self.trailer.below] if self.trailer else []))
        if len(sieve.columns.cells) == 1:  # There `""` is not blank, since that is how a NULL is written.
            sieve.blank[sieve.blank] = ~table.matching("[\"']", np.flatnonzero(sieve.blank))
        sieve.leave_out(sieve.blank, BLANK)
        if feed.comment:
            sieve.leave_out(table.starting_with(feed.comment), COMMENT)
        sieve.leave_out(sieve.rows[table.skipped(sieve.rows, feed)], SKIPPED)


@dataclass(frozen=True)
class LikeTheComments(LineRule):
    """A line that begins like the comments above the header is one, unless it has a row's fields."""

    mark: str  # Empty if there are none, or if the feed has a `comment`.

    def sift(self, sieve: Sieve) -> None:
        if not self.mark or not len(rows := np.flatnonzero(sieve.table.starting_with(self.mark))):
            return
        is_no_row = (~sieve.are_whole(rows) | sieve.overflow(rows)) & ~sieve.table.matching(r"[\r\n]", rows)
        sieve.leave_out(rows[is_no_row], "a comment, like those at the top, and without a row's fields")
        advice = f'If such lines are comments, set comment: "{self.mark}". If they are rows, set comment: "".'
        sieve.reject(rows, "comment", f"The line begins like the comments at the top of the file. {advice}")


@dataclass(frozen=True)
class BelowTheHeader(LineRule):
    """Looks at the first record, which may be a line of dashes, or hold units."""

    ends: Ends

    def sift(self, sieve: Sieve) -> str | None:
        """Deal with a line of dashes, and return a note if the record has words where rows have values."""
        first, header = self.ends.first, sieve.columns
        if not first or header.line is None or not len(row := sieve.on([first.line])):
            return None
        key = f"skip_after_header: {sieve.feed.skip_after_header + 1}"
        cells = first.cells[0].split("+") if len(first.cells) == 1 else first.cells
        lengths = [len(cell.strip()) for cell in cells[: header.named] if re.fullmatch(" *-+ *", cell)]
        if sieve.feed.comment == "" or len(lengths) < header.named:
            if re.search("[0-9]{2}", first.raw) or first == self.ends.last or not sieve.remaining[row].all():
                return None
            note = f"Line {first.line} has words where the rows have values. If it holds units, set {key}."
            note += f" If it is part of the header, set header_rows: {sieve.feed.header_rows + 1}."
            return note if sieve.likeness(row).like_a_heading.any() else None
        # A dash may also stand for no value, so single ones are a row, unless a trailer counts the rows.
        names = header.cells[: header.named]
        is_sure = sieve.likeness(row).has_fault.any() or lengths == [len(name.strip()) for name in names]
        if (self.ends.trailer and self.ends.trailer.counts) or (max(lengths) > 1 and is_sure):
            sieve.leave_out(row, "it underlines the header")
        elif max(lengths) > 1:
            advice = f'If it does, set {key}. If it is a row, set comment: "".'
            sieve.reject(row, "comment", f"The line may underline the header. {advice}")
        return None

    def settled(self, evidence: Sequence[str | None], file: WholeFile) -> Self:
        return replace(self, notes=list(filter(None, evidence)))
