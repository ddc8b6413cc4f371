"""Finds where a CSV file's data ends."""

import math
import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload import limits
from dropload.arrays import Numbers
from dropload.errors import Refusal
from dropload.formats.csv.grid import Grid
from dropload.formats.csv.header import CsvLayout
from dropload.formats.cutting import Piece

_LONGEST_LABEL = 100
_TOTAL_WORD = (
    r"\W*(?:(?:grand|sub|overall|report)\W?)?"
    r"(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale|合計|合计|итого)"
)
_TOTAL = re.compile(
    rf"{_TOTAL_WORD}(?: (?:général|general|amount|count|rows|records|all|for .*))?\s*(?:\([^()]*\))?\W*",
    re.IGNORECASE,
)
_LIKE_A_TOTAL = re.compile(rf"{_TOTAL_WORD}\b.*|.*\btotals?\W*", re.IGNORECASE)
_FIGURE = re.compile(r"(?:[A-Z]{3})?[\W\d]*(?:[eE][-+]?\d+|[A-Z]{3}|rows?|records?|items?)?|n/?a|N/?A")
_NUMBER = re.compile(r"[-($€£]{0,2} ?[0-9][0-9.,'\s]{0,40}[)€]?")
_FIGURES_TRIED = 4
_NOTE = re.compile(
    r"\W*(?:sources?|notes?|(?:generated|exported|printed)(?: (?:on|at|by)\b.*)?"
    r"|average|mean|count|rows|records|page)"
    r"\s*(?::|$)|[*#†]+\s|©",
    re.IGNORECASE,
)


@dataclass
class Footer:
    start: int | None = None  # The line from which nothing is a record.
    doubtful: list[int] = field(default_factory=list)  # Lines that may be totals: rejected, so not lost.
    notes: list[str] = field(default_factory=list)  # For the load's record.


def find_footer(pieces: list[Piece], layout: CsvLayout, skip: int) -> Footer:
    tail, footer = _Tail(pieces, layout), Footer()
    if len(tail.rows) < skip and not tail.is_whole_file:
        raise Refusal("record_too_long", f"The footer is over the limit of {limits.TAIL_BYTES:,} bytes.")
    end = max(len(tail.rows) - skip, 0)
    kind = "the footer"
    for at in reversed(range(max(end - limits.TAIL_ROWS, 0), end)):
        if not _is_labelled(tail.cells(at), _TOTAL):
            continue
        below = [tail.cells(after) for after in range(at + 1, end)]
        unexplained = [cells for cells in below if len(cells) >= layout.width and not _is_note(cells)]
        # A shop may be named Total. If what follows could be data, the figures must tell.
        sums = tail.sums_in(at) if unexplained else []
        if not unexplained or (sums and not any(_has_numbers(cells, sums) for cells in unexplained)):
            end, kind = at, "the totals row and anything below it"
        elif sums and tail.is_whole_file:
            footer.doubtful.append(tail.line(at))

    if end < len(tail.rows):
        footer.start = tail.line(end)
        footer.notes.append(f"Left out {kind}, from line {footer.start}.")
    last = tail.cells(end - 1) if end else []
    if _is_labelled(last, _LIKE_A_TOTAL) and tail.line(end - 1) not in footer.doubtful:
        # "Total Energies" is a name and "Total sales" may not be. Only the feed can tell.
        doubt = f"Took line {tail.line(end - 1)}, {next(filter(None, last))!r}, for data."
        footer.notes.insert(0, f"{doubt} If it is a total, set skip_footer.")
    elif end > 2 and not footer.start and tail.is_unlabelled_total(end - 1):
        footer.doubtful.append(tail.line(end - 1))
    return footer


class _Tail:
    """The records that start in the file's last part, which is the same for every chunk size."""

    def __init__(self, pieces: list[Piece], layout: CsvLayout) -> None:
        data = b"".join(piece.data for piece in pieces)
        self._grid, self._width = Grid(data, layout.dialect, pieces[0].first_line), layout.width
        in_reach = self._grid.offsets >= len(data) - limits.TAIL_BYTES
        self.rows = np.flatnonzero(~self._grid.blank() & in_reach)
        self.is_whole_file = pieces[0].first_line == layout.first_line and bool(in_reach.all())
        self.cells, self._sum_above = cache(self._cells), cache(self._running_sums)

    def line(self, at: int) -> int:
        return int(self._grid.lines[self.rows[at]])

    def _cells(self, at: int) -> list[str]:
        return [cell.strip() for cell in self._grid.row(self.rows[at])]

    def _column(self, position: int) -> pa.Array:
        """Empty where a record is too short to be a row."""
        full = self._grid.widths[self.rows] >= self._width
        return pc.if_else(full, self._grid.column(position * full, self.rows), "")

    def _running_sums(self, position: int, mark: str) -> Numbers:
        return np.concatenate([[0], np.cumsum(_values(self._column(position), mark))])

    def sums_in(self, at: int) -> list[int]:
        """The positions where this row has the sum of its column: at least that, if we see only a part."""
        figures = [
            (p, cell) for p, cell in enumerate(self.cells(at)[: self._width]) if _NUMBER.fullmatch(cell)
        ]
        found = []
        for position, cell in figures[-_FIGURES_TRIED:]:
            for mark in ".,":
                stated, summed = _values(pa.array([cell]), mark)[0], self._sum_above(position, mark)[at]
                if summed and (
                    math.isclose(stated, summed) or (not self.is_whole_file and stated > summed > 0)
                ):
                    found.append(position)
        return found

    def is_unlabelled_total(self, at: int) -> bool:
        """What a spreadsheet's AutoSum leaves: sums alone, under a first column that is otherwise full."""
        first, *others = self.cells(at)
        figures = list(filter(None, others))
        return (
            self.is_whole_file
            and not first
            and not pc.any(pc.equal(self._column(0)[:at], "")).as_py()
            and 0 < min(len(figures), _FIGURES_TRIED) == len(set(self.sums_in(at)))
        )


def _values(texts: pa.Array, mark: str) -> Numbers:
    """Near enough to recognise a total. Nothing is loaded from them."""
    bare = pc.replace_substring(pc.replace_substring_regex(texts, f"[^0-9{mark}-]", ""), mark, ".")
    is_number = pc.match_substring_regex(bare, r"^-?[0-9]{1,30}(\.[0-9]+)?$")
    return np.asarray(pc.if_else(is_number, bare, "0").cast(pa.float64()))


def _is_labelled(cells: list[str], as_a: re.Pattern[str]) -> bool:
    """A label, and then figures alone."""
    label, *figures = [cell for cell in cells if cell] or [""]
    fits = len(label) < _LONGEST_LABEL and as_a.fullmatch(label) and all(map(_FIGURE.fullmatch, figures))
    return bool(fits and re.search(r"\d", "".join(figures)))


def _has_numbers(cells: list[str], positions: list[int]) -> bool:
    return any(_NUMBER.fullmatch(cells[position]) for position in positions)


def _is_note(cells: list[str]) -> bool:
    """By its first word, or as a sentence on its own."""
    first = cells[0][:_LONGEST_LABEL]
    return bool(_NOTE.match(first) or (not any(cells[1:]) and len(first.split()) > 2))
