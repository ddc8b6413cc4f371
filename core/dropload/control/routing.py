"""Which feed takes an object, and the ticket that says so."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from dropload.control.tickets import MAX_ATTEMPTS, Ticket, Tickets, Unrouted
from dropload.errors import LoadError
from dropload.feeds import Feed, names
from dropload.feeds.folder import Catalog
from dropload.loads import Delivery, Load, StoredObject
from dropload.logs import log
from dropload.places import Place
from dropload.settings import Local

_MATCHES = "sweep/matches"


@dataclass(frozen=True)
class NoFeed:
    reason: str
    broken: str | None = None  # A broken feed that may take it, once that is mended.


def route(name: str, catalog: Catalog) -> list[Feed] | NoFeed:
    """The feeds that take this name."""
    takers = [feed for feed in catalog.feeds.values() if feed.matches(name)]
    # Its `match` may be the very thing that is being edited, so a name that fits no other feed waits too.
    claimants = [broken for broken, feed in catalog.broken.items() if _fits(name, feed.match)]
    for broken in claimants or (() if takers else catalog.broken):
        return NoFeed(f"It waits for a feed that is broken. {catalog.broken[broken].error}", broken)
    if len(takers) > 1:
        return NoFeed(f"It matches the feeds {' and '.join(feed.name for feed in takers)}.")
    return takers or NoFeed("It matches no feed.")


def _fits(name: str, globs: tuple[str, ...]) -> bool:
    return any(names.matches(glob, name) for glob in globs)


def routing_catalog(place: Place) -> Catalog:
    """Today's feeds. A broken one also claims what it matched when it last worked.

    Only on one machine are feeds edited in place: `make deploy` ships none that is broken.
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


def take_in(place: Place, stored: StoredObject, destination: list[Feed] | NoFeed) -> list[Ticket]:
    """Write a ticket for each feed that takes the object, or note that none does. Returns the open ones."""
    tickets = Tickets(place.store)
    if not isinstance(destination, NoFeed):
        fresh = (
            feed for feed in destination if not tickets.is_closed(load_for(Delivery.of(stored), feed).id)
        )
        return [ticket for feed in fresh if (ticket := admit(place, stored, feed))]
    if destination.broken:
        with suppress(LoadError):  # If it is gone, its load will say so.
            stored = place.store.pin(stored)
        if tickets.held.create(stored.id, Unrouted(delivery=stored, reason=destination.reason)):
            log(
                "event_fault",
                logging.ERROR,
                source_file=stored.name,
                advice=f"{stored.name}: {destination.reason}",
            )
    else:
        tickets.record_unmatched(stored, destination.reason)
    return []


def load_for(delivery: Delivery, feed: Feed) -> Load:
    return Load(delivery=delivery, feed=feed.name)


def admit(place: Place, stored: StoredObject, feed: Feed) -> Ticket | None:
    try:
        ticket = Ticket(load=load_for(Delivery.of(place.store.pin(stored)), feed))
    except LoadError as error:
        load = load_for(Delivery.of(stored), feed)
        ticket = Ticket(load=load, attempts=MAX_ATTEMPTS, fault=str(error), reason=error.reason)
    return Tickets(place.store).create(ticket)


def route_held(place: Place, catalog: Catalog, deadline: float) -> int:
    """Take in the objects that need wait no longer. Returns how many still must."""
    held, waiting = Tickets(place.store).held, 0
    for record in held.all(deadline):
        destination = route(record.delivery.name, catalog)
        if isinstance(destination, NoFeed) and destination.broken:
            waiting += 1
        else:
            take_in(place, record.delivery, destination)
            held.delete(record.delivery.id)
    return waiting
