import signal
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from dropload.control.background import sweep_in_background
from dropload.control.feed_checks import prepare_tables
from dropload.control.reconcile import unknown
from dropload.control.routing import routing_catalog
from dropload.control.sweep import Swept
from dropload.control.tickets import Tickets
from dropload.loads import StoredObject
from dropload.places import Place
from dropload_cli import terminal
from dropload_cli.loading import outcomes, waiting


def dev(
    place: Place, port: Annotated[int, typer.Option(min=0, max=65535, help="The function's port.")] = 8080
) -> None:
    """Serve the function and watch the landing folder, until stopped."""
    from dropload_cli.loading.serving import serve_function

    landing, catalog = place.local.landing, routing_catalog(place)
    for error in prepare_tables(place, catalog, {*catalog.feeds, *catalog.broken}).values():
        terminal.note(f"This feed's files will wait until it is mended. {error}")
    for feed in catalog.feeds:
        place.feed_created_at(feed)
    landing.mkdir(parents=True, exist_ok=True)
    place.keep_warm()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_function(place, port) as address:
        terminal.note(f"The function is at {address}. Drop files in {landing}. Ctrl-C stops.")
        sweep_in_background(place, partial(_narrate, place, set()))
        place.watcher(partial(_announce, place, address), partial(unknown, place)).watch()
    terminal.note("Stopped. Running jobs finish by themselves, and the rest waits for the next start.")


def _announce(place: Place, address: str, stored: StoredObject) -> None:
    from dropload_cli.loading.serving import post_event

    terminal.note(f"{stored.name} arrived.")
    post_event(address, stored)
    if unmatched := Tickets(place.store).unmatched.get(stored.id):
        terminal.say(f"{stored.name}: unmatched. {unmatched.reason}")


def _narrate(place: Place, told: set[str], swept: Swept) -> None:
    for outcome in waiting.answers(place, swept.closed):
        outcomes.describe(place, outcome)
    for blocked in (one for one in swept.blocked if one.ticket.load.id not in told):
        told.add(blocked.ticket.load.id)
        terminal.note(f"{blocked.ticket.load.delivery.name} waits for its feed. {blocked.blocker}")
