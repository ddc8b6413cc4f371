"""Counts exactly how many rows two loads share. The SQL reads only those loads' rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from dropload.commit.questions import TableQuestion
from dropload.commit.writer import Writer
from dropload.ledger.samples import Sampled, likely_repeats
from dropload.tables import feed_table


@dataclass(frozen=True)
class Rows:
    """Where a load's rows are: in staged files, or else in the feed's table."""

    load_id: str
    addresses: tuple[str, ...] = ()
    source_file: str | None = None  # That of all its stored rows, if they have just one.


@dataclass(frozen=True)
class Side:
    """One load of two. A row is distinctive if it occurs once in its own load."""

    rows: int = 0
    distinctive: int = 0
    distinctive_in_other: int = 0

    @property
    def is_largely_in_other(self) -> bool:
        """Whether the other load has all of its distinctive rows, or half of them and at least three."""
        found = self.distinctive_in_other
        return 0 < found == self.distinctive or (found >= 3 and 2 * found >= self.distinctive)


@dataclass(frozen=True)
class Overlap:
    one: Side = Side()
    other: Side = Side()
    shared: int = 0  # A row counts as often as both loads have it.
    distinctive_in_both: int = 0

    @property
    def is_large(self) -> bool:
        return self.one.is_largely_in_other or self.other.is_largely_in_other

    @property
    def has_all_of_other(self) -> bool:
        return 0 < self.shared == self.other.rows

    @property
    def is_all_in_other(self) -> bool:
        return 0 < self.shared == self.one.rows


@dataclass(frozen=True)
class LikelyRepeats(TableQuestion[Mapping[str, Sequence[str]]]):
    """By their samples, which earlier loads may each of these files repeat? The answer is by load id."""

    files: tuple[Sampled, ...]
    addresses: tuple[str, ...]
    last_seq: int

    @classmethod
    def answer_all(cls, questions: Sequence[Self], writer: Writer) -> dict[Self, Any]:
        return {question: question._answer(writer) for question in questions}

    def _answer(self, writer: Writer) -> Mapping[str, Sequence[str]]:
        staged = writer.staging.table_with(feed_table(writer.feed), self.addresses)
        return likely_repeats(writer.session, writer.feed.name, self.last_seq, staged, self.files)

    def loads_in(self, answer: Mapping[str, Sequence[str]]) -> set[str]:
        return {other for others in answer.values() for other in others} - {f.load_id for f in self.files}


@dataclass(frozen=True)
class FilledColumns(TableQuestion[frozenset[str]]):
    """In which columns does a stored load have any value? Earlier releases didn't record what they read."""

    load: Rows

    @classmethod
    def answer_all(cls, questions: Sequence[Self], writer: Writer) -> dict[Self, Any]:
        names = [column.name for column in writer.feed.columns]
        stored, values = _stored_rows([question.load for question in questions], writer)
        counts = ", ".join(f"COUNT(`{name}`) AS `{name}`" for name in names)
        rows = writer.session.select(f"SELECT _load_id, {counts} {stored} GROUP BY _load_id", values)
        filled = {row["_load_id"]: frozenset(name for name in names if row[name]) for row in rows}
        return {question: filled.get(question.load.load_id, frozenset()) for question in questions}


@dataclass(frozen=True)
class OverlapOf(TableQuestion[Overlap]):
    """How many rows do two loads share, going by these columns?"""

    one: Rows
    other: Rows
    columns: tuple[str, ...]

    @classmethod
    def answer_all(cls, questions: Sequence[Self], writer: Writer) -> dict[Self, Any]:
        """Answer with one query for each choice of columns."""
        by_columns = defaultdict(list)
        for question in questions:
            by_columns[question.columns].append(question)
        answers: dict[Self, Any] = {}
        for alike in by_columns.values():
            overlaps = _measured(alike, writer)
            answers |= {q: overlaps[q.one.load_id, q.other.load_id] for q in alike}
        return answers


def _stored_rows(loads: Sequence[Rows], writer: Writer) -> tuple[str, dict[str, Any]]:
    """Return the FROM and WHERE for these loads' rows in the table, and their parameters."""
    session, names = writer.session, {load.source_file for load in loads}
    sql = f"FROM `{writer.feed.name}` AS row__ WHERE _load_id IN {session.texts('stored')}"
    if None not in names:  # Tables are clustered by name first, so this lets BigQuery skip the rest.
        sql += f" AND _source_file IN {session.texts('names')}"
    return sql, {"stored": sorted({load.load_id for load in loads}), "names": sorted(filter(None, names))}


def _measured(questions: Sequence[OverlapOf], writer: Writer) -> dict[tuple[str, str], Overlap]:
    session, loads = writer.session, dict.fromkeys(load for q in questions for load in (q.one, q.other))
    fingerprint = session.fingerprint([f"row__.`{name}`" for name in questions[0].columns])
    sources, values = [], dict[str, Any]()
    if stored := [load for load in loads if not load.addresses]:
        source, values = _stored_rows(stored, writer)
        sources.append(source)
    if addresses := tuple(address for load in loads for address in load.addresses):
        staged = writer.staging.table_with(feed_table(writer.feed), addresses)
        sources.append(f"FROM {staged} AS row__ WHERE _load_id IN {session.texts('staged')}")
    rows = " UNION ALL ".join(f"SELECT _load_id, {fingerprint} AS print__ {source}" for source in sources)
    sql = f"""WITH counted__ AS (
            SELECT _load_id AS load_id, print__, COUNT(*) AS n FROM ({rows}) AS rows__ GROUP BY 1, 2),
        pairs__ AS (SELECT p.one_id, p.other_id FROM {session.records("pairs")} AS p)
        -- Each load beside itself gives its own counts.
        SELECT load_id AS one_id, load_id AS other_id, SUM(n) AS shared, SUM(IF(n = 1, 1, 0)) AS ones,
            0 AS others, 0 AS in_both
        FROM counted__ GROUP BY 1, 2
        UNION ALL
        SELECT one_id, other_id, SUM(LEAST(a.n, b.n)), SUM(IF(a.n = 1, 1, 0)), SUM(IF(b.n = 1, 1, 0)),
            SUM(IF(a.n = 1 AND b.n = 1, 1, 0))
        FROM pairs__ JOIN counted__ AS a ON a.load_id = one_id
        JOIN counted__ AS b ON b.load_id = other_id AND b.print__ = a.print__ GROUP BY 1, 2"""
    pairs = list(dict.fromkeys((q.one.load_id, q.other.load_id) for q in questions))
    values["pairs"] = [{"one_id": one, "other_id": other} for one, other in pairs]
    values["staged"] = [load.load_id for load in loads if load.addresses]
    counts = defaultdict[tuple[str, str], list[int]](lambda: [0, 0, 0, 0])
    for row in session.select(sql, values, spill=True):
        counts[row["one_id"], row["other_id"]] = [
            int(row[n]) for n in ("shared", "ones", "others", "in_both")
        ]
    return {(one, other): _overlap(counts, one, other) for one, other in pairs}


def _overlap(counts: Mapping[tuple[str, str], list[int]], one: str, other: str) -> Overlap:
    shared, ones, others, in_both = counts[one, other]
    one_rows, one_distinctive, *_ = counts[one, one]
    other_rows, other_distinctive, *_ = counts[other, other]
    return Overlap(
        Side(one_rows, one_distinctive, ones), Side(other_rows, other_distinctive, others), shared, in_both
    )
