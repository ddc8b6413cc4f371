"""The warehouse on one machine. Every session takes a file lock, opens, works and closes."""

import glob
import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from dropload.errors import CommitConflict, TransientError, UsageError
from dropload.feeds import Feed
from dropload.local.locks import locked
from dropload.logs import log
from dropload.seams import STILL_CURRENT, Row, Values, used
from dropload.tables import (
    DELIVERIES,
    LOADS,
    REJECTS,
    Field,
    Table,
    constants_of,
    safe_changes,
    tables_of,
)

# A bare NUMERIC would be DECIMAL(18,3), and round.
_TYPES = {
    "string": "VARCHAR",
    "int64": "BIGINT",
    "float64": "DOUBLE",
    "numeric": "DECIMAL(38,9)",
    "bool": "BOOLEAN",
    "date": "DATE",
    "time": "TIME",
    "datetime": "TIMESTAMP",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
}
_FEED_TYPES = {theirs: ours for ours, theirs in _TYPES.items()}
_COMMIT_MEMORY = "300MB"
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "preserve_insertion_order": False,  # It doubles an insert's cost. BigQuery keeps no order either.
    "enable_external_file_cache": False,  # A staged file is read once.
    "write_buffer_row_group_count": 1,
}


class DuckDbWarehouse:
    def __init__(self, home: Path) -> None:
        self.path = home / "warehouse.duckdb"
        self._lock = home / "locks" / "warehouse"

    @contextmanager
    def session(self, *, write: bool = False) -> Iterator["_Session"]:
        try:
            self._create()
            with locked(self._lock, shared=not write), closing(self._connect(write)) as connection:
                yield _Session(connection)
        except (duckdb.OperationalError, duckdb.FatalException, OSError) as error:
            raise TransientError(f"Can't work in {self.path}: {error}") from error

    def query(self, sql: str) -> Iterator[Sequence[Any]]:
        with self.session() as session:
            try:
                if [s.type for s in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                    raise UsageError("query only reads: give it one SELECT.")
                session.connection.execute("SET preserve_insertion_order = true")
                result = session.connection.execute(sql)
                yield [column[0] for column in result.description]
                yield from _rows(result)
            except duckdb.Error as error:
                raise UsageError(str(error)) from error

    def _create(self) -> None:
        if self.path.exists():
            return
        with locked(self._lock):
            if self.path.exists():
                return
            # Made under another name, so that a crash can't leave half a database.
            draft = self.path.with_name("new.duckdb")
            for leftover in draft.parent.glob("new.duckdb*"):
                leftover.unlink()
            with duckdb.connect(draft) as connection:
                connection.execute(f"{_creation(LOADS)}; {_creation(REJECTS)}")
                connection.execute(f"CREATE VIEW _deliveries AS {DELIVERIES}")
            draft.replace(self.path)

    def _connect(self, write: bool) -> duckdb.DuckDBPyConnection:
        told = False
        while True:
            try:
                connection = duckdb.connect(self.path, read_only=not write, config=_CONFIG)
                return connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            except duckdb.IOException as error:
                if "Could not set lock" not in str(error):
                    raise
            if not told:
                advice = f"Another program has {self.path} open. Waiting until it is closed."
                log("warehouse_busy", logging.WARNING, advice=advice)
                told = True
            time.sleep(0.25)


class _Session:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._staged: dict[str, list[str]] = {}

    def _execute(self, sql: str, values: Values) -> duckdb.DuckDBPyConnection:
        translated = re.sub(r"IN UNNEST\((@\w+)\)", r"IN (SELECT UNNEST(\1))", sql)
        translated = translated.replace("`", '"').replace("@", "$")
        return self.connection.execute(translated, used(sql, {**values, **self._staged}))

    def select(self, sql: str, values: Values) -> Iterator[Row]:
        result = self._execute(sql, values)
        names = [column[0] for column in result.description]
        return (dict(zip(names, row, strict=True)) for row in _rows(result))

    def has_table(self, name: str) -> bool:
        return any(
            self.select(
                "SELECT 1 FROM duckdb_tables() WHERE lower(table_name) = @name", {"name": name.lower()}
            )
        )

    def prepare(self, feed: Feed) -> None:
        statements = []
        for table in tables_of(feed):
            if not self.has_table(table.name):
                statements.append(_creation(table))
                continue
            columns = self.connection.execute(f'DESCRIBE "{table.name}"').fetchall()
            existing = [
                Field(name, _FEED_TYPES.get(type, type), null == "NO") for name, type, null, *_ in columns
            ]
            added, relaxed = safe_changes(feed, table, existing)
            statements += [f'ALTER TABLE "{table.name}" ADD COLUMN {_definition(f)}' for f in added]
            statements += [f'ALTER TABLE "{table.name}" ALTER "{f.name}" DROP NOT NULL' for f in relaxed]
        for statement in statements:
            self.connection.execute(statement)

    @contextmanager
    def stage(self, addresses: Sequence[str], fields: Sequence[Field]) -> Iterator[str]:
        name = f"files{len(self._staged)}"
        self._staged[name] = [glob.escape(address) for address in addresses]
        yield f"read_parquet(@{name}, hive_partitioning = false)"

    def nfc(self, expression: str) -> str:
        return f"nfc_normalize({expression})"

    def transact(self, statements: Sequence[str], values: Values) -> None:
        try:
            # Left alone, DuckDB keeps all that it has written in memory.
            self.connection.execute(f"SET memory_limit = '{_COMMIT_MEMORY}'")
            self._all_or_nothing(statements, values)
        except duckdb.OutOfMemoryException:  # Very wide rows need more than that at once.
            with suppress(duckdb.TransactionException):
                self.connection.rollback()
            self.connection.execute("RESET memory_limit")
            self._all_or_nothing(statements, values)

    def _all_or_nothing(self, statements: Sequence[str], values: Values) -> None:
        # The session's file lock is the feed's lock. Closing the connection rolls back.
        if not next(self.select(f"SELECT {STILL_CURRENT} AS ok", values))["ok"]:
            raise CommitConflict("Another commit came first.")
        self.connection.begin()
        for statement in statements:
            self._execute(statement, values)
        self.connection.commit()


def _rows(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(10_000):
        yield from rows


def _definition(field: Field, plain: bool = True) -> str:
    # Compressing a file's own texts would halve the database, and take a third of the commit's time.
    storage = " USING COMPRESSION uncompressed" if plain and field.type == "string" else ""
    return f'"{field.name}" {_TYPES[field.type]}{" NOT NULL" if field.required else ""}{storage}'


def _creation(table: Table) -> str:
    columns = (_definition(f, table is not LOADS and f.name not in constants_of(table)) for f in table.fields)
    return f'CREATE TABLE "{table.name}" ({", ".join(columns)})'
