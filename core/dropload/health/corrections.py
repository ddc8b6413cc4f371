"""Tells whether a file that was turned away has been corrected since, mostly by later files' names."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from enum import Enum

from dropload.codes import Reason, Status
from dropload.feeds import Feed
from dropload.feeds.version_names import stem_of
from dropload.ledger.periods import NameHistory, names_like
from dropload.ledger.rank import rank
from dropload.ledger.scope import Scope
from dropload.loads import Outcome
from dropload.seams import Session

# A refusal for one of these reasons left everything as it should be, and nothing can mend it.
_NOTHING_TO_MEND = (Reason.CANNOT_UNDO, Reason.MODE_CHANGED, Reason.KEYS_LOST)


class Corrected(Enum):
    NO = 0
    PERHAPS = 1  # A later file has the same name, but may just be the next batch.
    YES = 2


class Corrections:
    def __init__(self, session: Session, scope: Scope, turned_away: Sequence[Outcome]) -> None:
        self._turned_away: dict[tuple[str, str], list[datetime]] = defaultdict(list)
        for load in turned_away:
            self._turned_away[load.feed, load.source_file].append(load.created_at)
        self._names: dict[tuple[str, str], list[NameHistory]] = defaultdict(list)
        if turned_away:
            for name in names_like(session, scope, {load.source_file for load in turned_away}):
                self._names[name.feed, stem_of(name.source_file)].append(name)

    def of(self, load: Outcome, feed: Feed) -> Corrected:
        kin = self._names[load.feed, stem_of(load.source_file)]
        later = [name for name in kin if name.last_came > load.created_at]
        if not later:
            return Corrected.NO
        own = next((name for name in kin if name.source_file == load.source_file), None)
        if own is None or not _brings_batches(own, load, feed):
            return Corrected.YES
        # A name such as june_fixed.csv corrects only the last batch that was turned away before it.
        marked = [name.last_came for name in later if name is not own]
        others = self._turned_away[load.feed, load.source_file]
        is_meant = marked and not any(load.created_at < other < min(marked) for other in others)
        return Corrected.YES if is_meant else Corrected.PERHAPS


def _brings_batches(name: NameHistory, load: Outcome, feed: Feed) -> bool:
    """Say whether the files with this name each bring other rows, so that none stands in for another."""
    if feed.mode.replaces_own_name or name.last_loaded is None:
        return False
    grown = 0 if feed.key else name.replacing
    return name.loaded - grown > 1 or name.last_loaded < load.created_at


def mended(load: Outcome, corrections: Corrections, feed: Feed, recent: Sequence[Outcome]) -> Corrected:
    """Say whether a file that was turned away, and isn't held, needs no attention any more.

    `recent` has its feed's latest outcomes.
    """
    if load.reason in _NOTHING_TO_MEND:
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
