import signal
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import typer

from dropload.commit.history import outcomes as outcomes_where
from dropload.control.sweep import sweep_in_background
from dropload.local.landing import Landing
from dropload.local.watcher import Watcher
from dropload.places import Place
from dropload_cli import outcomes, terminal
from dropload_cli.where import local_home, open_place


def dev(port: Annotated[int, typer.Option(min=0, max=65535, help="The function's port.")] = 8080) -> None:
    """Serve the function and watch the landing folder, until stopped."""
    from dropload_cli.serving import post_event, serve_function

    place, landing = open_place(), Landing(local_home())
    outcomes.prepare_tables(place, set(place.feeds()))
    for feed in place.feeds():
        place.feed_created_at(feed)
    landing.folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_function(landing.home, port) as address:
        terminal.note(f"The function is at {address}. Drop files in {landing.folder}. Ctrl-C stops.")
        with terminal.listening(partial(_narrate, place)):
            sweep_in_background(place)
            Watcher(place, landing, partial(post_event, address)).watch()
    terminal.note("Stopped. Running jobs finish by themselves, and the rest waits for the next start.")


def _narrate(place: Place, fields: dict[str, Any]) -> None:
    if fields["event"] == "file_received":
        terminal.note(f"{fields['source_file']} arrived.")
    elif fields["event"] == "file_unmatched":
        terminal.say(f"{fields['source_file']}: unmatched. {fields['reason']}")
    elif fields["event"] == "tickets_closed":
        with place.warehouse.session() as session:
            results = outcomes_where(
                session, "load_id IN UNNEST(@ids) ORDER BY recorded_at", ids=fields["load_ids"]
            )
        for outcome in results:
            outcomes.describe(place, outcome)
