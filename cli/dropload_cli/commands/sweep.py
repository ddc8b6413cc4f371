from dropload.control.overdue import alert_overdue
from dropload.control.reconcile import reconcile
from dropload.control.sweep import sweep_tickets
from dropload.control.tickets import Tickets
from dropload_cli import outcomes
from dropload_cli.options import Wait
from dropload_cli.terminal import count, say
from dropload_cli.where import open_place


def sweep(wait: Wait = True) -> None:
    """Finish open work: launch what waits or died, and find files whose event never came."""
    place = open_place()
    if found := reconcile(place, float("inf"), force=True):
        say(f"Found {count(found, 'file')} whose event never came.")
    alert_overdue(place)
    loads = [ticket.load for ticket in Tickets(place.store).open()]
    finished = {outcome.load_id for outcome in outcomes.answers(place, loads)}
    sweep_tickets(place)
    if unfinished := [load for load in loads if load.id not in finished]:
        outcomes.finish(place, unfinished, wait)
    else:
        say("Nothing is waiting.")
