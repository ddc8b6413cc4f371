"""Finds the records at a file's two ends that are no rows: those that the feed skips, and a trailer."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from typing import Self

import numpy as np

from dropload import limits
from dropload.codes import Reason
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.layout import Chunk, Chunks
from dropload.formats.lines.rule import LineRule, WholeFile
from dropload.formats.lines.sieve import Sieve, Verdict
from dropload.formats.lines.table import Table
from dropload.formats.text.left_out import FOOTER
from dropload.formats.text.trailers import Trailer, declared_trailer, fits_trailer, whole_number

# What database shells print below a result.
_ROWS_AFFECTED = re.compile(
    r"\(([0-9]{1,30}) row(?:s|\(s\))?(?: affected)?\)|([0-9]{1,30}) rows? (?:selected|affected)\.?",
    re.IGNORECASE,
)
_COMPLETION_TIME = re.compile(r"Completion time: [-+0-9T:.]+")
_TRAILER_WORDS = (
    r"trailer|trlr?|eof|end.of.(?:file|data)|(?:record|row|line).?count"
    r"|(?:total|number.of|no\.?.of).(?:rows|records|lines)"
)
_TRAILER = re.compile(rf"\W*(?:{_TRAILER_WORDS})\W*(?P<count>[0-9][0-9,.]*)?", re.IGNORECASE)
# These labels are ordinary values too, so the label alone never makes a record a trailer.
_MAY_BE_TRAILER = re.compile(rf"\W*(?:{_TRAILER_WORDS}|end|footer|count|rows|records)\W*", re.IGNORECASE)

Split = Callable[[Chunk], Table]


@dataclass(frozen=True)
class Record:
    line: int
    raw: str
    cells: list[str]  # Trimmed.
    is_skipped: bool  # The feed's `skip_lines` is found in it.

    @property
    def label(self) -> str:
        """The first cell that is filled, unless it is too long for a label."""
        return next((cell if len(cell) < 100 else "" for cell in self.cells if cell), "")

    def numbers(self) -> tuple[int, ...]:
        return tuple(number for cell in self.cells if (number := whole_number(cell)) is not None)


@dataclass(frozen=True)
class Ends:
    by_place: list[Verdict]  # On the lines that are no rows by where they stand.
    trailer: Trailer | None
    first: Record | None  # Of the other records, as is `last`.
    last: Record | None


def records_in(chunks: Chunks, split: Split, feed: Feed, step: int = 1) -> Iterator[Record]:
    """Yield the records that are neither blank nor comments. With a `step` of -1, go up from the end."""
    for table in (split(chunks[index]) for index in range(len(chunks))[::step]):
        is_comment = table.starting_with(feed.comment) if feed.comment else False
        for row in np.flatnonzero(~(table.blank() | is_comment))[::step, None]:
            at, is_skipped = row[0], bool(table.skipped(row, feed)[0])
            yield Record(int(table.lines[at]), table.raw_row(at), table.trimmed_row(at), is_skipped)


def find_ends(chunks: Chunks, split: Split, feed: Feed, header_lines: int = 0) -> Ends:
    """Look at a file's first and last records. `header_lines` of those are the header's own.

    From the end upward come a declared trailer, the records that `skip_footer` counts, and a usual trailer.
    """
    downward, upward = records_in(chunks, split, feed), records_in(chunks, split, feed, -1)
    trailer = _declared_trailer(upward, feed) if isinstance(feed.trailer, str) else None
    downward, upward = ((record for record in way if not record.is_skipped) for way in (downward, upward))
    header = _next_lines(downward, header_lines, "the header")
    opening = _next_lines(downward, feed.skip_after_header, "below the header, as skip_after_header says")
    footer = _next_lines(upward, max(feed.skip_footer - bool(trailer), 0), FOOTER)
    closing = list(islice(upward, 3))
    below = [one.line for one in closing[:-1][:1] if _COMPLETION_TIME.fullmatch(one.raw)]
    if feed.trailer is None and closing and (counts := _usual_counts(closing[len(below)])):
        trailer = Trailer(closing[len(below)].line, counts, below=tuple(below))
        closing = closing[len(below) + 1 :]
    return Ends([header, opening, footer], trailer, next(downward, None), next(iter(closing), None))


def _next_lines(records: Iterator[Record], count: int, why: str) -> Verdict:
    return Verdict(sorted(record.line for record in islice(records, count)), why)


def advice_to_skip_from(line: int, file: WholeFile) -> str:
    """Return the advice that leaves out the record on this line, and all below it."""
    upward = (one for one in records_in(file.chunks, file.split, file.feed, -1) if not one.is_skipped)
    count = sum(one.line >= line for one in islice(upward, limits.FOOTER_ROWS + 1))
    return f"set skip_footer: {count}" if count <= limits.FOOTER_ROWS else "have it sent as a file of its own"


def _declared_trailer(upward: Iterator[Record], feed: Feed) -> Trailer:
    """Take the last record for the trailer, passing over any that the feed skips and that don't fit it."""
    for last in dropwhile(lambda one: one.is_skipped and not fits_trailer(one.raw, feed), upward):
        return declared_trailer(feed, last.raw, last.line)
    raise Refusal(Reason.TRAILER, "The file has no last record to match the feed's trailer.")


def _usual_counts(record: Record) -> tuple[int, ...]:
    """Return the numbers in a trailer like `(2 rows affected)` or `TRAILER,2`. Another record has none."""
    filled = list(filter(None, record.cells))
    if found := _ROWS_AFFECTED.fullmatch(" ".join(filled)):
        return (int(found[1] or found[2]),)
    if not (found := _TRAILER.fullmatch(record.label)) or re.search(r"[^\W\d]", "".join(filled[1:])):
        return ()
    if (in_label := whole_number(found["count"] or "")) is None:
        return record.numbers()
    # The label of the row `Trailer 2,900` only ends in a number.
    return (*record.numbers(), in_label) if len(filled) == 1 or re.search("[:=]", found[0]) else ()


@dataclass(frozen=True)
class CountingLastRow(LineRule):
    """Rejects a last row such as `END,2` if it counts the others."""

    ends: Ends

    def sift(self, sieve: Sieve) -> int:
        return len(sieve.rows) + sum(map(len, sieve.rejects))

    def settled(self, evidence: Sequence[int], file: WholeFile) -> Self:
        last = self.ends.last if file.feed.trailer is None and not self.ends.trailer else None
        if not last or not _MAY_BE_TRAILER.fullmatch(last.label) or sum(evidence) - 1 not in last.numbers():
            return self
        label = re.escape(last.label).replace("'", "''")
        advice = f"If it is a trailer, set trailer: '{label}\\D+(\\d+)'. If it is data, set trailer: false."
        return replace(self, verdicts=[Verdict([last.line], f"The row counts the rest. {advice}", "trailer")])
