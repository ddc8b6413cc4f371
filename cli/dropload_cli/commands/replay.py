from typing import Annotated

import typer

from dropload.commit.history import outcomes as outcomes_where
from dropload.errors import UsageError
from dropload.feeds import pick_feed
from dropload.loads import FAULTY, Load
from dropload.tables import IS_LATEST
from dropload_cli import outcomes
from dropload_cli.options import Wait
from dropload_cli.terminal import say
from dropload_cli.where import open_place


def replay(
    load_id: Annotated[str | None, typer.Argument(metavar="[LOAD_ID]")] = None,
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="Replay its refused and failed files.")
    ] = None,
    wait: Wait = True,
) -> None:
    """Load the same bytes again with today's feed, in place of the earlier rows."""
    place = open_place()
    if load_id and not feed:
        latest = outcomes.history_of(place, load_id)[-1:]
    elif feed and not load_id:
        with place.warehouse.session() as session:
            where = f"feed = @feed {IS_LATEST} AND status IN {FAULTY} ORDER BY seq"
            latest = outcomes_where(session, where, feed=pick_feed(place.feeds(), feed).name)
    else:
        raise UsageError("Give either a load's id or --feed.")
    if latest:
        outcomes.request(place, [Load(delivery=o.delivery, feed=o.feed, after=o.seq) for o in latest], wait)
    else:
        say(f"{feed} has no refused or failed file.")
