"""The seams between dropload and the place where it runs: a store, a launcher and a warehouse."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from io import RawIOBase
from pathlib import Path
from typing import Any, Protocol

from dropload.feeds import Feed
from dropload.loads import Delivery, Frozen
from dropload.tables import Field

Values = Mapping[str, Any]
Row = dict[str, Any]

# True while no commit of the feed has come after the one that the caller saw.
STILL_CURRENT = "(SELECT COALESCE(MAX(seq), 0) FROM `_loads` WHERE feed = @feed) = @seq - 1"


class Store(Protocol):
    """Names are never patterns. Reading a generation that is no more raises `errors.gone`."""

    bucket: str

    def pin(self, delivery: Delivery) -> Delivery:
        """Keep an event's generation readable, and return it as it really is."""

    def describe(self, name: str, generation: int | None = None) -> Delivery:
        """Look up and pin one generation, by default the live one."""

    def exists(self, delivery: Delivery) -> bool: ...

    def deliver(self, file: Path, name: str) -> Delivery:
        """Make a local file a new generation of this name."""

    def deliveries(self, prefix: str = "", start: str = "", *, old: bool = False) -> Iterator[Delivery]:
        """List by name, from `start` on. With `old`, add the replaced generations that remain."""

    def open(self, delivery: Delivery) -> AbstractContextManager[RawIOBase]:
        """Stream the stored bytes."""

    def read_range(self, delivery: Delivery, start: int, length: int) -> bytes: ...

    def create(self, key: str, data: bytes) -> bool:
        """Write a work file unless it exists. False if it did, or if our own retry met it."""

    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def keys(self, folder: str) -> Iterator[str]:
        """The keys below a folder, in order."""

    def delete(self, key: str) -> None: ...

    def clear(self, folder: str) -> None: ...

    def address(self, key: str) -> str:
        """Where the warehouse finds a work file."""

    def expire(self, needed: set[str]) -> None:
        """Delete what has outlived its use, but nothing that the deliveries with these ids need."""


def staging_folder(load_id: str) -> str:
    return f"staging/{load_id}/"


class Job(Frozen):
    name: str
    id: str = ""  # Dataflow's own.


class Launcher(Protocol):
    def launch(self, name: str, parameters: Mapping[str, str], cap: int) -> Job:
        """Start a job, or return the active one with this name. Busy if `cap` jobs are active."""

    def is_running(self, job: Job) -> bool: ...

    def link(self, job: Job) -> str | None:
        """Where a person finds the job's log."""


class Session(Protocol):
    """Names are `quoted`, and values are @parameters."""

    def select(self, sql: str, values: Values) -> Iterator[Row]:
        """Run a query now. Read its rows before the next one."""

    def has_table(self, name: str) -> bool: ...

    def prepare(self, feed: Feed) -> None:
        """Make sure that the feed's tables fit it, or raise FeedError."""

    def stage(self, addresses: Sequence[str], fields: Sequence[Field]) -> AbstractContextManager[str]:
        """Expose Parquet files as a table, and give its name in SQL."""

    def nfc(self, expression: str) -> str:
        """The SQL that normalises a text."""

    def transact(self, statements: Sequence[str], values: Values) -> None:
        """Take @feed's lock and run all statements or none. CommitConflict unless STILL_CURRENT."""


class Warehouse(Protocol):
    def session(self, *, write: bool = False) -> AbstractContextManager[Session]: ...

    def query(self, sql: str) -> Iterator[Sequence[Any]]:
        """Run a user's query, which may only read. Yields the columns' names, then each row."""


def used(sql: str, values: Values) -> dict[str, Any]:
    return {name: values[name] for name in re.findall(r"(?<!@)@(\w+)", sql)}
