from datetime import timedelta
from typing import Annotated

import typer

from dropload.changing.rebuild import Rebuild
from dropload.control import repair
from dropload.ledger.scope import EVER
from dropload.places import Place
from dropload.wording import count
from dropload_cli.loading import waiting
from dropload_cli.loading.rebuilding import (
    rows_now,
    run_with_progress,
    standing_loads,
    tell_results,
    warn_of_new_mode,
)
from dropload_cli.options import Yes, ask_unless, parse_since
from dropload_cli.terminal import say


def rebuild(
    place: Place,
    name: Annotated[str, typer.Argument(metavar="FEED")],
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="Only the files that arrived from then on, whatever their names say."
        ),
    ] = None,
    yes: Yes = False,
) -> None:
    """Read a feed's files again with today's feed, and swap the rows in one transaction."""
    place.upgrade()
    feed = place.catalog().pick(name)
    work = Rebuild(place, feed, parse_since(since, default=timedelta()) if since else EVER)
    if not (files := work.files()):
        say(f"{feed.name} has no file to read again.")
        return
    standing, had = standing_loads(place, feed)
    say(f"{feed.name} has {count(had, 'row')}. A rebuild reads {count(len(files), 'file')} again.")
    warn_of_new_mode(feed, files, standing)
    ask_unless(yes)
    tell_results(run_with_progress(work), work.left_out())
    say(f"Rebuilt {feed.name}. It has {rows_now(place, feed)}, and had {had:,}.")
    waiting.carry_out(place, repair.replay_held_for_the_mode(place, feed), wait=True)
