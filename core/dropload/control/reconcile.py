"""Compares the bucket with the ledger, to find objects whose event never came."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Literal

from pydantic import ValidationError

from dropload.control.routing import NoFeed, route, routing_catalog, take_in
from dropload.control.tickets import Tickets, Unrouted
from dropload.errors import TransientError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.feeds.names import is_temporary
from dropload.ledger.lookups import loaded_parts, outcomes_of
from dropload.loads import Frozen, StoredObject
from dropload.logs import log
from dropload.parallel import in_parallel
from dropload.places import Place

EVERY = timedelta(days=1)
PAGE = 1_000
_KEY = "sweep/reconcile"


class _Progress(Frozen):
    """How far a comparison has got. A large bucket takes several passes of the sweep."""

    version: Literal[1] = 1
    began: datetime
    # The name at which the next pass starts, or None once the comparison is finished.
    resume_at: str | None = ""


def reconcile(place: Place, deadline: float, *, force: bool = False, every: timedelta = EVERY) -> int:
    """Write tickets for the objects whose event never came, and return how many objects got one.

    A comparison begins at most once in `every`, unless `force` is set. One that isn't finished by the
    deadline goes on in the next call.
    """
    progress, now = _stored_progress(place), datetime.now(UTC)
    if force or progress is None or (progress.resume_at is None and now - progress.began > every):
        progress = _Progress(began=now)
    if progress.resume_at is None:
        return 0
    found, resume_at = _compare_from(place, progress.resume_at, deadline)
    place.store.put(_KEY, _Progress(began=progress.began, resume_at=resume_at).model_dump_json().encode())
    if resume_at is None:
        place.upgrade()  # A job of an earlier release may have committed since the last deploy.
        _forget_deleted(place, deadline)
        Tickets(place.store).expire_work()
    return found


def _stored_progress(place: Place) -> _Progress | None:
    with suppress(ValidationError):  # A damaged record of progress only makes the comparison start over.
        return _Progress.model_validate_json(place.store.get(_KEY) or "")
    return None


def _compare_from(place: Place, start: str, deadline: float) -> tuple[int, str | None]:
    """Take in the missed objects from this name on. Return how many got a ticket, and where to resume."""
    catalog = routing_catalog(place)
    feeds_created = {name: place.feed_created_at(name) for name in catalog.feeds}

    def take(missed: tuple[StoredObject, set[str]]) -> bool:
        stored, done = missed
        destination = _late_destination(stored, done, catalog, feeds_created)
        try:
            return bool(take_in(place, stored, destination, is_late=True))
        except TransientError as error:  # The next comparison finds this object again.
            log("sweep_fault", logging.ERROR, load_id=stored.id, cause=str(error))
            return False

    listing, known, found = place.store.objects(start=start, old=True), _known_ids(place), 0
    while page := list(islice(listing, PAGE)):
        missed = unloaded(place, (stored for stored in page if stored.id not in known))
        found += sum(in_parallel(take, missed.items()))
        if time.monotonic() > deadline and page[-1].name > start:
            return found, page[-1].name
    return found, None


def _late_destination(
    stored: StoredObject, done: set[str], catalog: Catalog, feeds_created: Mapping[str, datetime]
) -> list[Feed] | NoFeed:
    """Route a missed object, leaving out the feeds that are `done` with it or are younger than it."""
    takers = route(stored.name, catalog)
    if isinstance(takers, NoFeed):
        return takers
    owed = [feed for feed in takers if feed.name not in done]
    old_enough = [feed for feed in owed if stored.created >= feeds_created[feed.name]]
    if owed and not old_enough:
        return NoFeed(f"It is older than its feed, {owed[0].name}: backfill it.")
    log("file_found", load_id=stored.id, source_file=stored.name)
    return old_enough


def _known_ids(place: Place) -> set[str]:
    tickets = Tickets(place.store)
    return tickets.waiting_ids() | tickets.unmatched.ids()


def unknown(place: Place, objects: Iterable[StoredObject]) -> list[StoredObject]:
    """Return the objects that still need a load, and have no ticket or note yet. Skip temporary files."""
    known = _known_ids(place)
    return list(unloaded(place, (stored for stored in objects if stored.id not in known)))


def unloaded(place: Place, objects: Iterable[StoredObject]) -> dict[StoredObject, set[str]]:
    """Return the objects that have no outcome, or that lack one in a feed that shares them.

    Each object maps to the feeds in which it does have an outcome. Temporary files are left out, and so are
    objects that hold no data.
    """
    files = [stored for stored in objects if not is_temporary(stored.name)]
    outcomes, catalog = outcomes_of(place.warehouse, files), place.catalog()
    done = {id: {outcome.feed for outcome in own} for id, own in outcomes.items()}
    for feed in (feed for feed in catalog.feeds.values() if feed.parts and files):
        for id in loaded_parts(place.warehouse, files, feed.name):
            done[id].add(feed.name)
    return {stored: done[stored.id] for stored in files if _needs_more(stored, done[stored.id], catalog)}


def _needs_more(stored: StoredObject, done: set[str], catalog: Catalog) -> bool:
    takers = route(stored.name, catalog)
    if isinstance(takers, NoFeed):
        return not done and not takers.is_ignored
    return not done or (len(takers) > 1 and any(feed.share and feed.name not in done for feed in takers))


def _forget_deleted(place: Place, deadline: float) -> None:
    unmatched = Tickets(place.store).unmatched

    def forget_if_gone(record: Unrouted) -> None:
        if not place.store.exists(record.delivery):
            unmatched.delete(record.delivery.id)

    list(in_parallel(forget_if_gone, unmatched.all(deadline), deadline))


def never_loaded(place: Place, prefix: str, only: str | None) -> list[tuple[StoredObject, Feed]]:
    """Return what a backfill loads: each object with each feed that takes it but has no outcome for it.

    Replaced generations that the bucket still keeps are included.
    """
    catalog = routing_catalog(place)
    wanted = {catalog.pick(only).name} if only else set(catalog.feeds)
    found: list[tuple[StoredObject, Feed]] = []
    for stored, done in unloaded(place, place.store.objects(prefix, old=True)).items():
        takers = route(stored.name, catalog)
        if not isinstance(takers, NoFeed):
            found += ((stored, feed) for feed in takers if feed.name in wanted - done)
    return found
