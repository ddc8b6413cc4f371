"""What `rebuild`, `migrate` and an upsert's `undo` share: row counts, a progress bar, and the results."""

from collections.abc import Collection, Sequence

from dropload.changing.rebuild import Rebuild
from dropload.codes import Status
from dropload.feeds import Feed
from dropload.ledger.ledger import Ledger
from dropload.loads import Outcome
from dropload.places import Place
from dropload.wording import count
from dropload_cli import terminal
from dropload_cli.loading.outcomes import files_by_status
from dropload_cli.terminal import say

_NOTES = 20


def standing_loads(place: Place, feed: Feed) -> tuple[list[Outcome], int]:
    """Return the feed's standing loads, and how many rows they have in the table."""
    with place.warehouse.session() as session:
        ledger = Ledger.read(session, feed)
    loads = list(ledger.standing.values())
    return loads, sum(map(ledger.rows_left, loads))


def rows_now(place: Place, feed: Feed) -> str:
    """Count the feed's standing rows, as in "3 rows"."""
    _, rows = standing_loads(place, feed)
    return count(rows, "row")


def run_with_progress(rebuild: Rebuild) -> list[Outcome]:
    with terminal.progress("Reading again") as bar:
        try:
            return rebuild.run(lambda done, of: bar.update(done, of, "Reading again"))
        except KeyboardInterrupt:
            terminal.note("Interrupted. No row is lost. Run this again.")
            raise


def warn_of_new_mode(feed: Feed, files: Sequence[Outcome], standing: Collection[Outcome]) -> None:
    if any(file.written_by not in (None, feed.written_by) for file in files):
        say(f"They go in by {feed.written_by} this time, and none is held for repeating another's rows.")
        if replaced := len(set(files).difference(standing)):
            say(f"That includes {count(replaced, 'file')} that others had replaced.")


def tell_results(results: Sequence[Outcome], left_out: Sequence[str]) -> None:
    rejected = sum(outcome.rows_rejected for outcome in results if outcome.status == Status.LOADED)
    say(f"{files_by_status(results)}. {count(rejected, 'row')} rejected.")
    for note in left_out[-_NOTES:]:
        say(f"  {note}")
    if len(left_out) > _NOTES:
        say(f"  {count(len(left_out) - _NOTES, 'more file')} stayed out likewise.")
