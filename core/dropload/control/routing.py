"""Finds the feeds that take an object, and writes the object's tickets."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from dropload.control.tickets import MAX_ATTEMPTS, PartNote, Ticket, Tickets, Unrouted
from dropload.errors import LoadError
from dropload.feeds import Feed, names
from dropload.feeds.folder import Catalog
from dropload.feeds.part_names import folder_of, is_commit_record
from dropload.loads import Delivery, Load, Outcome, StoredObject
from dropload.logs import log
from dropload.places import Place
from dropload.settings import Local

_MATCHES = "sweep/matches"


@dataclass(frozen=True)
class NoFeed:
    reason: str
    broken: str | None = None  # A broken feed that may take the object once the feed is mended.
    is_ignored: bool = False  # The object holds no rows, so it isn't reported as unmatched.


def route(name: str, catalog: Catalog) -> list[Feed] | NoFeed:
    """Return the feeds that take an object with this name, or the reason why none does."""
    if closed := [feed for feed in catalog.feeds.values() if _may_close_a_set(name, feed)]:
        return closed
    takers = [feed for feed in catalog.feeds.values() if feed.matches(name)]
    if names.is_helper(name) or any(feed.parts and not feed.parts.is_data(name) for feed in takers):
        return NoFeed("It is no data.", is_ignored=True)
    # A broken feed's `match` may be the very thing that is being edited, so a name that fits no working feed
    # waits too.
    if awaited := broken_feeds_matching(name, catalog) or ([] if takers else list(catalog.broken)):
        return NoFeed(f"It waits for a feed that is broken. {catalog.broken[awaited[0]].error}", awaited[0])
    shares = {feed.share for feed in takers if feed.share}
    if len(takers) > 1 and len(shares) < len(takers):  # Each feed must read a part of its own.
        both = " and ".join(feed.name for feed in takers)
        return NoFeed(
            f"It matches the feeds {both}. To share it, each needs its own sheet, members or records."
        )
    return takers or NoFeed("It matches no feed.")


def _may_close_a_set(name: str, feed: Feed) -> bool:
    """Say whether a name may be a marker, manifest or commit record of one of the feed's sets.

    Such a name needn't fit the feed's `match`. It is enough that `match` may reach into its folder.
    """
    is_signal = feed.parts is not None and (feed.parts.is_signal(name) or is_commit_record(name))
    return is_signal and any(names.may_reach(glob, folder_of(name)) for glob in feed.match)


def broken_feeds_matching(name: str, catalog: Catalog) -> list[str]:
    """Return the broken feeds whose `match`, as far as it is known, fits an object's name."""
    return [
        feed
        for feed, broken in catalog.broken.items()
        if any(names.matches(glob, name) for glob in broken.match)
    ]


def routing_catalog(place: Place) -> Catalog:
    """Return today's feeds, with each broken feed also claiming what it matched when it last worked.

    That matters only on one machine, where feeds are edited in place. `make deploy` ships no broken feed.
    """
    catalog = place.catalog()
    if not isinstance(place.settings, Local):
        return catalog
    known: dict[str, list[str]] = {}
    with suppress(ValueError):
        known = json.loads(place.store.get(_MATCHES) or "{}")
    now = {name: known.get(name, []) for name in catalog.broken}
    now |= {name: list(feed.match) for name, feed in catalog.feeds.items()}
    if now != known:
        place.store.put(_MATCHES, json.dumps(now).encode())
    broken = {name: replace(feed, match=(*feed.match, *now[name])) for name, feed in catalog.broken.items()}
    return Catalog(catalog.feeds, broken)


def take_in(
    place: Place, stored: StoredObject, destination: list[Feed] | NoFeed, is_late: bool = False
) -> list[Ticket]:
    """Write a ticket for each feed that takes the object, or note that none does. Return the tickets.

    A load that is closed already gets no ticket, and a part of a set gets only a note. `is_late` means that
    the object was found without an event, so its set's quiet time counts from the object's creation.
    """
    if isinstance(destination, NoFeed):
        _note_unrouted(place, stored, destination)
        return []
    tickets, opened = Tickets(place.store), []
    noted = stored.created if is_late else datetime.now(UTC)
    for feed in (feed for feed in destination if feed.parts):
        note = PartNote(stored=stored, feed=feed.name, noted=noted)
        tickets.parts.create(note.id, note)
    for feed in destination:
        if not feed.parts and not tickets.is_closed(load_for(Delivery.of(stored), feed).id):
            opened.append(open_ticket(place, stored, feed))
    return [ticket for ticket in opened if ticket]


def _note_unrouted(place: Place, stored: StoredObject, destination: NoFeed) -> None:
    """Note that an object waits for a broken feed, or that no feed matches it."""
    tickets = Tickets(place.store)
    if destination.broken:
        with suppress(LoadError):  # If the object is gone, its load will report that.
            stored = place.store.pin(stored)
        if tickets.awaiting_feed.create(stored.id, Unrouted(delivery=stored, reason=destination.reason)):
            advice = f"{stored.name}: {destination.reason}"
            log("event_fault", logging.ERROR, source_file=stored.name, advice=advice)
    elif not destination.is_ignored:
        tickets.record_unmatched(stored, destination.reason)


def load_for(delivery: Delivery, feed: Feed) -> Load:
    return Load(delivery=delivery, feed=feed.name, shared=feed.share is not None)


def load_after(latest: Outcome, feed: Feed, **keys: object) -> Load:
    """Return the request that follows a file's latest outcome: a replay, unless `keys` make it another."""
    return load_for(latest.delivery, feed).model_copy(update={"after": latest.seq, **keys})


def open_ticket(place: Place, stored: StoredObject, feed: Feed) -> Ticket | None:
    """Pin an object and store its ticket.

    If it can't be pinned, the ticket has no attempts left, so that the sweep records the failure.
    """
    try:
        ticket = Ticket(load=load_for(Delivery.of(place.store.pin(stored)), feed))
    except LoadError as error:
        load = load_for(Delivery.of(stored), feed)
        ticket = Ticket(load=load, attempts=MAX_ATTEMPTS, fault=str(error), reason=error.reason)
    return Tickets(place.store).create(ticket)


def route_awaiting_feed(place: Place, catalog: Catalog, deadline: float) -> int:
    """Route the objects that waited for a broken feed, and return how many must still wait."""
    notes, waiting = Tickets(place.store).awaiting_feed, 0
    for record in notes.all(deadline):
        destination = route(record.delivery.name, catalog)
        if isinstance(destination, NoFeed) and destination.broken:
            waiting += 1
        else:
            take_in(place, record.delivery, destination)
            notes.delete(record.delivery.id)
    return waiting
