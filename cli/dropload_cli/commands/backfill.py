from typing import Annotated

import typer

from dropload.control.feed_checks import require_usable
from dropload.control.reconcile import never_loaded
from dropload.control.routing import open_ticket, routing_catalog, take_in
from dropload.parallel import in_parallel
from dropload.places import Place
from dropload.wording import count
from dropload_cli import terminal
from dropload_cli.loading import waiting
from dropload_cli.options import FeedName, Wait
from dropload_cli.terminal import say


def backfill(
    place: Place,
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Only names that begin so.")] = "",
    feed: FeedName = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and load none.")] = False,
    wait: Wait = True,
) -> None:
    """Load the files in the bucket that were never loaded, such as those older than their feed."""
    routed = never_loaded(place, prefix, feed)
    if dry_run or not routed:
        for stored, taker in routed:
            say(f"{stored.name} -> {taker.name}")
        say(f"{count(len(routed), 'file')} to load.")
        return

    require_usable(place, routing_catalog(place), {taker.name for _, taker in routed})
    loads, whole_files = [], []
    for stored, taker in routed:
        if taker.parts:
            take_in(place, stored, [taker], is_late=True)
        else:
            whole_files.append((stored, taker))
    with terminal.progress("Writing tickets") as bar:
        for done, ticket in enumerate(in_parallel(lambda pair: open_ticket(place, *pair), whole_files), 1):
            if ticket:
                loads.append(ticket.load)
            bar.update(done, len(whole_files), "Writing tickets")
    waiting.finish(place, loads + waiting.ready_sets(place), wait)
