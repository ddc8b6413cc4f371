"""Which of a feed's files a rebuild reads again. It goes by the ledger alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from dropload.codes import Kind, Reason, Status
from dropload.commit.modes import MODES
from dropload.ledger.entries import has_loaded
from dropload.ledger.ledger import Ledger
from dropload.loads import Outcome


@dataclass(frozen=True)
class Selection:
    ledger: Ledger
    first_day: datetime  # Files that came before this keep their rows as they are.
    undone: Outcome | None = None  # A standing load that the rebuild takes out.

    def files(self) -> list[Outcome]:
        """Return the last word on each file that once loaded and still counts, oldest first."""
        counting = {
            delivery: word
            for delivery, word in self.ledger.last_word.items()
            if has_loaded(self.ledger.outcomes[delivery]) and not self._is_undone(word)
        }
        outdated = self._outdated_by(list(counting))
        files = (file for file in counting.values() if file.delivery_id not in outdated)
        return sorted((file for file in files if file.created_at >= self.first_day), key=self.ledger.rank)

    def turned_away_by_another_mode(self) -> list[Outcome]:
        """Return the good files that never loaded, since an earlier write mode had no place for them."""
        ledger = self.ledger
        return [
            word
            for delivery, word in ledger.last_word.items()
            if word is ledger.outcomes[delivery][-1]
            and word.created_at >= self.first_day
            and ledger.mode_of(word) != ledger.feed.written_by
            and not any(outcome.status == Status.LOADED for outcome in ledger.outcomes[delivery])
        ]

    def untouched(self) -> dict[Outcome, int]:
        """Return the loads from before the first day that stand, each with the rows that it has left."""
        older = (load for load in self.ledger.standing.values() if load.created_at < self.first_day)
        return {load: self.ledger.rows_left(load) for load in older}

    @property
    def last_untouched_seq(self) -> int:
        return max((load.seq for load in self.untouched()), default=0)

    def is_needed(self, file: Outcome) -> bool:
        """Say whether the tables would lose something without this file."""
        feed, load = self.ledger.feed, self.ledger.standing.get(file.delivery_id)
        if self.undone and file.delivery_id in self.ledger.replaced[self.undone.delivery_id]:
            return True
        if load is None:
            return False
        if self.undone and load.rows_skipped:  # The undone load may be what kept those rows out.
            return True
        # A file without rows may still have deleted keys, or have given values that later files lack.
        leaves_traces = feed.delete_when or (feed.key and any(c.may_be_absent for c in feed.columns))
        return bool(self.ledger.rows_left(load) or leaves_traces)

    def must_force(self, file: Outcome) -> bool:
        """Say whether a file stands only by a `replay --force`: its own, or that of a file with its rows."""
        ledger, stands = self.ledger, file.delivery_id in self.ledger.standing
        same_rows = ledger.standing_with_rows(file.rows_hash) if file.rows_hash else ()
        twins = (*ledger.standing_with(file.content_hash), *same_rows) if stands else ()
        return any(_was_forced(ledger.outcomes[one.delivery_id]) for one in (file, *twins))

    def inherits_values(self, file: Outcome) -> bool:
        """Say whether a file's rows may have values from a file that isn't read again, under upsert."""
        feed = self.ledger.feed
        if not feed.mode.keeps_one_row_a_key or not self.ledger.replaced[file.delivery_id]:
            return False
        optional = {column.name for column in feed.columns if column.may_be_absent}
        lacking = optional - feed.todays_names(file.columns_read or "")
        return any(
            lacking & feed.todays_names(old.columns_read or " ".join(optional)) for old in self._older_loads
        )

    @cached_property
    def _older_loads(self) -> list[Outcome]:
        """One untouched load for each set of columns that those had."""
        return list({load.columns_read: load for load in self.untouched()}.values())

    def _is_undone(self, file: Outcome) -> bool:
        return self.undone is not None and file.delivery_id == self.undone.delivery_id

    def _outdated_by(self, deliveries: list[str]) -> set[str]:
        """Return the files that these have grown from or corrected, and all earlier versions of those.

        After an edit, the rows may no longer show that, so the old files would stand beside the new.
        """
        waiting = [other for delivery in deliveries for other in self._grown_from_or_corrected(delivery)]
        found: set[str] = set()
        while waiting:
            if (delivery := waiting.pop()) not in found and delivery not in self.ledger.standing:
                found.add(delivery)
                waiting += self.ledger.replaced[delivery]
        return found

    def _grown_from_or_corrected(self, delivery: str) -> list[str]:
        """Return the files whose place a file took by its rows or by an approval, and not by its name."""
        found = []
        for load in self.ledger.outcomes[delivery]:
            mode = MODES[self.ledger.mode_of(load).name]
            for other in self.ledger.replaced_by(load) if mode.compares_rows else ():
                is_by_name = mode.replaces_own_name and other.source_file == load.source_file
                if other.delivery_id in self.ledger.replaced[delivery] and not is_by_name:
                    found.append(other.delivery_id)
        return found


def _was_forced(outcomes: Sequence[Outcome]) -> bool:
    """Say whether a replay loaded a file that had been a duplicate or a lone part, which takes --force."""
    was_turned_away = False
    for outcome in outcomes:
        if was_turned_away and (outcome.status, outcome.kind) == (Status.LOADED, Kind.REPLAY):
            return True
        was_turned_away |= outcome.status == Status.DUPLICATE or outcome.reason == Reason.PARTS
    return False
