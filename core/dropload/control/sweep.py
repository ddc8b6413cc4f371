"""The sweep, which finishes open tickets. Every step may run twice, so two sweeps at once are harmless."""

import logging
import time
from collections import Counter
from dataclasses import dataclass

from dropload.control.dispatch import launch_ready
from dropload.control.jobless import record_jobless
from dropload.control.overdue import alert_overdue
from dropload.control.probe import PROBE_EVERY, is_trigger_silent
from dropload.control.reconcile import EVERY, reconcile
from dropload.control.renamed_feeds import pass_parts_on, passed_on
from dropload.control.routing import route_awaiting_feed, routing_catalog
from dropload.control.sets.gathering import alert_waiting, settle_sets
from dropload.control.states import TicketReport, TicketState, ticket_reports
from dropload.control.tickets import Ticket, Tickets
from dropload.control.waiting_references import retry_references
from dropload.limits import MIB
from dropload.loads import FORMAT_VERSION, Load
from dropload.logs import explain, log
from dropload.places import Place

PASS_SECONDS = 240  # A pass starts no work after this time. The function is allowed 540 seconds.
_UPGRADED_TO = "sweep/format"


@dataclass(frozen=True)
class Swept:
    # How many tickets are running, launched, closed, blocked or waiting. Empty if there are none.
    tally: Counter[str]
    answered: list[Load]
    closed: list[Load]  # The answered loads whose events have gone out, and whose tickets are closed.
    blocked: list[TicketReport]


def full_sweep(place: Place) -> Counter[str]:
    """Run the scheduled sweep: find missed files, advance open tickets, and alert on what is overdue.

    Return the tally of tickets, with the counts `found` and `overdue`.
    """
    start = time.monotonic()
    try:
        _upgrade_once(place)
        every = PROBE_EVERY if is_trigger_silent(place) else EVERY
        found = reconcile(place, start + PASS_SECONDS / 4, every=every)
    except Exception as error:  # Open tickets mustn't wait for a bucket that can't be listed.
        found = 0
        log("sweep_fault", logging.ERROR, cause=explain(error))
    tally = sweep_tickets(place, start + PASS_SECONDS).tally
    overdue = len(alert_overdue(place)) + alert_waiting(place, place.catalog())
    return tally + Counter(found=found, overdue=overdue)


def _upgrade_once(place: Place) -> None:
    """Count the loads of earlier releases, in the first sweep after a deploy with a new format version."""
    if place.store.get(_UPGRADED_TO) != (version := b"%d" % FORMAT_VERSION):
        place.upgrade()
        place.store.put(_UPGRADED_TO, version)


def sweep_tickets(place: Place, deadline: float | None = None) -> Swept:
    """Take each open ticket one step on: launch its job, record its outcome without one, or close it."""
    now = time.monotonic()
    deadline = now + PASS_SECONDS if deadline is None else deadline
    read_by = now + (deadline - now) / 3
    catalog, tickets = routing_catalog(place), Tickets(place.store)
    awaiting_feed = route_awaiting_feed(place, catalog, read_by)
    pass_parts_on(tickets, catalog)
    _, waiting_sets = settle_sets(place, catalog)
    retry_references(place, catalog)
    found = ticket_reports(
        place, (passed_on(tickets, t, catalog) for t in tickets.open.all(read_by)), catalog
    )

    def those(state: TicketState) -> list[Ticket]:
        return [report.ticket for report in found if report.state == state]

    recorded, needing_jobs = record_jobless(place, those(TicketState.JOBLESS), catalog, deadline)
    launched = launch_ready(
        place, those(TicketState.READY) + needing_jobs, those(TicketState.RUNNING), catalog, deadline
    )
    answered = [ticket.load for ticket in those(TicketState.ANSWERED)] + recorded
    closed = close_announced(place, answered, deadline)
    if closed:
        log("tickets_closed", load_ids=[load.id for load in closed[:1_000]])
    if sum(load.delivery.size for load in closed) > MIB:
        tickets.expire_work()
    blocked = [report for report in found if report.state == TicketState.BLOCKED]
    tally = Counter(
        running=len(those(TicketState.RUNNING)), launched=launched, closed=len(closed), blocked=len(blocked)
    )
    tally.update(waiting=len(found) - tally.total(), blocked=awaiting_feed)
    tally.update(waiting=len(waiting_sets))
    return Swept(+tally, answered, closed, blocked)


def close_announced(place: Place, loads: list[Load], deadline: float = float("inf")) -> list[Load]:
    """Announce the loads' outcomes, close their tickets, and return the loads that were closed.

    Each load must have an outcome. Its ticket stays open until the outcome's event has gone out.
    """
    if not loads:
        return []
    with place.warehouse.session() as session:
        feeds = {feed for feed in {load.feed for load in loads} if place.announcer.catch_up(session, feed)}
    return Tickets(place.store).close([load for load in loads if load.feed in feeds], deadline)
