"""A ticket stands for a load that has no outcome yet.

Tickets save money and drive recovery. A stale or lost one can cost a job, but never a row: that
rests on the commit alone.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Literal, TypeVar

from pydantic import ValidationError

from dropload.loads import Delivery, Frozen, Load
from dropload.logs import log
from dropload.seams import Job, Store, staging_folder

T = TypeVar("T")
R = TypeVar("R")
M = TypeVar("M", bound=Frozen)

MAX_ATTEMPTS = 3
OPEN, CLOSED, UNMATCHED = "tickets/open/", "tickets/closed/", "unmatched/"


class Ticket(Frozen):
    version: Literal[1] = 1
    load: Load
    attempts: int = 0
    job: Job | None = None  # The latest attempt's.
    fault: str | None = None  # Why that attempt got no job.
    reason: str = "gave_up"  # For `_loads`, should the load end as failed.

    @property
    def needs_job(self) -> bool:
        return not self.load.undo and self.load.delivery.size > 0 and self.attempts < MAX_ATTEMPTS


class Unmatched(Frozen):
    """A delivery that no one feed took."""

    version: Literal[1] = 1
    delivery: Delivery
    reason: str


def in_parallel(work: Callable[[T], R], items: Iterable[T], deadline: float = float("inf")) -> Iterator[R]:
    """Each call is a round trip to the bucket. Items not reached by the deadline are left."""
    remaining = iter(items)
    with ThreadPoolExecutor(8) as pool:
        while time.monotonic() < deadline and (page := list(islice(remaining, 200))):
            yield from pool.map(work, page)


class Tickets:
    def __init__(self, store: Store) -> None:
        self._store = store

    def is_closed(self, load_id: str) -> bool:
        return self._store.get(CLOSED + load_id) is not None

    def create(self, ticket: Ticket) -> Ticket | None:
        """Return the load's one ticket, or None if it has just been closed."""
        if self._store.create(OPEN + ticket.load.id, ticket.model_dump_json().encode()):
            return ticket
        return self._read(OPEN + ticket.load.id, Ticket)

    def update(self, ticket: Ticket) -> None:
        self._store.put(OPEN + ticket.load.id, ticket.model_dump_json().encode())

    def close(self, load: Load) -> None:
        self._store.clear(staging_folder(load.id))
        self.forget_unmatched(load.delivery.id)
        self._store.create(CLOSED + load.id, b"")  # Stops a late event, which may come for 24 hours.
        self._store.delete(OPEN + load.id)

    def open(self, deadline: float = float("inf"), most: int | None = None) -> list[Ticket]:
        return self._read_all(OPEN, Ticket, deadline, most)

    def expire_work(self) -> None:
        """Clear out old work files and copies, sparing those of open tickets."""
        self._store.expire({load_id.partition("-")[0] for load_id in self.open_ids()})

    def open_ids(self) -> set[str]:
        return self._ids(OPEN)

    def record_unmatched(self, delivery: Delivery, reason: str) -> None:
        record = Unmatched(delivery=delivery, reason=reason)
        if self._store.create(UNMATCHED + delivery.id, record.model_dump_json().encode()):
            log(
                "file_unmatched",
                logging.WARNING,
                load_id=delivery.id,
                source_file=delivery.name,
                reason=reason,
            )

    def forget_unmatched(self, delivery_id: str) -> None:
        self._store.delete(UNMATCHED + delivery_id)

    def unmatched(self, deadline: float = float("inf"), most: int | None = None) -> list[Unmatched]:
        return self._read_all(UNMATCHED, Unmatched, deadline, most)

    def unmatched_ids(self) -> set[str]:
        return self._ids(UNMATCHED)

    def _ids(self, folder: str) -> set[str]:
        return {key.removeprefix(folder) for key in self._store.keys(folder)}

    def _read_all(self, folder: str, kind: type[M], deadline: float, most: int | None) -> list[M]:
        keys = islice(self._store.keys(folder), most)
        return [found for found in in_parallel(lambda key: self._read(key, kind), keys, deadline) if found]

    def _read(self, key: str, kind: type[M]) -> M | None:
        data = self._store.get(key)
        try:
            return None if data is None else kind.model_validate_json(data)
        except ValidationError:
            log("sweep_fault", logging.ERROR, key=key, cause="damaged, or written by a later version")
            return None
