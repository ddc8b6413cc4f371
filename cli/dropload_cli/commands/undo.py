from typing import Annotated

import typer

from dropload.commit.committer import standing_loads
from dropload.commit.history import outcomes as outcomes_where
from dropload.errors import UsageError
from dropload.feeds import pick_feed
from dropload.loads import Load, Outcome
from dropload.places import Place
from dropload_cli import outcomes
from dropload_cli.terminal import say
from dropload_cli.where import open_place

_INSTEAD = {
    "replace_table": "the file that the table should hold",
    "upsert": "a file with the right rows for the same keys",
}


def undo(load_id: Annotated[str, typer.Argument(metavar="LOAD_ID")]) -> None:
    """Take a file's rows out of the tables."""
    place = open_place()
    history = outcomes.history_of(place, load_id)
    latest = history[-1]
    feed = pick_feed(place.feeds(), latest.feed)
    if not standing_loads(history):
        say(f"Nothing to undo: {latest.source_file} has no rows in {feed.name}. It is {latest.status}.")
    elif feed.write == "replace_file" and (newer := _replacement(place, standing_loads(history)[0])):
        say(f"Nothing to undo: a newer version replaced these rows. Its load is {newer.load_id}.")
    elif feed.write in _INSTEAD:
        raise UsageError(
            f"With write: {feed.write}, the rows that this load replaced are gone, so there is nothing to "
            f"restore. Upload {_INSTEAD[feed.write]} instead."
        )
    else:
        outcomes.request(
            place, [Load(delivery=latest.delivery, feed=feed.name, after=latest.seq, undo=True)], True
        )


def _replacement(place: Place, load: Outcome) -> Outcome | None:
    where = (
        "feed = @feed AND source_file = @source_file AND status = 'loaded' AND seq > @seq ORDER BY seq DESC"
    )
    with place.warehouse.session() as session:
        return next(iter(outcomes_where(session, f"{where} LIMIT 1", **load.model_dump())), None)
