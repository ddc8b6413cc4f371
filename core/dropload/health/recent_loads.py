"""Warns about a feed's latest files, which loaded or did no harm, but may still be wrong."""

from collections.abc import Iterator, Sequence
from statistics import median

from dropload.codes import Status
from dropload.commit.fates import Step
from dropload.feeds import Feed
from dropload.health.problems import Problem
from dropload.ledger.rank import rank
from dropload.loads import Outcome
from dropload.wording import count

_LOADS_FOR_A_USUAL_SIZE = 3


def of_recent_loads(recent: Sequence[Outcome], feed: Feed) -> Iterator[Problem]:
    """Yield warnings about a feed's latest files: rejects, checks, an odd size, or a loss to a later date.

    `recent` has the feed's loaded, empty and superseded files, newest outcome first.
    """
    loaded = [load for load in recent if load.status == Status.LOADED]
    if loaded and (latest := loaded[0]).rows_rejected:
        message = f"The latest load rejected {latest.rows_rejected:,} of {count(latest.rows_read, 'row')}."
        yield Problem("rejects", feed.name, message, [("See why", ["rejects", latest.load_id])], latest)
    if read := [load for load in recent if load.status != Status.SUPERSEDED]:
        yield from _of_warnings(read, feed)
        yield from _of_size(read[0], [load.rows_read for load in loaded if load is not read[0]], feed)
    if recent and _lost_by_its_date(newest := max(recent, key=lambda load: load.created_at), recent, feed):
        message = "The file that came last lost to one that came before it, whose day is later."
        step = (
            "If its date doesn't say how new it is, set file_order: arrival and then",
            ["replay", newest.load_id],
        )
        dismissal: list[Step] = [("To dismiss it", ["undo", newest.load_id])] if newest.reason else []
        yield Problem("lost_by_date", feed.name, message, [step, *dismissal], newest)


def _of_warnings(recent: Sequence[Outcome], feed: Feed) -> Iterator[Problem]:
    """Yield a problem for each file of the feed's latest job that fails a check whose `else` is warn."""
    latest = [load for load in recent if load is recent[0] or (load.job and load.job == recent[0].job)]
    for load in latest:
        if warnings := load.detail("warnings"):
            yield Problem("check", feed.name, " ".join(warnings), [_way_back(load)], load)


def _way_back(load: Outcome) -> Step:
    if load.status == Status.EMPTY:
        return "See its history", ["status", load.load_id]
    return "If it is wrong, take it back", ["undo", load.load_id]


def _of_size(last: Outcome, earlier: list[int], feed: Feed) -> Iterator[Problem]:
    step = _way_back(last)
    if last.status == Status.EMPTY and earlier and feed.mode.keeps_one_file:
        message = "The latest file is empty, so the table still has the rows before it."
        yield Problem("size", feed.name, message, [step], last)
    elif (usual := _usual_size_if_far(last.rows_read, earlier)) is not None:
        message = f"The latest file has {count(last.rows_read, 'row')}, where {usual:,.0f} are usual."
        yield Problem("size", feed.name, message, [step], last)


def _usual_size_if_far(rows: int, earlier: list[int]) -> float | None:
    """Return the median of the earlier row counts if `rows` is far from it, or else None.

    Far is under half or over twice the median, and well outside the range of the earlier counts.
    """
    if len(earlier) < _LOADS_FOR_A_USUAL_SIZE or abs(rows - (usual := median(earlier))) < 10:
        return None
    is_small, is_large = rows < min(usual / 2, min(earlier) / 1.5), rows > max(usual * 2, max(earlier) * 1.5)
    return usual if is_small or is_large else None


def _lost_by_its_date(newest: Outcome, recent: Sequence[Outcome], feed: Feed) -> bool:
    has_lost = newest.status == Status.SUPERSEDED or (
        feed.key and newest.rows_skipped and not newest.rows_loaded
    )
    is_outranked = any(rank(other, feed) > rank(newest, feed) for other in recent)
    return is_outranked and bool(has_lost or feed.mode.keeps_one_file)
