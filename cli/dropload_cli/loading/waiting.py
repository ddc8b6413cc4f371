"""Sees loads through to their outcomes, by sweeping or by polling the ledger."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import typer

from dropload.control.feed_checks import require_usable
from dropload.control.repair import Request
from dropload.control.routing import routing_catalog
from dropload.control.sets.gathering import LOCAL_QUIET, settle_sets
from dropload.control.sweep import sweep_tickets
from dropload.control.tickets import Ticket, Tickets
from dropload.ledger.lookups import outcomes_of
from dropload.loads import Load, Outcome
from dropload.parallel import in_parallel
from dropload.places import Place
from dropload.settings import Local
from dropload.wording import count
from dropload_cli import terminal
from dropload_cli.loading.outcomes import show
from dropload_cli.terminal import say


def carry_out(place: Place, request: Request, wait: bool) -> None:
    """Print a replay's or an undo's notes, write a ticket for each of its loads, and sweep the tickets."""
    for note in request.notes:
        say(note)
    if request.loads:
        require_usable(place, routing_catalog(place), {load.feed for load in request.loads})
        list(in_parallel(Tickets(place.store).create, (Ticket(load=load) for load in request.loads)))
        finish(place, request.loads, wait)


def finish(place: Place, loads: Sequence[Load], wait: bool) -> None:
    """Sweep the loads' tickets. With `wait`, go on until they are done, and print the outcomes."""
    if not wait:
        sweep_tickets(place)
        say(f"Asked for {count(len(loads), 'load')}. `dropload status` follows them.")
        return
    blocked = sweep_until_done(place, loads)
    for load in (load for load in loads if load.id in blocked):
        terminal.note(f"{load.delivery.name} waits. {blocked[load.id]}")
    show(place, answers(place, [load for load in loads if load.id not in blocked]))
    if blocked:
        raise typer.Exit(2)


def ready_sets(place: Place) -> list[Load]:
    """Write a ticket for each set of parts that is ready, and return the loads. Print why other sets wait."""
    loads, waiting = settle_sets(place, catalog := routing_catalog(place))
    now = datetime.now(UTC)
    if soon := [one.due - now for one in waiting if not one.parts.lacks and one.due - now <= LOCAL_QUIET]:
        time.sleep(max(max(soon).total_seconds(), 0))
        more, waiting = settle_sets(place, catalog)
        loads += more
    for one in waiting:
        say(f"{one.parts.name} -> {one.feed.name}: waiting. {one.why_waiting}")
    return loads


def answers(place: Place, loads: Sequence[Load]) -> list[Outcome]:
    """Return the outcome of each load that has one."""
    found = outcomes_of(place.warehouse, (load.delivery for load in loads))
    return [answer for load in loads if (answer := load.outcome_among(found[load.delivery.id]))]


def sweep_until_done(place: Place, loads: Sequence[Load]) -> dict[str, str]:
    """Sweep until each load has an outcome or is blocked by a fault in its feed.

    Return the feed's error for each blocked load, by load id.
    """
    ids, pauses = {load.id for load in loads}, _pauses(place)
    with terminal.progress("Loading") as bar:
        while True:
            swept = sweep_tickets(place)
            blocked = {s.ticket.load.id: str(s.blocker) for s in swept.blocked if s.ticket.load.id in ids}
            done = {load.id for load in swept.answered} | blocked.keys()
            if not (left := ids & Tickets(place.store).open.ids() - done):
                return blocked
            bar.update(len(ids) - len(left), len(ids), "Loading")
            time.sleep(next(pauses))


def await_outcomes(place: Place, loads: Sequence[Load]) -> list[Outcome]:
    """Poll the ledger until every load has an outcome, and return the outcomes.

    Nothing is launched here, since the deployed function does that.
    """
    pauses = _pauses(place)
    with terminal.progress("Loading") as bar:
        while len(found := answers(place, loads)) < len(loads):
            bar.update(len(found), len(loads), "Loading")
            time.sleep(next(pauses))
    return found


def _pauses(place: Place) -> Iterator[float]:
    pause, longest = 0.2, 0.5 if isinstance(place.settings, Local) else 15
    while True:
        yield pause
        pause = min(pause * 1.3, longest)
