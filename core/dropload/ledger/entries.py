"""Turns stored rows of any format version into typed outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

from dropload.codes import Kind, Status
from dropload.ledger.tables import standing_sql
from dropload.loads import Outcome
from dropload.seams import Row, Session, Values

EVERYTHING = "*"  # In an outcome's `replaces`: the whole table.


@dataclass(frozen=True)
class Entry:
    """An outcome, and what later outcomes have left of its rows."""

    outcome: Outcome
    rows_left: int = 0
    ended_by: int | None = None  # The `seq` of the outcome that took its place or undid it.

    @property
    def stands(self) -> bool:
        return self.outcome.status == Status.LOADED and self.ended_by is None


@dataclass(frozen=True)
class Displacement:
    """A row of `_displaced`: the outcome `seq` took `rows_gone` of a load's rows out of the table."""

    seq: int
    load_id: str
    rows_gone: int
    is_whole: bool  # The load stands no more.


def changes_rows(outcome: Outcome) -> bool:
    """Say whether an outcome loads a file's rows or undoes them. A dismissal leaves them as they are."""
    return outcome.status in (Status.LOADED, Status.UNDONE) and outcome.kind != Kind.DISMISSAL


def has_loaded(outcomes: Sequence[Outcome]) -> bool:
    """Say whether a file has loaded since it was last undone, given its outcomes in one feed in order."""
    changes = list(filter(changes_rows, outcomes))
    return bool(changes) and changes[-1].status == Status.LOADED


def outcome_in(row: Row) -> Outcome:
    """Read a row of `_loads`. The columns that its format version didn't have are NULL in it."""
    filled = {"kind": row["kind"] or _kind_before_version_3(row), "is_discreet": bool(row["is_discreet"])}
    return Outcome(**(row | filled))


def _kind_before_version_3(row: Row) -> Kind:
    """Tell a row's kind by its id, which ends in -undo, or for a replay in a number."""
    suffix = row["load_id"].removeprefix(row["delivery_id"]).rpartition("-")[2]
    if row["status"] == Status.UNDONE or suffix == "undo":
        return Kind.UNDO
    return Kind.REPLAY if suffix.isdigit() else Kind.LOAD


def select_outcomes(session: Session, sql: str, values: Values) -> list[Outcome]:
    """Run a query that gives whole rows of `_loads`."""
    return [outcome_in(row) for row in session.select(sql, values)]


def entries_of(session: Session, feed: str, condition: str = "TRUE", **values: object) -> list[Entry]:
    """Read those of a feed's entries that meet a condition on `_loads`, oldest first."""
    sql = f"{standing_sql(f'feed = @feed AND ({condition})', 'feed = @feed')} ORDER BY outcomes.seq"
    return [entry_in(row) for row in session.select(sql, values | {"feed": feed})]


def entry_in(row: Row) -> Entry:
    """Read a row that standing.sql gave."""
    return Entry(outcome_in(row), row["rows_left"], row["ended_by"])
