"""The SQL that changes a feed's tables. Names come from validated feeds; everything else is a parameter."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from posixpath import dirname
from typing import Any

from dropload.commit.decision import Changes
from dropload.commit.findings import Findings, staged_addresses
from dropload.commit.questions import TableQuestion
from dropload.feeds import Column, Feed
from dropload.seams import Session
from dropload.tables import (
    Field,
    Table,
    constants_of,
    feed_table,
    filled_tables,
    insert_into,
    staged_fields,
    tables_of,
)


class Staging:
    """Exposes staged Parquet files as tables. Each lasts until the cleanup, so a retry finds it again."""

    def __init__(self, session: Session, cleanup: ExitStack) -> None:
        self._session, self._cleanup = session, cleanup
        self._tables: dict[tuple[str, ...], str] = {}

    def table(self, like: Table, addresses: tuple[str, ...]) -> str | None:
        """Return the SQL for the rows in these files, or None if there is no file."""
        if addresses and addresses not in self._tables:
            staged = self._session.stage(addresses, staged_fields(like))
            self._tables[addresses] = self._cleanup.enter_context(staged)
        return self._tables.get(addresses)

    def table_with(self, like: Table, addresses: tuple[str, ...]) -> str:
        """Return the SQL for the rows in these files and perhaps others. Pick among them by `_load_id`."""
        wanted, folders = set(addresses), set(map(dirname, addresses))
        # A load's files share a folder. A table with more of them has rows that a check has since rejected.
        covering = (
            name
            for known, name in self._tables.items()
            if wanted == {a for a in known if dirname(a) in folders}
        )
        return next(covering, None) or str(self.table(like, tuple(dict.fromkeys(addresses))))

    def rows_of(self, table: Table, findings: Sequence[Findings]) -> str | None:
        """Return the SQL for what these loads have staged for a table, or None if that is nothing."""
        return self.table(table, staged_addresses(findings, table.name))

    def insertions(self, tables: Sequence[Table], findings: Sequence[Findings]) -> list[str]:
        """Return the statements that insert all that these loads have staged for these tables."""
        staged = {table: self.rows_of(table, findings) for table in tables}
        return [insert_staged(table, f"{rows} AS sent__") for table, rows in staged.items() if rows]


def insert_staged(table: Table, source: str, computed: Mapping[str, str] | None = None) -> str:
    """Return an INSERT from a source that calls its rows sent__. `computed` overrides some columns."""
    given = constants_of(table) | dict(computed or {})
    values = ", ".join(given.get(field.name, f"sent__.`{field.name}`") for field in table.fields)
    return f"{insert_into(table)} SELECT {values} FROM {source}"


def comparable(session: Session, row: str, column: Column | Field) -> str:
    """Return the SQL for a row's column as a key or a group, in which texts that look alike are equal."""
    value = f"{row}.`{column.name}`"
    return session.nfc(value) if column.type == "string" else value


@dataclass(frozen=True)
class Outlook:
    """The feed's table as some changes would leave it. Each part is SQL that can follow FROM."""

    entering: str | None  # The rows that go in, or None if none is staged.
    staying: str  # The stored rows that stay.
    values: dict[str, Any]  # The parameters of both.


class Writer:
    """Takes whole loads out and puts whole loads in. A mode that goes row by row extends it."""

    def __init__(self, session: Session, feed: Feed, staging: Staging) -> None:
        self.session, self.feed, self.staging = session, feed, staging

    def script(self, changes: Changes) -> list[str]:
        """Return the statements that make these changes."""
        added = list(changes.added.values())
        return self.removals(changes) + self.staging.insertions(filled_tables(self.feed), added)

    def values(self, changes: Changes) -> dict[str, Any]:
        """Return the parameters of the statements that `script` gives."""
        return {"removed_loads": sorted(changes.removed), "removed_names": changes.removed_names or []}

    def outlook(self, changes: Changes) -> Outlook:
        entering = self.staging.rows_of(feed_table(self.feed), list(changes.added.values()))
        stays = (
            "FALSE" if changes.clears_table else f"NOT (_load_id IN {self.session.texts('removed_loads')})"
        )
        return Outlook(entering, f"(SELECT * FROM `{self.feed.name}` WHERE {stays})", self.values(changes))

    @property
    def deletes(self) -> str:
        """The condition that a staged row, called sent__, deletes its key. It takes `deletion_values`."""
        return "FALSE"

    @property
    def deletion_values(self) -> dict[str, Any]:
        return {}

    def answer(self, question: TableQuestion[Any]) -> Any:
        """Look up something that the mode has asked about the table's rows."""
        raise NotImplementedError(type(question).__name__)

    def removals(self, changes: Changes) -> list[str]:
        if changes.clears_table:
            return [f"TRUNCATE TABLE `{table.name}`" for table in tables_of(self.feed)]
        condition = f"_load_id IN {self.session.texts('removed_loads')}"
        if changes.removed_names:  # Tables are clustered by name first, so this lets BigQuery skip the rest.
            condition += f" AND _source_file IN {self.session.texts('removed_names')}"
        tables = tables_of(self.feed) if changes.removed else []
        return [f"DELETE FROM `{table.name}` WHERE {condition}" for table in tables]
