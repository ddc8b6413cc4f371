"""Forgets people in every feed that has their subject, and keeps them out for good.

The list comes first, so no later commit brings them in. Then each feed's transaction deletes what is there.
Every step may run again.
"""

import secrets
import uuid
from collections.abc import Sequence
from contextlib import suppress

from dropload.changing.erasure import Traces, erasure
from dropload.changing.lending import lent
from dropload.changing.migration_plan import checked_plan
from dropload.changing.resampling import resample
from dropload.changing.retrying import persistently
from dropload.changing.spare_tables import SpareTables
from dropload.changing.unowned_tables import declared_tables
from dropload.control.feed_checks import require_usable
from dropload.control.rebuild_notes import RebuildNotes
from dropload.errors import FeedError, UsageError, WarehouseError
from dropload.feeds import Feed
from dropload.ledger import forgotten
from dropload.places import Place
from dropload.tables import LINEAGE, tables_of
from dropload.wording import count


class Forgetting:
    """The people with some values under one subject. No message of its own gives a value."""

    def __init__(self, place: Place, subject: str, texts: Sequence[str]) -> None:
        self._place, self._subject, self._texts = place, subject, texts
        self.feeds = _feeds_with(place, subject)
        self._columns = [c for feed in self.feeds for c in feed.columns if c.subject == subject]
        self._types = sorted({column.type for column in self._columns})
        if unfit := [text for text in texts if all(forgotten.typed(text, t) is None for t in self._types)]:
            types, first = " or ".join(self._types), texts.index(unfit[0]) + 1
            fault = f"Of the values, {len(unfit):,} can't be read as {types}. The first is number {first:,}."
            raise UsageError(f"Nothing was changed. {fault}")
        require_usable(place, place.catalog(), {feed.name for feed in self.feeds})
        with place.warehouse.session() as session:
            for feed in self.feeds:  # This raises if a migration has copies of the rows.
                checked_plan(session, feed, place.catalog())

    def traces(self) -> dict[str, Traces]:
        """Return, by feed, what would be deleted."""
        with self._place.warehouse.session() as session:
            found = {}
            for feed in self.feeds:
                with erasure(session, self._place.store, feed, self._subject, self._texts) as one:
                    found[feed.name] = one.traces()
            return found

    def kept_tables(self) -> list[str]:
        """Return the old tables that migrations have kept of these feeds. They go whole."""
        renamed = (
            feed.model_copy(update={"name": feed.renamed_from}) for feed in self.feeds if feed.renamed_from
        )
        own = tuple(
            f"_kept_{table.name}_until_" for feed in (*self.feeds, *renamed) for table in tables_of(feed)
        )
        with self._place.warehouse.session() as session:
            return sorted(name for name in session.table_admin().names() if name.startswith(own))

    def suspect_tables(self) -> list[str]:
        """Return the tables of loaded rows that no feed declares, and that have a subject column's name."""
        columns = {name.lower() for column in self._columns for name in column.own_names}
        with self._place.warehouse.session() as session:
            others = sorted(session.table_admin().names() - declared_tables(self._place.catalog()))
            fields = {name: {field.name.lower() for field in session.fields_of(name)} for name in others}
        return [
            name for name in others if LINEAGE["_load_id"].name in fields[name] and fields[name] & columns
        ]

    def columns_without_the_subject(self) -> list[str]:
        """Return the columns that refer to a subject column and have no `subject`. They keep the values."""
        ours = {
            (feed.name, c.name) for feed in self.feeds for c in feed.columns if c.subject == self._subject
        }
        return [
            f"{feed.name}.{own}"
            for feed in self._place.feeds().values()
            for reference in (check.references for check in feed.checks if check.references)
            for own, theirs in reference.pairs
            if (reference.feed, theirs) in ours and (feed.name, own) not in ours
        ]

    def feeds_with_other_keys(self) -> list[Feed]:
        """Return the feeds in which a deleted row may have replaced one that has another value."""
        return [f for f in self.feeds if f.key and all(f.column(k).subject != self._subject for k in f.key)]

    def carry_out(self) -> dict[str, Traces]:
        """Forget them, and return by feed what was deleted."""
        persistently(self._put_on_the_list)
        deleted = {}
        for feed in self.feeds:
            persistently(self._end_any_rebuild, feed)
            deleted[feed.name] = persistently(self._erase, feed)
        for table in self.kept_tables():
            persistently(self._drop, table)
        for feed in self.feeds:
            resample(self._place, feed)
        return deleted

    def _put_on_the_list(self) -> None:
        with self._place.warehouse.session(write=True) as session:
            rows = forgotten.new_entries(
                session, self._subject, self._texts, self._types, secrets.token_hex(32)
            )
            if rows:
                with lent(session, self._place.store, rows, forgotten.ENTRY_FIELDS) as entries:
                    forgotten.add(session, entries)

    def _end_any_rebuild(self, feed: Feed) -> None:
        """Take the place of a rebuild that is under way or was killed, and remove its copy of the rows."""
        notes = RebuildNotes(self._place.store)
        notes.renew(feed.name, uuid.uuid4().hex[:8])
        SpareTables(self._place, feed).clear()
        notes.remove(feed.name)

    def _erase(self, feed: Feed) -> Traces:
        with self._place.warehouse.session(write=True) as session:
            with erasure(session, self._place.store, feed, self._subject, self._texts) as one:
                traces = one.carry_out()
            self._place.announcer.catch_up(session, feed.name)
            return traces

    def _drop(self, table: str) -> None:
        with self._place.warehouse.session(write=True) as session:
            session.transact(self.feeds[0].name, "TRUE", [f"TRUNCATE TABLE `{table}`"], {})
            with suppress(WarehouseError):  # An operator may only empty it, and then it expires.
                session.table_admin().drop(table)


def lift(place: Place, subject: str, texts: Sequence[str]) -> int:
    """Take people off the list, whatever the feeds say today, and return how many of them were on it."""
    with place.warehouse.session(write=True) as session:
        entries = [forgotten.entries_for(session, subject, text) for text in texts]
        forgotten.remove(session, [value_hash for own in entries for value_hash in own])
    return sum(map(bool, entries))


def _feeds_with(place: Place, subject: str) -> list[Feed]:
    catalog = place.catalog()
    for broken in catalog.broken.values():
        if broken.may_be_sensitive:
            raise FeedError(f"Nothing was changed, since a broken feed may have the subject. {broken.error}")
    subjects = {
        column.subject for feed in catalog.feeds.values() for column in feed.columns if column.subject
    }
    if subject not in subjects:
        # The name isn't repeated, in case a value was given in its place.
        known = f"The feeds have {count(len(subjects), 'subject')}: {', '.join(sorted(subjects))}."
        advice = "Give subject: NAME to each column that identifies a person."
        raise UsageError(f"No column has that subject. {known if subjects else advice}")
    return [feed for feed in catalog.feeds.values() if any(c.subject == subject for c in feed.columns)]
