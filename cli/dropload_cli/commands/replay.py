from typing import Annotated

import typer

from dropload.control import repair
from dropload.errors import UsageError
from dropload.places import Place
from dropload_cli.loading import waiting
from dropload_cli.options import Wait
from dropload_cli.terminal import say


def replay(
    place: Place,
    load_id: Annotated[str | None, typer.Argument(metavar="[LOAD_ID]")] = None,
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="Replay its held, refused and failed files.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Load it though it is a duplicate, or would be held.")
    ] = False,
    wait: Wait = True,
) -> None:
    """Load the same bytes again with today's feed, in place of the earlier rows."""
    place.upgrade()
    if load_id and not feed:
        request = repair.replay(place, load_id, force)
    elif feed and not load_id:
        request = repair.replay_faulty(place, feed, force)
    else:
        raise UsageError("Give either a load's id or --feed.")
    if not request.loads and not request.notes:
        say(f"{feed} has no held, refused or failed file.")
    waiting.carry_out(place, request, wait)
