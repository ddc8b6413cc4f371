"""Sees loads through to their outcomes, and prints those."""

import time
from collections import Counter
from collections.abc import Sequence

import typer

from dropload.commit.committer import Findings
from dropload.commit.history import outcomes, outcomes_of
from dropload.control.sweep import sweep_tickets
from dropload.control.tickets import Ticket, Tickets, in_parallel
from dropload.errors import UsageError
from dropload.feeds import pick_feed
from dropload.loads import FAULTY, Load, Outcome
from dropload.places import Place
from dropload.seams import Row
from dropload.settings import Local
from dropload_cli import terminal
from dropload_cli.terminal import count, say

_IN_FULL = 20
_FIRST_REJECTS = """SELECT * FROM `_rejects`
    WHERE feed = @feed AND load_id = @load_id AND recorded_at = @recorded_at ORDER BY line LIMIT 3"""


def history_of(place: Place, load_id: str) -> list[Outcome]:
    """Every outcome of this load's delivery, in its feed, oldest first."""
    with place.warehouse.session() as session:
        rows = outcomes(session, "delivery_id = @id ORDER BY seq", id=load_id.partition("-")[0])
    feeds = [row.feed for row in rows if row.load_id == load_id]
    if not feeds:
        raise UsageError(f"No load has the id {load_id!r}. `dropload status` shows the ids.")
    return [row for row in rows if row.feed == feeds[-1]]


def prepare_tables(place: Place, feeds: set[str]) -> None:
    """Meet a feed that doesn't fit its table now, before any work is done."""
    with place.warehouse.session(write=True) as session:
        for name in sorted(feeds):
            session.prepare(pick_feed(place.feeds(), name))


def request(place: Place, loads: Sequence[Load], wait: bool) -> None:
    """Write tickets, and have the sweep carry them out."""
    prepare_tables(place, {load.feed for load in loads})
    list(in_parallel(Tickets(place.store).create, (Ticket(load=load) for load in loads)))
    finish(place, loads, wait)


def finish(place: Place, loads: Sequence[Load], wait: bool) -> None:
    if wait:
        show(place, await_outcomes(place, loads))
    else:
        sweep_tickets(place)
        say(f"Asked for {count(len(loads), 'load')}. `dropload status` follows them.")


def answers(place: Place, loads: Sequence[Load]) -> list[Outcome]:
    found = outcomes_of(place.warehouse, (load.delivery for load in loads))
    return [answer for load in loads if (answer := load.answer(found[load.delivery.id]))]


def await_outcomes(place: Place, loads: Sequence[Load], *, sweeping: bool = True) -> list[Outcome]:
    """When sweeping, go on until the tickets are closed too."""
    ids = {load.id for load in loads}
    pause, longest = 0.2, 0.5 if isinstance(place.settings, Local) else 15
    with terminal.progress("Loading") as bar:
        while True:
            if sweeping:
                sweep_tickets(place)
            found = answers(place, loads)
            if len(found) == len(loads) and not (sweeping and ids & Tickets(place.store).open_ids()):
                return found
            bar.update(len(found), len(loads), "Loading")
            time.sleep(pause)
            pause = min(pause * 1.3, longest)


def show(place: Place, results: Sequence[Outcome]) -> None:
    """Print the outcomes, and exit 1 if a file was refused or failed."""
    faulty = [outcome for outcome in results if outcome.status in FAULTY]
    for outcome in results if len(results) <= _IN_FULL else faulty[:_IN_FULL]:
        describe(place, outcome)
    if len(results) > _IN_FULL:
        statuses = ", ".join(
            f"{n:,} {status}" for status, n in Counter(o.status for o in results).most_common()
        )
        rows = count(sum(outcome.rows_loaded for outcome in results), "row")
        say(f"{count(len(results), 'file')}: {statuses}. {rows} loaded.")
    if faulty:
        raise typer.Exit(1)


def describe(place: Place, outcome: Outcome) -> None:
    say(f"{outcome.source_file} -> {outcome.feed}: {headline(outcome)} (load {outcome.load_id})")
    if outcome.message:
        say(f"  {outcome.message}")
    if outcome.rows_rejected and outcome.status == "loaded":
        with place.warehouse.session() as session:
            for reject in session.select(_FIRST_REJECTS, outcome.model_dump()):
                say(f"  {place_of(reject)}: {reject['message']}")
    if outcome.rows_rejected > 3:
        say(f"  See them all: dropload rejects {outcome.load_id}")


def headline(result: Outcome | Findings) -> str:
    if result.status != "loaded":
        return result.status
    skipped = f", skipped {result.rows_skipped:,}" if result.rows_skipped else ""
    return f"loaded {count(result.rows_loaded, 'row')}, rejected {result.rows_rejected:,}{skipped}"


def place_of(reject: Row) -> str:
    return f"line {reject['line']}" + (f", column {reject['column_name']}" if reject["column_name"] else "")
