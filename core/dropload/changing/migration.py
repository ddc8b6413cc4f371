"""Makes a feed's tables and its history fit the feed.

The new tables are filled from the stored rows where that gives the right values, and by a rebuild otherwise.
"""

import uuid
from collections.abc import Collection
from contextlib import suppress

from dropload.changing.migration_plan import checked_plan
from dropload.changing.rebuild import Rebuild
from dropload.changing.resampling import resample
from dropload.changing.retrying import persistently
from dropload.changing.spare_tables import SpareTables
from dropload.changing.stored_rows import StoredRows, into_coming
from dropload.changing.switch import State, Switch
from dropload.commit import edits
from dropload.control.rebuild_notes import RebuildNotes
from dropload.errors import PermanentError, TransientError, UsageError
from dropload.feeds import Feed
from dropload.ledger import renaming, samples, spare
from dropload.ledger.lookups import last_seq
from dropload.ledger.recording import Script, still_current_after
from dropload.places import Place
from dropload.seams import Session
from dropload.tables import tables_of


def settle_stopped(place: Place, feed: Feed) -> State | None:
    """Finish or take back a migration of this feed that was stopped, and return which it was."""
    with place.warehouse.session(write=True) as session:
        named = (feed.model_copy(update={"name": name}) for name in (feed.renamed_from, feed.name) if name)
        states = [Switch(session, one).finish_or_take_back() for one in named]
    return next(filter(None, states), None)


class Migration:
    """One feed's migration. The constructor only plans it, and raises if it can't be done."""

    def __init__(self, place: Place, feed: Feed, drops: Collection[str] = (), *, casts: bool = False) -> None:
        self._place, self._feed = place, feed
        with place.warehouse.session() as session:
            self.plan = checked_plan(session, feed, place.catalog())
            self._require_named_drops(drops)
            self._require_nothing_in_the_way(session)
            stored = StoredRows(session, self.plan)
            against_copying = " ".join(stored.reasons_not_to_copy())
            self.reasons_to_read_files = [] if casts else list(stored.reasons_to_read_files())
        if casts and against_copying:
            advice = "Without --cast, the files are read again."
            raise PermanentError(
                f"Nothing was changed, since --cast would go wrong. {against_copying} {advice}"
            )
        casting = place.command(*self.plan.refusal().arguments, "--cast")
        self.way_out = f"To convert the stored values in place of reading the files, run: {casting}"
        if against_copying:
            self.way_out = f"The stored rows can't be copied instead. {against_copying}"

    def rebuild(self) -> Rebuild:
        """Return the rebuild that makes this migration, if it has `reasons_to_read_files`."""
        return Rebuild(self._place, self.plan.feed_under_old_name, into=self)

    def copy(self) -> None:
        """Make this migration from the stored rows."""
        notes, name = RebuildNotes(self._place.store), self.plan.feed_under_old_name.name
        notes.renew(name, own := uuid.uuid4().hex[:8])
        try:
            # What a killed rebuild has left would be out of reach under a new name.
            persistently(SpareTables(self._place, self.plan.feed_under_old_name).clear)
            persistently(self._copy)
        finally:
            with suppress(TransientError):  # The note soon expires anyway.
                if notes.latest(name) == own:
                    notes.remove(name)
        if self.plan.main_table.retyped or self.plan.main_table.dropped:
            resample(self._place, self._feed)

    def take_spare_rows(self, session: Session, adoption: Script) -> None:
        """Make this migration from a rebuild's spare tables. `adoption` records that rebuild's outcomes."""
        plan = self.plan
        filling = [
            f"{into_coming(fit.table)} SELECT {spare.columns_of(old)} FROM {session.spare(old.name)} AS row__"
            for old, fit in zip(tables_of(plan.feed_under_old_name), plan.fits, strict=True)
        ]
        adoption += Script(values={"feed_hash": self._feed.hash})  # The rebuild knew it by its old name.
        self._switch(session, filling, adoption, reads_files=True)

    def _copy(self) -> None:
        plan, name = self.plan, self.plan.feed_under_old_name.name
        with self._place.warehouse.session(write=True) as session:
            as_it_is = still_current_after(name, last_seq(session, name))
            stored, history = StoredRows(session, plan), Script(values=as_it_is)
            # A file that has loaded since the plan was made may have brought a value that doesn't fit.
            if reasons := list(stored.reasons_not_to_copy()):
                raise PermanentError(f"Nothing was changed. {' '.join(reasons)} Run the command again.")
            if plan.main_table.retyped:
                history += renaming.MARKING_AS_CAST
            if plan.main_table.retyped or plan.main_table.dropped:
                history += Script(samples.dropping_samples())
            self._switch(
                session, stored.copying(plan.replaced(reads_files=False)), history, reads_files=False
            )

    def _switch(self, session: Session, filling: list[str], history: Script, *, reads_files: bool) -> None:
        plan, old_name = self.plan, self.plan.feed_under_old_name.name
        rows = Script(filling, history.values, history.conditions)
        if plan.main_table.renamed:
            new_names = {old.name: new.name for old, new in plan.main_table.renamed}
            history += renaming.renaming_columns(session, old_name, new_names)
        if plan.renames_the_feed:
            self._carry_over_age_and_bookmark(session, reads_files)
            history += renaming.renaming_the_feed(self._feed.name)
        replaced = plan.replaced(reads_files=reads_files)
        leaving = [*(fit.stored_as for fit in replaced if fit.stored_as), *plan.in_the_way]
        Switch(session, plan.feed_under_old_name).run(
            replaced, leaving, rows, history, keeps_grants=plan.keeps_grants
        )
        self._place.announcer.catch_up(session, self._feed.name)

    def _carry_over_age_and_bookmark(self, session: Session, reads_files: bool) -> None:
        """Give the new name the old one's age and bookmark, so that no event goes out twice."""
        place, names = self._place, (self.plan.feed_under_old_name.name, self._feed.name)
        if since := place.store.get(f"since/{names[0]}"):
            place.store.put(f"since/{names[1]}", since)
        if not all(place.announcer.catch_up(session, name) for name in names):
            raise TransientError("The feed's last events can't be announced.")
        # The new name's own failures will follow the old name's history, and any outcomes of a rebuild.
        announced = sum(last_seq(session, name) for name in (names[:1] if reads_files else names))
        place.announcer.pass_on(*names, announced)

    def _require_named_drops(self, drops: Collection[str]) -> None:
        going, named = self.plan.dropped_columns, {name.lower() for name in drops}
        for old in self.plan.main_table.dropped:
            if heir := next((c.name for c in self._feed.columns if old.name in c.renamed_from), None):
                raise UsageError(
                    f"{old.name} can't be renamed to {heir}, which the table has already. First drop that."
                )
        if any(name.lower() not in named for name in going):
            raise UsageError(f"Nothing was changed. {self.plan.refusal().with_command(self._place.command)}")
        if self.plan.is_needed and (others := named - {name.lower() for name in going}):
            raise UsageError(
                f"--drop names {min(others)}, but no table of {self._feed.name} would lose such a column. "
                "To drop a column, first take it out of the feed."
            )

    def _require_nothing_in_the_way(self, session: Session) -> None:
        for name in self.plan.in_the_way:
            if edits.has_any_row(session, name):
                raise UsageError(
                    f"The table {name} exists already, and has rows. Give the feed another name."
                )
