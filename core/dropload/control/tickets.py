"""Tickets and other notes in the work bucket.

A ticket says that a load isn't finished: it has no final outcome, or that outcome isn't announced yet.
Tickets save money and drive recovery. A stale or lost ticket can cost an extra job, but never a row: loading
exactly once rests on the commit alone.
"""

import logging
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Generic, Literal, Self, TypeVar

from pydantic import ValidationError

from dropload.codes import Reason
from dropload.loads import Frozen, Load, StoredObject, interruption_key, staging_folder
from dropload.logs import log
from dropload.parallel import in_parallel
from dropload.seams import Job, Store

Note = TypeVar("Note", bound=Frozen)

MAX_ATTEMPTS = 3
_CLOSED = "tickets/closed/"


class Ticket(Frozen):
    version: Literal[1] = 1
    load: Load
    attempts: int = 0
    job: Job | None = None  # The job of the latest attempt.
    tried_at: datetime | None = None  # When that attempt began.
    fault: str | None = None  # Why that attempt got no job.
    reason: Reason = Reason.GAVE_UP  # The reason to record in the ledger if the load ends as failed.
    # Set by `needing_a_job`. Stored tickets have this name, though not every such load restores a file.
    restores: bool = False

    @property
    def needs_job(self) -> bool:
        delivery = self.load.delivery
        has_bytes = not self.load.undo and (delivery.size > 0 or bool(delivery.parts))
        return (has_bytes or self.restores) and self.attempts < MAX_ATTEMPTS

    def needing_a_job(self) -> Self:
        """Mark an undo that must read earlier files, or an empty file with checks, as needing a job."""
        return self.model_copy(update={"restores": True})


class Unrouted(Frozen):
    """An object that no feed has taken."""

    version: Literal[1] = 1
    delivery: StoredObject
    reason: str


class PartNote(Frozen):
    """A note that an object has arrived for a feed with `parts`."""

    version: Literal[1] = 1
    stored: StoredObject
    feed: str
    noted: datetime
    # The object came from `dropload run`, so no listing of the landing folder shows it.
    by_hand: bool = False

    @property
    def id(self) -> str:
        return f"{self.stored.id}-{self.feed}"


class NoteFolder(Generic[Note]):
    """One folder of the work bucket, with a JSON file for each id."""

    def __init__(self, store: Store, folder: str, kind: type[Note]) -> None:
        self._store, self._folder, self._kind = store, folder, kind

    def create(self, id: str, note: Note) -> bool:
        return self._store.create(self._folder + id, note.model_dump_json().encode())

    def put(self, id: str, note: Note) -> None:
        self._store.put(self._folder + id, note.model_dump_json().encode())

    def delete(self, id: str) -> None:
        self._store.delete(self._folder + id)

    def ids(self) -> set[str]:
        return {key.removeprefix(self._folder) for key in self._store.keys(self._folder)}

    def all(self, deadline: float = float("inf"), most: int | None = None) -> list[Note]:
        ids = (key.removeprefix(self._folder) for key in islice(self._store.keys(self._folder), most))
        return [note for note in in_parallel(self.get, ids, deadline) if note]

    def get(self, id: str) -> Note | None:
        data = self._store.get(self._folder + id)
        try:
            return None if data is None else self._kind.model_validate_json(data)
        except ValidationError:
            log(
                "sweep_fault",
                logging.ERROR,
                key=self._folder + id,
                cause="damaged, or written by a later version",
            )
            return None


class Tickets:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.open = NoteFolder(store, "tickets/open/", Ticket)
        # These two are by the object's id. The first has objects that a broken feed may take.
        self.awaiting_feed = NoteFolder(store, "tickets/held/", Unrouted)
        self.unmatched = NoteFolder(store, "unmatched/", Unrouted)
        self.parts = NoteFolder(store, "tickets/parts/", PartNote)

    def is_closed(self, load_id: str) -> bool:
        return self._store.get(_CLOSED + load_id) is not None

    def create(self, ticket: Ticket) -> Ticket | None:
        """Store a ticket unless its load has an open one, and return the ticket that is stored.

        Return None if the load's earlier ticket was closed just now.
        """
        return ticket if self.open.create(ticket.load.id, ticket) else self.open.get(ticket.load.id)

    def update(self, ticket: Ticket) -> None:
        self.open.put(ticket.load.id, ticket)

    def close(self, loads: Sequence[Load], deadline: float = float("inf")) -> list[Load]:
        """Close the loads' tickets and clear their staged files. Return the loads closed by the deadline."""
        return list(in_parallel(self._close, loads, deadline))

    def _close(self, load: Load) -> Load:
        self._store.clear(staging_folder(load.id))
        self.unmatched.delete(load.delivery.id)
        self._store.create(_CLOSED + load.id, b"")  # Stops a late event, which may come for 24 hours.
        self.open.delete(load.id)
        return load

    def reported_cause(self, load: Load) -> str | None:
        """Return why a job couldn't finish this load, if the job lived to say so."""
        cause = self._store.get(interruption_key(load.id))
        return cause.decode() if cause else None

    def record_unmatched(self, stored: StoredObject, reason: str) -> None:
        if self.unmatched.create(stored.id, Unrouted(delivery=stored, reason=reason)):
            log("file_unmatched", logging.WARNING, load_id=stored.id, source_file=stored.name, reason=reason)

    def waiting_ids(self) -> set[str]:
        """Return the ids of the objects and deliveries that are still to be loaded."""
        # Each note's key begins with its object's id, which spares reading them all.
        keys = self.open.ids() | self.parts.ids() | self.awaiting_feed.ids()
        return {key.partition("-")[0] for key in keys}

    def expire_work(self) -> None:
        """Clear out old work files and copies, sparing those that are still needed."""
        parts = {part.id for ticket in self.open.all() for part in ticket.load.delivery.parts}
        self._store.expire(self.waiting_ids() | parts)
