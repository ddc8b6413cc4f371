"""Compares each suspect with the sums of the rows above it, and then with those below it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dropload.checking.sum_evidence import is_own_id_or_date
from dropload.formats.lines.stretches import Stretch
from dropload.formats.lines.sums import Match, Sums
from dropload.formats.lines.suspects import Suspect, bare
from dropload.formats.lines.table import Columns

# A sum may run from the last subtotal of one of three levels, or from the top. A second sum from the top also
# holds the sums that may yet be rows.
_LEVELS = 3
_TOP, _TOP_WITH_DOUBTFUL = _LEVELS, _LEVELS + 1


@dataclass(frozen=True)
class Comparison:
    """A suspect, and how it compares with the rows that it might sum."""

    suspect: Suspect
    figures: Sums
    summed: Sums  # The rows that it sums, or else all rows above it.
    match: Match | None
    is_well_named: bool  # Its label is bare, or its other words all stand in the rows that it sums.
    is_first: bool = False  # It is the first row, and sums the rows below.

    @property
    def is_a_sum(self) -> bool:
        """Whether its match is evidence. The less that its label says, the better the match must be."""
        if (match := self.match) is None or self.suspect.is_only_a_label:
            return match is not None
        has_several_terms = match.is_exact and match.terms > 1
        return match.terms > 0 and (self.is_well_named or match.is_strong or has_several_terms)

    @property
    def is_proved(self) -> bool:
        """Whether its sum and its label let it be left out, if it stands where totals do."""
        if not self.match or self.suspect.says_all:
            return False
        return self.is_well_named or (self.match.is_strong and self.match.is_exact and self.match.terms > 1)


class Adder:
    def __init__(self, columns: Columns, positions: Sequence[int]) -> None:
        """Prepare to compare the columns at these positions."""
        self._columns, self._positions = columns, positions
        self._running = self._nothing = Sums.nothing(_TOP_WITH_DOUBTFUL + 1, len(positions))
        # By line. A suspect with an id or a date of its own isn't here.
        self._found: dict[int, Comparison] = {}
        self.suspected = self.others = self._nothing[0]  # The sums of those rows, and of the rest.
        self.sums_with_ids: list[int] = []  # The lines that have a strong sum, but an id or a date too.

    def compared(self, stretches: Iterable[Stretch]) -> list[Comparison]:
        """Try each suspect against the rows above it, then the next stretch. A first row may sum all."""
        first, unmatched, below_first = None, None, self._nothing[0]
        for number, stretch in enumerate(stretches):
            if unmatched and not self._sums_rows_below(unmatched, stretch, is_first=unmatched is first):
                figures = self._as_a_row(unmatched)
                self._running += figures
                below_first = below_first if unmatched is first else below_first + figures
            self._running, self.others = self._running + stretch.sums, self.others + stretch.sums
            below_first += stretch.sums
            unmatched = None if self._sums_rows_above(stretch) else stretch
            first = unmatched if not number and not any(stretch.last_cells) else first
        if first:
            self._sums_rows_below(first, replace(stretch, sums=below_first), is_first=True)
        return list(self._found.values())

    def _sums_rows_above(self, stretch: Stretch) -> bool:
        if not (found := self._compare(stretch, self._running, stretch.last_cells)):
            self.others += stretch.figures or self._nothing[0]
            return False
        match = found.match if found.is_a_sum else None
        self._found[found.suspect.line] = replace(found, match=match)
        self.suspected += found.figures
        if match:
            self._running = self._running.without(slice(min(match.stretch + 1, _LEVELS)))
            if not found.suspect.is_only_a_label:
                self._running += (self._nothing + found.figures).without(slice(_TOP_WITH_DOUBTFUL))
        return match is not None

    def _sums_rows_below(self, ended: Stretch, below: Stretch, is_first: bool) -> bool:
        if not (found := self._compare(ended, below.sums, below.last_cells)) or not (match := found.match):
            return False
        if is_a_sum := bool(match.terms and (match.is_strong or found.is_well_named)):
            self._found[found.suspect.line] = replace(found, is_first=is_first)
        return is_a_sum

    def _as_a_row(self, ended: Stretch) -> Sums:
        """Return what a suspect that is no sum adds to later sums: its figures, unless it is rejected."""
        if not (suspect := ended.suspect) or not ended.figures or len(suspect.cells) < self._columns.named:
            return self._nothing[0]
        return self._nothing[0] if suspect.is_only_a_label and suspect.line in self._found else ended.figures

    def _compare(self, ended: Stretch, sums: Sums, neighbours: list[str]) -> Comparison | None:
        """Compare a stretch's suspect with some rows' sums, unless their last cells show its own id."""
        if not (suspect := ended.suspect) or not ended.figures:
            return None
        match, figures = sums.match(ended.figures), suspect.figure_positions
        amounts = [self._positions[at] for at in match.columns] if match else figures * (len(figures) == 1)
        for at, cells in enumerate(zip(suspect.cells, neighbours, self._columns.cells, strict=False)):
            is_own = is_own_id_or_date(*cells, leads=at < suspect.label_at, is_amount=at in amounts)
            if is_own and at != suspect.label_at and self._columns.cells[at].strip():
                self.sums_with_ids += [suspect.line] if match and match.is_strong else []
                return None
        words = {bare(word).casefold().removeprefix("for ") for word in suspect.other_words}
        is_well_named = suspect.has_bare_label or words <= {bare(cell).casefold() for cell in neighbours}
        summed = sums[match.stretch if match else min(_TOP, len(sums.total) - 1)]
        return Comparison(suspect, ended.figures, summed, match, is_well_named)
