"""Puts new tables in the place of old ones, in steps that may be stopped at any point.

BigQuery takes no DDL in a transaction. So the steps are these:

1. A small table records the progress, and which tables are leaving, and which are coming.
2. The coming tables are made and filled under other names.
3. The leaving tables step aside. With a table missing, no commit can succeed, and files wait.
4. One transaction changes the ledger, and marks the switch as decided.
5. The coming tables take their names, and the old ones are kept for a week.

That mark alone says whether to finish the steps or to take them back.
"""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from tenacity import stop_after_attempt

from dropload.changing.retrying import persistently
from dropload.commit.table_fit import TableFit
from dropload.errors import PermanentError, TransientError, WarehouseError
from dropload.feeds import Feed
from dropload.ledger.recording import STILL_CURRENT, Script
from dropload.seams import Session
from dropload.tables import (
    Field,
    Table,
    coming_name,
    insert_into,
    kept_name,
    leaving_name,
    progress_name,
    tables_of,
)

KEPT_FOR = timedelta(days=7)
_PROGRESS_FIELDS = (
    *(Field(name, "string") for name in ("switch", "state", "name")),
    Field("is_coming", "bool"),
)


class State(StrEnum):
    OPEN = "open"
    DECIDED = "decided"
    ABANDONED = "abandoned"


class Switch:
    def __init__(self, session: Session, feed: Feed) -> None:
        """Prepare to switch a feed's tables. It must have the name that its history has so far."""
        self._session, self._tables, self._feed = session, session.table_admin(), feed.name
        self._own_tables = [table.name for table in tables_of(feed)]
        self._progress, self._id = Table(progress_name(feed.name), _PROGRESS_FIELDS), uuid.uuid4().hex

    def run(
        self,
        fits: Sequence[TableFit],
        leaving: Sequence[str],
        filling: Script,
        history: Script,
        *,
        keeps_grants: bool,
    ) -> None:
        """Replace the `leaving` tables by those in `fits`, or else leave everything as it was.

        `filling` fills the coming tables, and `history` changes the ledger. Each must have the parameters of
        STILL_CURRENT. Raise CommitConflict if a commit has come since the ledger was read.
        """
        try:
            self._begin([fit.table.name for fit in fits], leaving)
            for fit in fits:
                old_names = {new.name: old.name for old, new in fit.kept}
                self._tables.create(coming_name(fit.table.name), fit.table, fit.stored_as, old_names)
                if fit.stored_as and keeps_grants:
                    self._tables.copy_grants(fit.stored_as, coming_name(fit.table.name))
            self._transact_while_open(filling)
            for name in leaving:
                self._tables.rename(name, leaving_name(name))
            self._require_the_planned_columns(fits)
            self._transact_while_open(history + Script([self._sql_to_mark(State.DECIDED)]))
        except (PermanentError, TransientError, KeyboardInterrupt):
            # A transaction that seemed to fail may have gone through.
            if self.finish_or_take_back(only_own=True) != State.DECIDED:
                raise
        else:
            self.finish_or_take_back(only_own=True)

    def finish_or_take_back(self, *, only_own: bool = False) -> State | None:
        """Finish the switch that has been decided, or take back one that hasn't. Return which it was."""
        try:
            return persistently.copy(stop=stop_after_attempt(8))(self._end, only_own)
        except (TransientError, WarehouseError) as error:
            raise PermanentError(f"The migration stopped halfway. Run it again. {error}") from error

    def _require_the_planned_columns(self, fits: Sequence[TableFit]) -> None:
        """Raise if a table has changed since the plan was made, since a new column would be lost unasked."""
        for fit in (fit for fit in fits if fit.stored_as):
            planned = {*(old for old, _ in fit.kept), *fit.dropped}
            if set(self._session.fields_of(leaving_name(str(fit.stored_as)))) != planned:
                raise PermanentError(
                    f"Nothing was changed, since {fit.stored_as} has changed meanwhile. Run this again."
                )

    def _end(self, only_own: bool) -> State | None:
        if self._progress.name not in (names := self._tables.names()):
            # Another migration may have taken this one back just before a table stepped aside.
            stranded = [
                name for name in self._own_tables if leaving_name(name) in names and name not in names
            ]
            self._take_back(stranded, [])
            return State.ABANDONED if stranded else None
        is_others = f"EXISTS (SELECT 1 FROM `{self._progress.name}` WHERE switch != @switch)"
        if only_own and next(self._session.select(f"SELECT {is_others} AS yes", {"switch": self._id}))["yes"]:
            raise PermanentError(f"Another migration of {self._feed} has begun, and goes on instead.")
        self._session.transact(self._feed, "TRUE", [self._sql_to_mark(State.ABANDONED)], {})
        rows = list(self._session.select(f"SELECT * FROM `{self._progress.name}`", {}))
        state = State(rows[0]["state"]) if rows else State.ABANDONED
        names = self._tables.names()
        leaving = [row["name"] for row in rows if not row["is_coming"] and leaving_name(row["name"]) in names]
        coming = [row["name"] for row in rows if row["is_coming"] and coming_name(row["name"]) in names]
        (self._finish if state == State.DECIDED else self._take_back)(leaving, coming)
        self._tables.drop(self._progress.name)
        return state

    def _finish(self, leaving: Sequence[str], coming: Sequence[str]) -> None:
        for name in coming:
            self._tables.rename(coming_name(name), name)
        for name in leaving:
            set_aside(self._session, leaving_name(name), name)

    def _take_back(self, leaving: Sequence[str], coming: Sequence[str]) -> None:
        for name in leaving:
            self._tables.rename(leaving_name(name), name)
        for name in coming:
            self._tables.drop(coming_name(name))

    def _begin(self, coming: Sequence[str], leaving: Sequence[str]) -> None:
        self._tables.create(self._progress.name, self._progress, None, {})
        rows = [{"name": name, "is_coming": True} for name in coming]
        rows += [{"name": name, "is_coming": False} for name in leaving]
        insertion = f"""{insert_into(self._progress)} SELECT @switch, '{State.OPEN}', t.name, t.is_coming
            FROM {self._session.records("tables")} AS t"""
        is_empty = f"NOT EXISTS (SELECT 1 FROM `{self._progress.name}`)"
        self._session.transact(self._feed, is_empty, [insertion], {"switch": self._id, "tables": rows})

    def _transact_while_open(self, script: Script) -> None:
        own_rows = f"SELECT 1 FROM `{self._progress.name}` WHERE switch = @switch"
        is_open = f"EXISTS ({own_rows} AND state = '{State.OPEN}')"
        condition = " AND ".join([STILL_CURRENT, is_open, *script.conditions])
        self._session.transact(
            self._feed, condition, script.statements, {**script.values, "switch": self._id}
        )

    def _sql_to_mark(self, state: State) -> str:
        return f"UPDATE `{self._progress.name}` SET state = '{state}' WHERE state = '{State.OPEN}'"


def set_aside(session: Session, table: str, known_as: str) -> None:
    """Close a table to readers, and give it a name under which it is deleted in a week."""
    tables, until = session.table_admin(), datetime.now(UTC) + KEPT_FOR
    tables.revoke_and_expire(table, until)
    tables.rename(table, kept_name(known_as, until))
