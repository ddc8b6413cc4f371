"""The rule for a second table, which begins with a blank row, and then words where rows have values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dropload.formats.lines.ends import advice_to_skip_from
from dropload.formats.lines.rule import LineRule, WholeFile
from dropload.formats.lines.sieve import Sieve, Verdict
from dropload.formats.lines.table import Flat


class _Gaps(NamedTuple):
    """One chunk's signs of a second table. A blank row and the next heading may be in different chunks."""

    opening_heading: int | None = None  # The chunk's first line, if that is a heading.
    first_heading: int | None = None  # The line of the first heading that follows a blank row in this chunk.
    ends_blank: bool | None = None  # None if the chunk has nothing but titles and comments.


@dataclass(frozen=True)
class SecondTable(LineRule):
    first_row: int  # The line of the first record below the header.

    def sift(self, sieve: Sieve) -> _Gaps:
        if all(column.type == "string" for column in sieve.feed.file_columns):
            return _Gaps()
        lines, blank, counted = sieve.table.lines, sieve.blank, sieve.remaining | sieve.is_rejected
        # Without a blank row, only a heading at the chunk's start could begin a table.
        starts_with_words = 0 in sieve.wordy[:1]
        if len(counted) and counted[0] and not blank.any() and not starts_with_words:
            return _Gaps(ends_blank=False)
        is_heading, is_title = np.zeros((2, len(blank)), np.bool_)
        if len(wordy := sieve.wordy[sieve.remaining[sieve.wordy] & (lines[sieve.wordy] > self.first_row)]):
            flat = Flat(sieve.table, wordy)
            no_digit = flat.count(flat.matching("[0-9]")) == 0
            is_heading[wordy[no_digit]] = sieve.likeness(wordy[no_digit]).like_a_heading
            # The table's own title may stand between the blank row and its heading.
            is_title[wordy[no_digit & (flat.count(flat.filled) == 1)]] = True
        if not len(rows := np.flatnonzero((blank | counted) & (is_heading | ~is_title))):
            return _Gaps()
        after_blank = rows[1:][blank[rows[:-1]] & is_heading[rows[1:]]]
        return _Gaps(
            int(lines[rows[0]]) if is_heading[rows[0]] else None,
            int(lines[after_blank[0]]) if len(after_blank) else None,
            bool(blank[rows[-1]]),
        )

    def settled(self, evidence: Sequence[_Gaps], file: WholeFile) -> Self:
        after_blank = False
        for gaps in evidence:
            if line := (gaps.opening_heading if after_blank else None) or gaps.first_heading:
                message = (
                    f"Line {line} follows a blank row and has words where the rows have values. If another "
                    f"table begins there, {advice_to_skip_from(line, file)}. If that line is a row, list its "
                    "words under null_values."
                )
                return replace(self, verdicts=[Verdict(range(line, 2**62), message, "second_table")])
            after_blank = after_blank if gaps.ends_blank is None else gaps.ends_blank
        return self
