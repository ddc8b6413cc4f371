from dropload.control.overdue import alert_overdue
from dropload.control.reconcile import reconcile
from dropload.control.routing import route_awaiting_feed, routing_catalog
from dropload.control.sets.gathering import alert_waiting
from dropload.control.states import TicketState, ticket_reports
from dropload.control.sweep import sweep_tickets
from dropload.control.tickets import Tickets
from dropload.control.waiting_references import retry_references
from dropload.ledger.recount import recount
from dropload.places import Place
from dropload.wording import count
from dropload_cli import terminal
from dropload_cli.loading import waiting
from dropload_cli.options import Wait
from dropload_cli.terminal import say


def sweep(place: Place, wait: Wait = True) -> None:
    """Finish open work: launch what waits or died, and find files whose event never came."""
    place.upgrade()
    if found := reconcile(place, float("inf"), force=True):
        say(f"Found {count(found, 'file')} whose event never came.")
    alert_overdue(place)
    catalog, tickets = routing_catalog(place), Tickets(place.store)
    if held := route_awaiting_feed(place, catalog, float("inf")):
        terminal.note(f"A broken feed keeps {count(held, 'file')} waiting. `dropload status` says why.")
    with place.warehouse.session(write=True) as session:
        for feed in catalog.feeds:
            place.announcer.catch_up(session, feed)  # A job that was launched by hand has no ticket.
            recount(session, feed)  # Someone may have deleted rows by hand.
    waiting.ready_sets(place)
    alert_waiting(place, catalog)
    retry_references(place, catalog)
    open_work = ticket_reports(place, tickets.open.all(), catalog)
    if unfinished := [one.ticket.load for one in open_work if one.state != TicketState.ANSWERED]:
        waiting.finish(place, unfinished, wait)
    else:
        sweep_tickets(place)
        say("Nothing else is waiting." if held or tickets.parts.ids() else "Nothing is waiting.")
