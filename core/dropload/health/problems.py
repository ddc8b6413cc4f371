"""What can be wrong with a feed. Each problem comes with the commands that deal with it."""

from collections.abc import Iterator
from dataclasses import dataclass

from dropload.codes import Reason, Status
from dropload.commit.fates import Step
from dropload.commit.holds.messages import HeldMessage
from dropload.feeds import Feed
from dropload.health.open_work import OpenFile
from dropload.loads import Outcome
from dropload.wording import NAMES_LEFT_OUT, listing, plain_listing

FAILING = {"held", "broken", "overdue", "refused", "failed", "dead_job", "set_overdue"}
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
