"""Compares the bucket with `_loads`, to find objects whose event never came."""

import logging
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from typing import Literal

from dropload.commit.history import outcomes_of
from dropload.control.routing import admit, route
from dropload.control.tickets import Tickets, Unmatched, in_parallel
from dropload.errors import TransientError
from dropload.feeds.names import is_temporary
from dropload.loads import Delivery, Frozen
from dropload.logs import log
from dropload.places import Place

EVERY = timedelta(days=1)
PAGE = 1_000
_KEY = "sweep/reconcile"


class _Progress(Frozen):
    """A large bucket takes several passes."""

    version: Literal[1] = 1
    began: datetime
    resume_at: str | None = ""  # None once it is finished.


def reconcile(place: Place, deadline: float, *, force: bool = False) -> int:
    """Once a day, write tickets for what was missed. Returns how many."""
    stored = place.store.get(_KEY)
    progress = _Progress.model_validate_json(stored) if stored else None
    now = datetime.now(UTC)
    if force or progress is None or (progress.resume_at is None and now - progress.began > EVERY):
        progress = _Progress(began=now)
    if progress.resume_at is None:
        return 0

    feeds, created_at = place.feeds(), cache(place.feed_created_at)
    for name in feeds:
        created_at(name)
    known = Tickets(place.store).open_ids() | Tickets(place.store).unmatched_ids()

    def take(delivery: Delivery) -> bool:
        feed = route(delivery.name, feeds)
        if isinstance(feed, str):
            Tickets(place.store).record_unmatched(delivery, feed)
        elif delivery.created < created_at(feed.name):
            Tickets(place.store).record_unmatched(
                delivery, f"It is older than its feed, {feed.name}: backfill it."
            )
        else:
            log("file_found", load_id=delivery.id, source_file=delivery.name)
            try:
                return admit(place, delivery, feed) is not None
            except TransientError as error:  # The next comparison meets it again.
                log("sweep_fault", logging.ERROR, load_id=delivery.id, cause=str(error))
        return False

    listing = place.store.deliveries(start=progress.resume_at, old=True)
    found, resume_at = 0, None
    while page := list(islice(listing, PAGE)):
        found += sum(in_parallel(take, unloaded(place, (d for d in page if d.id not in known))))
        if time.monotonic() > deadline and page[-1].name > progress.resume_at:
            resume_at = page[-1].name
            break
    place.store.put(_KEY, _Progress(began=progress.began, resume_at=resume_at).model_dump_json().encode())
    if resume_at is None:
        _forget_deleted(place, deadline)
        Tickets(place.store).expire_work()
    return found


def unloaded(place: Place, deliveries: Iterable[Delivery]) -> list[Delivery]:
    """The real files among these that have no outcome of any kind."""
    files = [delivery for delivery in deliveries if not is_temporary(delivery.name)]
    outcomes = outcomes_of(place.warehouse, files)
    return [delivery for delivery in files if not outcomes[delivery.id]]


def _forget_deleted(place: Place, deadline: float) -> None:
    def forget_if_gone(record: Unmatched) -> None:
        if not place.store.exists(record.delivery):
            Tickets(place.store).forget_unmatched(record.delivery.id)

    list(in_parallel(forget_if_gone, Tickets(place.store).unmatched(deadline), deadline))
