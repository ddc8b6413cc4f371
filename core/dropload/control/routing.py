"""Which feed takes an object, and the ticket that says so."""

from collections.abc import Mapping

from dropload.control.tickets import MAX_ATTEMPTS, Ticket, Tickets
from dropload.errors import LoadError
from dropload.feeds import Feed
from dropload.loads import Delivery, Load
from dropload.places import Place


def route(name: str, feeds: Mapping[str, Feed]) -> Feed | str:
    """The one feed that takes this name, or why there is none."""
    takers = [feed for feed in feeds.values() if feed.matches(name)]
    if len(takers) == 1:
        return takers[0]
    return (
        f"It matches the feeds {' and '.join(f.name for f in takers)}." if takers else "It matches no feed."
    )


def admit(place: Place, delivery: Delivery, feed: Feed) -> Ticket | None:
    try:
        ticket = Ticket(load=Load(delivery=place.store.pin(delivery), feed=feed.name))
    except LoadError as error:
        load = Load(delivery=delivery, feed=feed.name)
        ticket = Ticket(load=load, attempts=MAX_ATTEMPTS, fault=str(error), reason=error.reason)
    return Tickets(place.store).create(ticket)
