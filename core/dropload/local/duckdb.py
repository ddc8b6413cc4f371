"""The warehouse on one machine. Every session takes a file lock, opens the database, works and closes."""

import logging
import pickle
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from dropload.errors import TransientError
from dropload.ledger.upgrade import is_up_to_date, upgrade
from dropload.local.duckdb_session import DuckDbSession
from dropload.local.locks import locked
from dropload.logs import log

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Keeping the order doubles an insert's cost. BigQuery keeps none either.
    "preserve_insertion_order": False,
    "enable_external_file_cache": False,  # A staged file is read once.
    "write_buffer_row_group_count": 1,
    "python_enable_replacements": False,  # Otherwise a table that isn't there is sought among our variables.
}


class DuckDbWarehouse:
    def __init__(self, home: Path, is_spare: bool = False) -> None:
        self._spare = home / "rebuilding.duckdb"
        self.path = self._spare if is_spare else home / "warehouse.duckdb"
        self._lock = home / "locks" / "warehouse"
        self._scratch = home / "scratch"
        self._is_up_to_date = False

    @contextmanager
    def session(self, *, write: bool = False) -> Iterator[DuckDbSession]:
        try:
            self._create()
            self._upgrade_once()
            with self._opened(write) as session:
                yield session
        except (duckdb.OperationalError, duckdb.FatalException, OSError) as error:
            raise TransientError(f"Can't work in {self.path}: {error}") from error

    @contextmanager
    def _opened(self, write: bool) -> Iterator[DuckDbSession]:
        with locked(self._lock, shared=not write), closing(self._connect(write)) as connection:
            session = DuckDbSession(connection, self._spare)
            if not write:
                session.read_within_bounds(self._scratch / uuid.uuid4().hex)
            yield session

    def _upgrade_once(self) -> None:
        """Upgrade a database that an earlier release wrote, and drop the old tables whose time is up.

        Only the first session checks for those.
        """
        if self._is_up_to_date:
            return
        with self._opened(write=False) as session:
            is_due = not is_up_to_date(session) or session.table_admin().expired()
        if is_due:
            with self._opened(write=True) as session:
                upgrade(session)
                for table in session.table_admin().expired():
                    session.table_admin().drop(table)
        self._is_up_to_date = True

    def query(self, sql: str) -> Iterator[Sequence[Any]]:
        # The rows wait in a file, so that a reader who pauses, as in a pager, holds no lock.
        with tempfile.TemporaryFile() as spool:
            with self.session() as session:
                for page in session.pages(sql):
                    pickle.dump(page, spool)
            spool.seek(0)
            while spool.peek(1):
                yield from pickle.load(spool)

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
                upgrade(DuckDbSession(connection, self._spare))
            draft.replace(self.path)
            self._is_up_to_date = True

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
