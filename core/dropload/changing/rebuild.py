"""Reads a feed's files again by today's feed, and swaps the rows in one transaction.

Ordinary jobs load the files into spare tables, so a rebuild follows the same rules as any load. Until the
swap, nothing that readers see has changed, and so a rebuild that is killed can simply be run again.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from tenacity import stop_after_attempt

from dropload.changing.obstacles import CannotRebuild, Obstacles
from dropload.changing.retrying import persistently
from dropload.changing.selection import Selection
from dropload.changing.spare_tables import SpareTables
from dropload.codes import Status
from dropload.commit.holds.messages import named
from dropload.control.batch import Batch
from dropload.control.batching import cut_into_batches
from dropload.control.dispatch import deadline_seconds, job_name
from dropload.control.feed_checks import why_unusable
from dropload.control.rebuild_notes import RebuildNotes
from dropload.control.routing import load_for
from dropload.control.tickets import MAX_ATTEMPTS, Tickets
from dropload.errors import CommitConflict, FeedError, TransientError
from dropload.feeds import Feed
from dropload.ledger.history import read_history
from dropload.ledger.ledger import Ledger
from dropload.ledger.recording import Script
from dropload.ledger.scope import EVER
from dropload.loads import Load, Outcome
from dropload.places import Place
from dropload.seams import Session
from dropload.settings import Local

Progress = Callable[[int, int], None]  # It takes how many files have been read, and of how many.


class NewTables(Protocol):
    """A migration, whose new tables take a rebuild's rows in place of the lasting ones."""

    way_out: str  # What to tell a user whose files can't be read again.

    def take_spare_rows(self, session: Session, adoption: Script) -> None: ...


