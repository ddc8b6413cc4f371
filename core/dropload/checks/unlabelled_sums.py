"""Finds the rows that hold the sums of others, though no label says so.

A column's sum raises the suspicion. Only then are the rows read again, to see whether it holds.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, to_mask
from dropload.checking.sum_evidence import is_own_id_or_date, is_strong
from dropload.checking.transform import LINE
from dropload.checks.column_sums import (
    CANDIDATES,
    ColumnSums,
    grouping_columns,
    lacks_a_value,
    summed_columns,
)
from dropload.expressions.terms import written_name
from dropload.feeds import Feed
from dropload.feeds.base import NUMBERS
from dropload.seams import Row

_LEVELS = {1: "half", 2: "two thirds", 3: "three quarters"}  # The totals' share of a sum, by their levels.
_ENDS = ("first", "last")
_ANY_KEY = "Leave such rows out with skip_lines or where."


@dataclass(frozen=True)
class Suspicion:
    evidence: str
    cure: str


@dataclass(frozen=True)
class _Chosen:
    """What is known of the rows that meet some test, among those whose figure in one column isn't zero."""

    rows: int
    others: int
    first: Row
    last: Row
    neighbour: Row  # One of the others, next to the first if there is one.


class _Ungrouped(NamedTuple):
    """Rows that have no value in the column `group`, and repeat the others' sum of `column`."""

    group: str
    column: str
    levels: int
    first: Row
    is_strong: bool


