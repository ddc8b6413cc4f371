from typing import Annotated

import typer

from dropload.control.reconcile import unloaded
from dropload.control.routing import admit, route
from dropload.control.tickets import in_parallel
from dropload.feeds import Feed, pick_feed
from dropload.loads import Delivery, Load
from dropload_cli import outcomes, terminal
from dropload_cli.options import FeedName, Wait
from dropload_cli.terminal import count, say
from dropload_cli.where import open_place


def backfill(
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Only names that begin so.")] = "",
    feed: FeedName = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and load none.")] = False,
    wait: Wait = True,
) -> None:
    """Load the files in the bucket that were never loaded, such as those older than their feed."""
    place = open_place()
    feeds = place.feeds()
    wanted = [pick_feed(feeds, feed)] if feed else list(feeds.values())
    routed: list[tuple[Delivery, Feed]] = []
    for delivery in unloaded(place, place.store.deliveries(prefix)):
        taker = route(delivery.name, feeds)
        if isinstance(taker, Feed) and taker in wanted:
            routed.append((delivery, taker))
    if dry_run or not routed:
        for delivery, taker in routed:
            say(f"{delivery.name} -> {taker.name}")
        say(f"{count(len(routed), 'file')} to load.")
        return

    outcomes.prepare_tables(place, {taker.name for _, taker in routed})
    with terminal.progress("Writing tickets") as bar:
        for done, _ in enumerate(in_parallel(lambda pair: admit(place, *pair), routed), 1):
            bar.update(done, len(routed), "Writing tickets")
    outcomes.finish(place, [Load(delivery=delivery, feed=taker.name) for delivery, taker in routed], wait)
