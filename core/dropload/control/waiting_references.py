"""Tries a file again that is held for a `references` check, once the other feed has loaded."""

from dropload.control.routing import load_after
from dropload.control.tickets import Ticket, Tickets
from dropload.feeds.folder import Catalog
from dropload.ledger.lookups import held_for_checks, last_load_seq
from dropload.loads import Load
from dropload.places import Place


def retry_references(place: Place, catalog: Catalog) -> list[Load]:
    """Write a ticket to replay each such file, and return the loads."""
    feeds = [
        name
        for name, feed in catalog.feeds.items()
        if any(check.references and check.consequence == "hold" for check in feed.checks)
    ]
    if not feeds:
        return []
    with place.warehouse.session() as session:
        awaited = {held: held.detail("awaits") or {} for held in held_for_checks(session, feeds)}
        last = {other: last_load_seq(session, other) for other in set().union(*awaited.values())}
    loads = [
        load_after(held, catalog.feeds[held.feed])
        for held, awaits in awaited.items()
        if any(last[other] > seq for other, seq in awaits.items())
    ]
    for load in loads:
        Tickets(place.store).create(Ticket(load=load))
    return loads