class Finder:
    def __init__(
        self,
        sums: Sequence[ColumnSums],
        rejected: Sequence[float],
        rows: Callable[[], Iterable[pa.Table]],
        feed: Feed,
    ) -> None:
        """Take each chunk's sums, each summed column's sum of the rejected rows, and a reader of the rows."""
        self._sums, self._rejected, self._rows, self._feed = reduce(add, sums), rejected, rows, feed
        self._numbers, self._groups = summed_columns(feed), grouping_columns(feed)

    def suspicion(self) -> Suspicion | None:
        grand_total = next(self._grand_totals(), None)
        groups = filter(None, (self._ungrouped(*pair) for pair in enumerate(self._groups)))
        # Beside a grand total, subtotals need no strong sum of their own.
        found = [one for one in groups if one.is_strong or grand_total]
        return self._about_subtotals(found) if found else grand_total

    def _levels(self, at: int, true_sum: float) -> int:
        """Return how many levels of totals would explain a column's sum, or 0 if none would."""
        totals = self._sums.totals[at], self._sums.totals[at] + self._rejected[at]
        times = (float(total) / float(true_sum) for total in totals if true_sum)
        return next((n for ratio in times for n in _LEVELS if math.isclose(ratio, n + 1, rel_tol=1e-11)), 0)

    def _ungrouped(self, number: int, group: str) -> _Ungrouped | None:
        """Look for rows that lack a group, as in SQL's ROLLUP, and repeat the sum of those that have one."""
        parts = dict(enumerate(self._sums.ungrouped[number]))
        levels = {at: n for at, part in parts.items() for n in _LEVELS if self._levels(at, part / n) == n}
        if not levels or not (chosen := self._chosen(at := max(levels), partial(_lacking, group))):
            return None
        # Totals are fewer than their rows. Otherwise, half of any rows of one price would pass.
        if chosen.rows >= levels[at] * chosen.others or self._has_own_id_or_date(chosen, levels):
            return None
        strong = is_strong(parts[at] / n for at, n in levels.items())
        return _Ungrouped(group, self._numbers[at], levels[at], chosen.first, strong)

    def _about_subtotals(self, found: Sequence[_Ungrouped]) -> Suspicion:
        group, column, levels, row, _ = found[0]
        evidence = (
            f"The rows without a {group} of their own, first on line {row[LINE]}, make {_LEVELS[levels]} of "
            f"the sum of {column}, as totals do."
        )
        has_group = (
            f"{written_name(one.group)} <> '{mark}'"
            if (mark := one.first[one.group])
            else _differs(one.group, None)
            for one in found
        )
        return Suspicion(evidence, self._cure(" AND ".join(has_group)))

    def _grand_totals(self) -> Iterator[Suspicion]:
        """Look for a row that makes a half, a third or a quarter of a column's sum."""
        for place, figures in zip(CANDIDATES, self._sums.candidates, strict=True):
            levels = {at: n for at, figure in enumerate(figures) if (n := self._levels(at, figure))}
            if place not in _ENDS and not is_strong(figures[at] for at in levels):
                continue
            for at in levels:
                chosen = self._chosen(at, partial(self._having, at, figures[at]))
                if chosen and self._is_grand_total(chosen, place, at, levels):
                    yield self._about_grand_total(chosen, at, levels[at])

    def _is_grand_total(self, chosen: _Chosen, place: str, at: int, levels: dict[int, int]) -> bool:
        row = chosen.last if place == "last" else chosen.first
        own = {other: float(row[self._numbers[other]] or 0) for other in levels}
        agreeing = {other: one for other, one in own.items() if self._levels(other, one) == levels[at]}
        # Three times any of three like values is their sum too, so there must be more rows than that.
        is_plausible = chosen.rows <= levels[at] < chosen.rows + chosen.others - 1
        if not is_plausible or self._has_own_id_or_date(chosen, agreeing):
            return False
        if place not in _ENDS:
            return is_strong(agreeing.values())
        return self._is_bare(row, at) or (is_strong(agreeing.values()) and levels[at] == 1)

    def _is_bare(self, row: Row, at: int) -> bool:
        """Say whether a row has nothing but figures, unlike others that count in this column."""
        texts = [n for n, name in enumerate(self._groups) if self._feed.column(name).type != "int64"]
        is_bare = all(row[self._groups[n]] in (None, "NULL") for n in texts)
        return is_bare and any(self._sums.ungrouped[texts, at] != self._sums.totals[at])

    def _about_grand_total(self, chosen: _Chosen, at: int, levels: int) -> Suspicion:
        row, name = chosen.first, self._numbers[at]
        if levels > 1:
            times = "three" if levels == 2 else "four"
            evidence = (
                f"The sum of {name} is {times} times that on line {row[LINE]}, as if there were totals."
            )
            return Suspicion(evidence, _ANY_KEY)
        tests = {
            group: _differs(group, row[group])
            for group in self._groups
            if row[group] is None or isinstance(row[group], str)
        }
        alike = (
            self._chosen(at, lambda rows: _same_in(rows, row, list(tests)), with_zeros=True)
            if tests
            else None
        )
        is_told_apart = alike and alike.rows == 1 and not self._feed.sensitive_columns
        cure = self._cure(" OR ".join(tests.values())) if is_told_apart else _ANY_KEY
        return Suspicion(f"Line {row[LINE]} holds the sum of the other rows' {name}, as a total does.", cure)

    def _cure(self, condition: str) -> str:
        whole = f"({self._feed.where}) AND ({condition})" if self._feed.where else condition
        return f"To leave such rows out, set where: {json.dumps(whole, ensure_ascii=False)}."

    def _having(self, at: int, figure: float, rows: pa.Table) -> Mask:
        return np.asarray(self._floats(rows, at) == figure)

    def _floats(self, rows: pa.Table, at: int) -> Numbers:
        # By way of text, a decimal becomes the same float as in Python.
        return np.asarray(rows[self._numbers[at]].cast(pa.string()).cast(pa.float64()).fill_null(0))

    def _chosen(self, at: int, test: Callable[[pa.Table], Mask], with_zeros: bool = False) -> _Chosen | None:
        """Read the rows again. Return None unless some meet the test, and two or more don't."""
        rows = others = 0
        first: Row = {}
        last: Row = {}
        neighbour: Row = {}
        for table in self._rows():
            meets, counts = test(table), (self._floats(table, at) != 0) | with_zeros
            own, rest = np.flatnonzero(meets & counts), np.flatnonzero(~meets & counts)
            rows, others = rows + len(own), others + len(rest)
            above = rest[rest < own[0]] if len(own) else rest
            if not first and len(above):
                neighbour = _row(table, above[-1])
            elif not neighbour and len(rest):
                neighbour = _row(table, rest[0])
            if len(own):
                first, last = first or _row(table, own[0]), _row(table, own[-1])
        return _Chosen(rows, others, first, last, neighbour) if rows and others > 1 else None

    def _has_own_id_or_date(self, chosen: _Chosen, summing: Iterable[int]) -> bool:
        """Say whether the first chosen row has an id or a date that no other row has."""
        sums, leads = {self._numbers[at] for at in summing}, len(self._feed.file_columns) > len(self._numbers)
        for name in (column.name for column in self._feed.file_columns):
            cell, neighbour = (str(row[name] or "") for row in (chosen.first, chosen.neighbour))
            is_id = is_own_id_or_date(cell, neighbour, name, leads=leads, is_amount=name in sums)
            if is_id and sum(_same_in(table, chosen.first, [name]).sum() for table in self._rows()) == 1:
                return True
            leads &= self._feed.column(name).type in NUMBERS
        return False


def _row(rows: pa.Table, index: int) -> Row:
    return dict(rows.slice(index, 1).to_pylist()[0])


def _lacking(group: str, rows: pa.Table) -> Mask:
    return lacks_a_value(rows[group])


def _same_in(rows: pa.Table, row: Row, names: Sequence[str]) -> Mask:
    own = (pc.is_in(rows[name], pa.array([row[name]], rows[name].type)).combine_chunks() for name in names)
    return np.asarray(np.all(list(map(to_mask, own)), axis=0))


def _differs(name: str, text: str | None) -> str:
    name, quoted = written_name(name), (text or "").replace("'", "''")
    return f"coalesce({name}, '') <> '{quoted}'" if text else f"{name} IS NOT NULL"