class Rebuild:
    def __init__(
        self,
        place: Place,
        feed: Feed,
        since: datetime = EVER,
        undone: Outcome | None = None,
        into: NewTables | None = None,
    ) -> None:
        """Prepare to read the files that came `since` then, without that of the `undone` load."""
        self._place, self._feed, self._since, self._undone, self._into = place, feed, since, undone, into
        self._id = uuid.uuid4().hex[:8]
        self._spare, self._notes = SpareTables(place, feed), RebuildNotes(place.store)
        self._began_with: dict[Outcome, int] | None = None  # The untouched loads that the spare tables have.
        self._outcomes: list[Outcome] = []
        self._selection: Selection | None = None  # That of the last try.

    def files(self) -> list[Outcome]:
        """Return the files that it would read now. Raise CannotRebuild if they wouldn't be enough."""
        self._require_fitting_tables()
        return self._obstacles(self._select()).readable_files()

    def run(self, progress: Progress = lambda done, of: None) -> list[Outcome]:
        """Rebuild the feed's tables, and return the new outcomes."""
        self._require_fitting_tables()
        self._notes.renew(self._feed.name, self._id)
        try:
            # The next try goes on from where this one was, and takes in whatever was committed meanwhile.
            persistently(self._attempt, progress)
        finally:
            with suppress(TransientError):  # The next rebuild clears up too.
                persistently.copy(stop=stop_after_attempt(3))(self._clear_up)
        return [outcome for outcome in self._outcomes if outcome.status != Status.REFUSED]

    def left_out(self) -> list[str]:
        """Once it has run, say which files aren't in the table though today's feed might have taken them."""
        if (selection := self._selection) is None:
            return []
        read = {outcome.delivery_id: outcome for outcome in self._outcomes}
        notes = []
        for file in selection.files():
            if (outcome := read.get(file.delivery_id)) is None:
                notes.append(f"{named(file)} had no rows left, and is no longer kept.")
            elif outcome.status == Status.REFUSED:
                notes.append(f"{named(file)} had no rows left, and would now be refused.")
        for file in selection.turned_away_by_another_mode():
            notes.append(
                f"{named(file)} never loaded: under {file.write_mode} it ended as {file.status}. "
                f"To decide anew, run: {self._place.command('replay', file.load_id)}"
            )
        return notes

    def _require_fitting_tables(self) -> None:
        if not self._into and (misfit := why_unusable(self._place, self._place.catalog(), self._feed.name)):
            raise FeedError(misfit)

    def _obstacles(self, selection: Selection) -> Obstacles:
        return Obstacles(self._place, selection, self._into.way_out if self._into else None)

    def _clear_up(self) -> None:
        if self._notes.latest(self._feed.name) == self._id:
            self._spare.clear()
            self._notes.remove(self._feed.name)

    def _attempt(self, progress: Progress) -> None:
        selection = self._select()
        if self._is_done(selection.ledger):
            return
        self._selection, obstacles = selection, self._obstacles(selection)
        files = obstacles.readable_files()
        self._begin_if_needed(selection, files)
        done = {outcome.delivery_id for outcome in self._outcomes}
        unread = [self._load(file, selection) for file in files if file.delivery_id not in done]
        for batch in cut_into_batches(unread):
            self._read_batch(batch, selection, lambda: progress(len(self._outcomes), len(files)))
            obstacles.require_no_fault(self._outcomes)
        obstacles.require_no_fault(self._outcomes)  # A file that an earlier try refused may matter by now.
        if self._has_read_others_than(files):
            raise CommitConflict("A file was undone while a job read it.")
        self._renew_note()
        if self._into is None:
            self._spare.swap(selection, self._outcomes)
            return
        with self._place.warehouse.session(write=True) as session:
            self._into.take_spare_rows(session, self._spare.adoption(session, selection, self._outcomes))

    def _select(self) -> Selection:
        with self._place.warehouse.session(write=True) as session:  # It may have to recount first.
            ledger = Ledger(read_history(session, self._feed.name, None), self._feed)
        return Selection(ledger, self._since, self._undone and ledger.standing.get(self._undone.delivery_id))

    def _is_done(self, ledger: Ledger) -> bool:
        """Say whether the work is done: a swap that seemed to fail didn't, or someone else undid the load."""
        own = {outcome.load_id for outcome in self._outcomes}
        is_swapped = any(o.load_id in own for outcomes in ledger.outcomes.values() for o in outcomes)
        return is_swapped or (self._undone is not None and self._undone.delivery_id not in ledger.standing)

    def _begin_if_needed(self, selection: Selection, files: Sequence[Outcome]) -> None:
        """Start afresh, unless all that has happened since the last try is that more files have loaded."""
        if self._began_with == selection.untouched():
            self._fetch_outcomes(selection)  # An outage may have kept the last try from seeing them.
        if self._began_with != selection.untouched() or self._has_read_others_than(files):
            self._began_with, self._outcomes = None, []
            self._renew_note()
            self._spare.begin(selection)
            self._began_with = selection.untouched()

    def _load(self, file: Outcome, selection: Selection) -> Load:
        keys = {"rebuild": self._id, "force": selection.must_force(file)}
        return load_for(file.delivery, self._feed).model_copy(update=keys)

    def _read_batch(self, loads: list[Load], selection: Selection, show_progress: Callable[[], None]) -> None:
        """Run jobs until each load has its outcome in the spare ledger."""
        for attempt in range(1, MAX_ATTEMPTS + 1):
            link = self._run_job(loads, attempt, show_progress)
            self._fetch_outcomes(selection)
            done = {outcome.load_id for outcome in self._outcomes}
            if not (loads := [load for load in loads if load.id not in done]):
                return
        cause = Tickets(self._place.store).reported_cause(loads[0]) or "The job died."
        log = f" Its log is at {link}" if link else ""
        raise CannotRebuild(f"No job could read {loads[0].delivery.name}. {cause}{log}")

    def _fetch_outcomes(self, selection: Selection) -> None:
        self._outcomes = self._spare.outcomes(selection)
        if not all(outcome.load_id.endswith(self._id) for outcome in self._outcomes):
            raise CannotRebuild("A job of an earlier rebuild got in the way. Run the command again.")

    def _has_read_others_than(self, files: Sequence[Outcome]) -> bool:
        return bool({o.delivery_id for o in self._outcomes} - {file.delivery_id for file in files})

    def _run_job(self, loads: list[Load], attempt: int, show_progress: Callable[[], None]) -> str | None:
        """Launch one job and wait for its end. Return where its log is."""
        place, job = self._place, None
        # A file that once loaded passes `references`, whatever the other feed's table has today.
        checks = tuple(check for check in self._feed.checks if not check.references)
        feeds = {self._feed.name: self._feed.model_copy(update={"checks": checks, "renamed_from": None})}
        parameters = Batch.of(loads, feeds).to_parameters(place.store)
        parameters["settings"] = place.settings.model_dump_json()
        name = job_name(loads, attempt)
        seconds = deadline_seconds(loads, place.settings)
        deadline = time.monotonic() + 2 * seconds  # It may have to wait for a free slot first.
        while time.monotonic() < deadline:
            show_progress()
            with suppress(TransientError):
                self._renew_note()
                job = job or place.launcher.launch(name, parameters, place.settings.max_jobs, seconds)
                if not place.launcher.is_running(job):
                    return place.launcher.link(job)
            time.sleep(0.1 if isinstance(place.settings, Local) else 5)
        raise CannotRebuild(f"Its job didn't end within {2 * seconds:,} seconds.")

    def _renew_note(self) -> None:
        if self._notes.latest(self._feed.name) != self._id:
            raise CannotRebuild(
                f"Another rebuild, a migration or a forget of {self._feed.name} has begun since."
            )
        self._notes.renew(self._feed.name, self._id)
