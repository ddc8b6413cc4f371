"""What stops a rebuild: whatever would make it lose rows or values."""

from collections.abc import Sequence
from datetime import timedelta

from dropload.changing.selection import Selection
from dropload.codes import FAULTY, Reason, Status
from dropload.commit.holds.by_mode import open_change_of_mode
from dropload.commit.holds.messages import named
from dropload.errors import PermanentError
from dropload.loads import Outcome
from dropload.parallel import in_parallel
from dropload.places import Place
from dropload.wording import count


class CannotRebuild(PermanentError):
    def __init__(self, why: str) -> None:
        super().__init__(f"Nothing was changed. {why}")


class Obstacles:
    def __init__(self, place: Place, selection: Selection, way_out: str | None = None) -> None:
        """`way_out` is a migration's own advice, since `--since` and `undo` are no help there."""
        self._place, self._selection, self._feed = place, selection, selection.ledger.feed
        self._way_out = way_out

    def readable_files(self) -> list[Outcome]:
        """Return the selected files that are still kept. Raise CannotRebuild if they aren't enough."""
        selection = self._selection
        files = self._still_there()
        if any(selection.untouched().values()):
            with self._place.warehouse.session() as session:
                doubt = open_change_of_mode(session, selection.ledger)
            if doubt:
                raise CannotRebuild(
                    f"{doubt.evidence} --since would leave the older ones so. Leave it out or, to accept "
                    "that, first approve the next file, which will be held."
                )
        if heirs := [file for file in files if selection.inherits_values(file)]:
            raise CannotRebuild(
                f"{named(heirs[-1])} lacks a column, so its rows have values from files that --since leaves "
                "out. Give a time after that file, or leave --since out."
            )
        return files

    def require_no_fault(self, outcomes: Sequence[Outcome]) -> None:
        """Raise CannotRebuild if a file has failed, or one that matters has been refused."""
        selection = self._selection
        for fault in (outcome for outcome in outcomes if outcome.status in FAULTY):
            file = selection.ledger.last_word[fault.delivery_id]
            stands = file.delivery_id in selection.ledger.standing
            if fault.reason == Reason.SECRET:
                raise CannotRebuild(f"{named(file)} can't be decrypted. Store its key, and run this again.")
            if stands or fault.status == Status.FAILED or selection.is_needed(file):
                advice = self._advice_about_faulty(file)
                raise CannotRebuild(f"{named(file)} would now be {fault.status}. {fault.message} {advice}")

    def _advice_about_faulty(self, file: Outcome) -> str:
        ledger = self._selection.ledger
        if self._way_out:
            return f"Mend the feed. {self._way_out}"
        can_undo = file.delivery_id in ledger.standing and ledger.mode_of(file) == self._feed.written_by
        # An undo that takes a rebuild would stop at the next such file.
        if not can_undo or self._feed.mode.undoes_by_rebuilding:
            return "Mend the feed."
        return f"Mend the feed, or take that file out with: {self._place.command('undo', file.load_id)}"

    def _still_there(self) -> list[Outcome]:
        def is_there(file: Outcome) -> tuple[str, bool]:
            return file.delivery_id, self._place.keeps(file.delivery)

        selection, files = self._selection, self._selection.files()
        there = dict(in_parallel(is_there, files))
        if missed := [file for file in files if not there[file.delivery_id] and selection.is_needed(file)]:
            raise CannotRebuild(self._about_missed(missed, files))
        return [file for file in files if there[file.delivery_id]]

    def _about_missed(self, missed: Sequence[Outcome], files: Sequence[Outcome]) -> str:
        last = max(missed, key=lambda file: file.created_at)
        others = f", nor can {count(len(missed) - 1, 'earlier file')}" if len(missed) > 1 else ""
        gone = f"{named(last)} is no longer kept, so it can't be read again{others}."
        if self._way_out:
            return f"{gone} {self._way_out}"
        if self._selection.undone:
            return f"{gone} Upload a file with the right rows for the same keys instead."
        after = last.created_at + timedelta(microseconds=1)
        if all(file.created_at < after for file in files):
            return f"{gone} No later file has loaded, so there is nothing to read with --since either."
        command = self._place.command("rebuild", self._feed.name, "--since", after.isoformat())
        return f"{gone} To read only the files that came later, run: {command}"
