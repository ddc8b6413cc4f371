"""What can be wrong with a feed. Each problem comes with the commands that deal with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from dropload.codes import Reason, Status
from dropload.commit.fates import Step
from dropload.commit.holds.messages import HeldMessage
from dropload.feeds import Feed
from dropload.health.corrections import Corrected, Corrections
from dropload.health.open_work import OpenFile
from dropload.ledger.rank import rank
from dropload.loads import Outcome
from dropload.wording import NAMES_LEFT_OUT, count, listing, plain_listing

FAILING = {"held", "broken", "overdue", "refused", "failed", "dead_job", "set_overdue"}
# A refusal for one of these reasons left everything as it should be, and nothing can mend it.
_NOTHING_TO_MEND = (Reason.CANNOT_UNDO, Reason.MODE_CHANGED, Reason.KEYS_LOST)
_LOADS_FOR_A_USUAL_SIZE = 3
_MAYBE_MISSING = (
    "Files with this name each bring other rows, so this one's may still be missing. If a later file was its "
    "correction, dismiss it: a replay would double the rows."
)


@dataclass(frozen=True)
class Problem:
    kind: str
    feed: str | None
    message: str
    steps: list[Step]
    load: Outcome | None = None
    file: OpenFile | None = None

    @property
    def level(self) -> str:
        return "failing" if self.kind in FAILING else "warning"

    @property
    def urgency(self) -> tuple[bool, str]:
        """Sorts held files first, then what else is failing, then warnings."""
        return self.kind != Status.HELD, self.level


def of_feed(
    name: str, feed: Feed | None, broken: str | None, overdue: str | None, new_columns: list[str]
) -> Iterator[Problem]:
    if broken:
        yield Problem("broken", name, broken, [("Mend the feed, and check it", ["feeds"])])
    if overdue:
        yield Problem(
            "overdue", name, overdue, [("Before you ask the sender, look for a missed file", ["sweep"])]
        )
    if new_columns:
        message = (
            f"Its files have undeclared columns, at {plain_listing(new_columns)}. {NAMES_LEFT_OUT}"
            if feed and feed.hides_names
            else f"Its files have new columns, which it doesn't declare: {listing(new_columns)}."
        )
        steps: list[Step] = [
            ("Declare those that you want, and check the feed", ["feeds"]),
            ("Then load their values from the earlier files", ["rebuild", name]),
        ]
        yield Problem("new_column", name, message, steps)


def of_open_file(file: OpenFile) -> Iterator[Problem]:
    if file.status == "unmatched":
        step: Step = "Once a feed matches it, load it", ["backfill", "--prefix", file.delivery.name]
        yield Problem("unmatched", None, file.message or "", [step], file=file)
    elif file.trouble:
        purpose = (
            "Launch it again now" if file.trouble == "dead_job" else "Once the rest has come, load it now"
        )
        yield Problem(file.trouble, file.feed, file.message or "", [(purpose, ["sweep"])], file=file)


def mended(load: Outcome, corrections: Corrections, feed: Feed, recent: Sequence[Outcome]) -> Corrected:
    if load.reason in _NOTHING_TO_MEND and load.status != Status.HELD:
        return Corrected.YES
    if feed.mode.keeps_one_file and load.status != Status.DUPLICATE:
        is_replaced = any(
            one.status == Status.LOADED and rank(one, feed) > rank(load, feed) for one in recent
        )
        return Corrected.YES if is_replaced else Corrected.NO
    # A file that was fine may hold other rows than the next file with its name, so that one doesn't correct
    # it, unless the write mode would have replaced it anyway.
    is_files_fault = load.status == Status.REFUSED or load.reason in (Reason.TRANSFORM, Reason.GONE)
    if is_files_fault or (load.status == Status.FAILED and feed.mode.replaces_own_name):
        return corrections.of(load, feed)
    return Corrected.NO


def of_held(load: Outcome, is_stale: bool) -> Problem:
    """Return the problem of a held file. If its evidence `is_stale`, the answers that it offered are too."""
    anew: Step = "A load that this names has changed since. To decide again", ["replay", load.load_id]
    steps = [anew] if is_stale else list(HeldMessage.in_outcome(load).steps)
    return Problem(load.status, load.feed, load.message or "", steps, load)


def of_turned_away(load: Outcome, is_sure: bool) -> Problem:
    """Return the problem of a file that was turned away, with the commands that deal with it.

    `is_sure` is False if a later file may have corrected this one.
    """
    id, steps = load.load_id, list[Step]()
    if _may_be_forced(load):
        steps.append(("If it should load all the same", ["replay", "--force", id]))
    elif load.status == Status.REFUSED:
        if load.rows_rejected:
            steps.append(("List its bad rows for the sender", ["rejects", id, "-o", f"rejects-{id}.csv"]))
        steps.append(("Tell the sender", ["receipt", id]))
        steps.append(("If the feed was at fault, mend that and then", ["replay", id]))
    elif load.reason != Reason.GONE:
        steps.append(("Mend the cause, and then", ["replay", id]))
    if load.rows_loaded:  # An earlier reading's rows stand.
        steps.append(("The earlier rows stand. To keep them and dismiss this", ["undo", id]))
        return Problem(load.status, load.feed, load.message or "", steps, load)
    dismissal: Step = "To dismiss it", ["undo", id]
    if not is_sure:
        return Problem("maybe_missing", load.feed, _MAYBE_MISSING, [*steps, dismissal], load)
    kind = "doubtful" if load.status == Status.DUPLICATE else load.status
    return Problem(kind, load.feed, load.message or "", [*steps, dismissal], load)


def _may_be_forced(load: Outcome) -> bool:
    """Say whether `replay --force` overrules what turned this file away."""
    is_lone_part = load.reason == Reason.PARTS and not load.parts
    return load.status == Status.DUPLICATE or load.reason == Reason.SHRUNK or is_lone_part


def _history_of(load: Outcome) -> Step:
    return "See its history", ["status", load.load_id]


def of_recent_loads(recent: Sequence[Outcome], feed: Feed) -> Iterator[Problem]:
    """Yield warnings about a feed's latest files: rejects, checks, an odd size, or a loss to a later date.

    `recent` has the feed's loaded, empty and superseded files, newest outcome first.
    """
    loaded = [load for load in recent if load.status == Status.LOADED]
    if loaded and (latest := loaded[0]).rows_rejected:
        message = f"The latest load rejected {latest.rows_rejected:,} of {count(latest.rows_read, 'row')}."
        yield Problem("rejects", feed.name, message, [("See why", ["rejects", latest.load_id])], latest)
    yield from _of_warnings([load for load in recent if load.status != Status.SUPERSEDED], feed)
    if last := next((load for load in recent if load.status != Status.SUPERSEDED), None):
        yield from _of_size(last, [load.rows_read for load in loaded if load is not last], feed)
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
        return _history_of(load)
    return "If it is wrong, take it back", ["undo", load.load_id]


def _of_size(last: Outcome, earlier: list[int], feed: Feed) -> Iterator[Problem]:
    step = _way_back(last)
    if last.status == Status.EMPTY and earlier and feed.mode.keeps_one_file:
        yield Problem(
            "size",
            feed.name,
            "The latest file is empty, so the table still has the rows before it.",
            [step],
            last,
        )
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
