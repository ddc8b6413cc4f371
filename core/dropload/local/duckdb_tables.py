"""Makes, renames and removes whole tables in DuckDB."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from dropload.tables import Table, kept_until

if TYPE_CHECKING:
    from dropload.local.duckdb_session import DuckDbSession

_NAMES = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"


class DuckDbTables:
    def __init__(self, session: "DuckDbSession") -> None:
        self._session = session

    def names(self) -> set[str]:
        return {row["table_name"] for row in self._session.select(_NAMES, {})}

    def labelled(self) -> set[str]:
        return set()

    def partitions_of(self, name: str, declared: Table) -> str | None:
        return declared.partition_by

    def create(self, name: str, table: Table, like: str | None, old_names: Mapping[str, str]) -> None:
        self._session.alter(Table(name, table.fields), table.fields, [])

    def copy_grants(self, source: str, target: str) -> None:
        """Do nothing, since there are no grants."""

    def rename(self, old: str, new: str) -> None:
        self._session.select(f"ALTER TABLE `{old}` RENAME TO `{new}`", {})

    def drop(self, name: str) -> None:
        self._session.select(f"DROP TABLE IF EXISTS `{name}`", {})

    def revoke_and_expire(self, name: str, until: datetime) -> None:
        """Do nothing: there are no grants, and the table's next name says when `expired` lists it."""

    def expired(self) -> list[str]:
        """Return the old tables that migrations have kept for long enough."""
        return [name for name in self.names() if (until := kept_until(name)) and until < datetime.now(UTC)]
