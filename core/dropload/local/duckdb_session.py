"""Runs SQL on an open DuckDB database, and gives the parts of SQL that differ from BigQuery's."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from dropload.errors import CommitConflict, UsageError, WarehouseError
from dropload.local.duckdb_tables import DuckDbTables
from dropload.seams import Row, Values, parameters_in
from dropload.tables import Field, Table

# A bare NUMERIC would be DECIMAL(18,3), and round.
_TYPES = {
    "string": "VARCHAR",
    "json": "JSON",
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
_MEMORY = "300MB"


class DuckDbSession:
    alters_tables = True

    def __init__(self, connection: duckdb.DuckDBPyConnection, spare: Path) -> None:
        self.connection, self._spare = connection, spare
        self._staged: dict[str, list[str]] = {}
        self._spills = False

    def _execute(self, sql: str, values: Values) -> duckdb.DuckDBPyConnection:
        try:
            return self.connection.execute(
                _in_duckdbs_dialect(sql), parameters_in(sql, {**values, **self._staged})
            )
        except (
            duckdb.DataError,
            duckdb.DependencyException,
            duckdb.IntegrityError,
            duckdb.ProgrammingError,
            duckdb.NotSupportedError,
        ) as error:
            raise WarehouseError(f"DuckDB: {str(error).partition(chr(10))[0]}") from error

    def read_within_bounds(self, scratch: Path) -> None:
        """Limit this session's threads and memory, so that a large sort spills into the folder `scratch`.

        Readers run side by side, so each needs a folder of its own.
        """
        self.connection.execute(f"SET threads = 2; SET memory_limit = '{_MEMORY}'")
        self.connection.execute("SET temp_directory = ?", [str(scratch)])

    def select(self, sql: str, values: Values, *, spill: bool = False) -> Iterator[Row]:
        if spill != self._spills:
            self.connection.execute(f"SET memory_limit = '{_MEMORY}'" if spill else "RESET memory_limit")
            self._spills = spill
        try:
            result = self._execute(sql, values)
            first_rows = result.fetchmany(10_000)  # Some of the work is only done now.
        except duckdb.OutOfMemoryException:  # DuckDB can't spill millions of rows that share one value.
            if spill:
                return self.select(sql, values)
            raise
        names = [column[0] for column in result.description]
        return (dict(zip(names, row, strict=True)) for row in chain(first_rows, _rows(result)))

    def select_batches(self, sql: str, values: Values) -> Iterator[Any]:
        # A result of `execute` would keep every row in memory, while one of `sql` streams them.
        result = self.connection.sql(_in_duckdbs_dialect(sql), params=parameters_in(sql, values))
        yield from result.to_arrow_reader(100_000)

    def pages(self, sql: str) -> Iterator[list[Sequence[Any]]]:
        """Run a user's query, and yield lists of its rows. The first list has only the columns' names."""
        try:
            if [s.type for s in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise UsageError("query only reads: give it one SELECT.")
            self.connection.execute("SET preserve_insertion_order = true; RESET threads; RESET memory_limit")
            result = self.connection.execute(sql)
            yield [[column[0] for column in result.description]]
            while rows := result.fetchmany(10_000):
                yield list(rows)
        except duckdb.Error as error:
            raise UsageError(str(error)) from error

    def fields_of(self, table: str) -> list[Field]:
        try:
            columns = self.connection.execute(f'DESCRIBE "{table}"').fetchall()
        except duckdb.CatalogException:
            return []
        return [Field(name, _FEED_TYPES.get(type, type), null == "NO") for name, type, null, *_ in columns]

    def alter(self, table: Table, added: Sequence[Field], relaxed: Sequence[Field]) -> None:
        if not self.fields_of(table.name):
            self.connection.execute(_creation(table))
            return
        changes = [f"ADD COLUMN {_definition(field)}" for field in added]
        changes += [f'ALTER "{field.name}" DROP NOT NULL' for field in relaxed]
        for change in changes:
            self.connection.execute(f'ALTER TABLE "{table.name}" {change}')

    def drop(self, table: str) -> None:
        self.connection.execute(f'DROP TABLE IF EXISTS "{self._spare.stem}".main."{table}"')

    def spare(self, table: str) -> str:
        path = str(self._spare).replace("'", "''")
        self.connection.execute(f"ATTACH IF NOT EXISTS '{path}' AS spare__")
        return f"spare__.`{table}`"

    def table_admin(self) -> DuckDbTables:
        return DuckDbTables(self)

    def replace_view(self, name: str, sql: str) -> None:
        self.connection.execute(f'CREATE OR REPLACE VIEW "{name}" AS {sql}')

    @contextmanager
    def stage(self, addresses: Sequence[str], fields: Sequence[Field]) -> Iterator[str]:
        name = f"files{len(self._staged)}"
        self._staged[name] = [glob.escape(address) for address in addresses]
        # The TIME that BigQuery wants in Parquet is read by DuckDB as a time with a zone, so cast it back.
        columns = (
            f"CAST(`{f.name}` AS TIME) AS `{f.name}`" if f.type == "time" else f"`{f.name}`" for f in fields
        )
        yield f"(SELECT {', '.join(columns)} FROM read_parquet(@{name}, hive_partitioning = false))"

    def type_name(self, type: str) -> str:
        return _TYPES[type]

    def texts(self, parameter: str) -> str:
        return f"(SELECT UNNEST(CAST(@{parameter} AS VARCHAR[])))"

    def records(self, parameter: str) -> str:
        return f"(SELECT UNNEST(@{parameter}, recursive := true))"

    def nfc(self, expression: str) -> str:
        return f"nfc_normalize({expression})"

    def replace_matches(self, expression: str, pattern: str, replacement: str) -> str:
        return f"regexp_replace({expression}, {pattern}, {replacement}, 'g')"

    def cast(self, expression: str, old_type: str, new_type: str) -> str:
        # Left alone, DuckDB writes 2 as 2.0 or 2.000000000, and reads the text 1.5 as the integer 2.
        converted = f"TRY_CAST({expression} AS {_TYPES[new_type]})"
        if old_type in ("numeric", "float64") and new_type == "string":
            return rf"regexp_replace({converted}, '\.0*$|(\.[0-9]*[1-9])0+$', '\1')"
        if (old_type, new_type) == ("string", "int64"):
            return rf"IF(regexp_full_match({expression}, '\s*[-+]?[0-9]+\s*'), {converted}, NULL)"
        return converted

    def fingerprint(self, expressions: Sequence[str]) -> str:
        return f"md5_number(to_json([{', '.join(f'CAST({one} AS VARCHAR)' for one in expressions)}]))"

    def exact_mean(self, expression: str) -> str:
        # DuckDB divides decimals as floats, so this divides whole billionths.
        total = (
            f"CAST(replace(CAST(SUM(CAST({expression} AS DECIMAL(38,9))) AS VARCHAR), '.', '') AS HUGEINT)"
        )
        rounded = f"(2 * abs({total}) + COUNT({expression})) // (2 * COUNT({expression}))"
        return f"CAST(sign({total}) * ({rounded}) AS DECIMAL(38,0)) * 0.000000001"

    def transact(self, feed: str, condition: str, statements: Sequence[str], values: Values) -> None:
        # The session's file lock is the feed's lock.
        if not next(self.select(f"SELECT {condition} AS ok", values))["ok"]:
            raise CommitConflict("Another commit came first.")
        try:
            # Left alone, DuckDB keeps all that it has written in memory.
            self.connection.execute(f"SET memory_limit = '{_MEMORY}'")
            self._all_or_nothing(statements, values)
        except duckdb.OutOfMemoryException:  # Very wide rows need more than that at once.
            self.connection.execute("RESET memory_limit")
            self._all_or_nothing(statements, values)
        self.connection.execute("RESET memory_limit")

    def _all_or_nothing(self, statements: Sequence[str], values: Values) -> None:
        self.connection.begin()
        try:
            for statement in statements:
                self._execute(statement, values)
            self.connection.commit()
        except BaseException:
            with suppress(duckdb.Error):
                self.connection.rollback()
            raise


def _in_duckdbs_dialect(sql: str) -> str:
    return sql.replace("`", '"').replace("@", "$")


def _rows(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(10_000):
        yield from rows


def _definition(field: Field) -> str:
    return f'"{field.name}" {_TYPES[field.type]}{" NOT NULL" if field.required else ""}'


def _creation(table: Table) -> str:
    return f'CREATE TABLE "{table.name}" ({", ".join(_definition(field) for field in table.fields)})'
