from typing import Annotated

import typer

from dropload.changing.rebuild import Rebuild
from dropload.commit.undo import NeedsRebuild
from dropload.control import repair
from dropload.loads import Outcome
from dropload.places import Place
from dropload_cli.loading import waiting
from dropload_cli.loading.rebuilding import (
    rows_now,
    run_with_progress,
    standing_loads,
)
from dropload_cli.options import Yes, ask_unless
from dropload_cli.terminal import say


def undo(place: Place, load_id: Annotated[str, typer.Argument(metavar="LOAD_ID")], yes: Yes = False) -> None:
    """Take a file's rows out of the tables, and bring back what they replaced. Or dismiss a held file."""
    place.upgrade()
    try:
        waiting.carry_out(place, repair.undo(place, load_id), wait=True)
    except NeedsRebuild as need:
        _undo_by_rebuilding(place, need.load, yes)


def _undo_by_rebuilding(place: Place, load: Outcome, yes: bool) -> None:
    feed = place.catalog().pick(load.feed)
    standing, _ = standing_loads(place, feed)
    if not yes and any(other.feed_hash != feed.hash for other in standing if other != load):
        say("This reads all other files again, and the feed has been edited since they loaded.")
        say(f"To see what that does to their rows, run: {place.command('plan', '--feed', feed.name)}")
        ask_unless(yes)
    run_with_progress(Rebuild(place, feed, undone=load))
    say(f"{load.source_file} -> {load.feed}: undone (load {load.load_id})")
    say(f"  Rebuilt {feed.name} without it. It has {rows_now(place, feed)}.")
