"""A rebuild's spare tables: how they begin, and the one transaction that swaps their rows in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from dropload.changing.selection import Selection
from dropload.commit import edits, schema, summaries
from dropload.commit.decision import History
from dropload.commit.findings import Findings
from dropload.commit.journal import outcome_of
from dropload.feeds import Feed
from dropload.ledger import spare
from dropload.ledger.entries import Displacement, entries_of
from dropload.ledger.recording import STILL_CURRENT, Recording, Script, still_current_after
from dropload.loads import Load, Outcome
from dropload.places import Place
from dropload.seams import Session
from dropload.tables import Table, insert_into, missing_fields, tables_of


@dataclass(frozen=True)
class SpareTables:
    place: Place
    feed: Feed

    def clear(self) -> None:
        """Remove whatever a rebuild of this feed has left."""
        with self.place.spare_warehouse.session(write=True) as session:
            for table in spare.HISTORY:
                if missing_fields(table, session.fields_of(table.name)):  # It is new, or of an older release.
                    session.drop(table.name)
                    session.alter(table, table.fields, [])
            # The ledger goes first, since a swap that finds it unchanged trusts the tables.
            session.transact(self.feed.name, "TRUE", spare.CLEARING, {"feed": self.feed.name})
            for table in tables_of(self.feed):
                session.drop(table.name)

    def begin(self, selection: Selection) -> None:
        """Make the tables anew, with only the untouched loads. Raise CommitConflict after a new commit."""
        self.clear()
        with self.place.spare_warehouse.session(write=True) as session:
            for table in tables_of(self.feed):
                session.alter(table, table.fields, [])
        if not selection.untouched():
            return
        with self.place.warehouse.session(write=True) as session:
            rows = [
                _copying(session, table) for table in tables_of(self.feed) if session.fields_of(table.name)
            ]
            values = still_current_after(self.feed.name, selection.ledger.last_seq)
            script = rows + spare.seeding(session)
            session.transact(
                self.feed.name, STILL_CURRENT, script, values | {"first_day": selection.first_day}
            )

    def outcomes(self, selection: Selection) -> list[Outcome]:
        """Return the outcomes of the files that have been read so far, in order."""
        with self.place.spare_warehouse.session() as session:
            entries = entries_of(
                session, self.feed.name, "seq > @seeded", seeded=selection.last_untouched_seq
            )
        return [entry.outcome for entry in entries]

    def swap(self, selection: Selection, read: Sequence[Outcome]) -> None:
        """Put the spare rows in the place of the lasting ones, and record the outcomes that have been `read`.

        Raise CommitConflict if either ledger has moved on.
        """
        with self.place.warehouse.session(write=True) as session:
            adoption, script = self.adoption(session, selection, read), list[str]()
            schema.prepare(session, self.feed, is_current=True)
            for table in tables_of(self.feed):
                rows = f"SELECT {spare.columns_of(table)} FROM {session.spare(table.name)} AS row__"
                script += [f"TRUNCATE TABLE `{table.name}`", f"{insert_into(table)} {rows}"]
            if selection.untouched():  # An edit may have changed what is measured of the untouched rows.
                for summary in self.feed.summaries:
                    script += summaries.work_out_anew(session, self.feed, summary)
            condition = " AND ".join([STILL_CURRENT, *adoption.conditions])
            session.transact(self.feed.name, condition, [*script, *adoption.statements], adoption.values)
            self.place.announcer.catch_up(session, self.feed.name)

    def adoption(self, session: Session, selection: Selection, read: Sequence[Outcome]) -> Script:
        """Return what records the outcomes that have been `read` in the lasting ledger, and any undo."""
        ledger, undo, seeded = selection.ledger, _undo_in(selection), selection.last_untouched_seq
        earlier = sorted((o for own in ledger.outcomes.values() for o in own), key=lambda o: o.seq)
        adoption = spare.Adoption(session)
        values = undo.values | {
            "seeded": seeded,
            "shift": ledger.last_seq + len(undo.outcomes) - seeded,
            "feed_hash": self.feed.hash,
            "former_feeds": " ".join(edits.former_feeds(session, self.feed, earlier, self.place.catalog())),
        }
        if read:
            values |= {"spare_seq": read[-1].seq, "spare_load": read[-1].load_id}
        conditions = [adoption.condition] if read else []
        return Script(undo.statements(session) + adoption.statements(), values, conditions)


def _copying(session: Session, table: Table) -> str:
    """Return the statement that copies a table's untouched rows. A column that it lacks so far is NULL."""
    new = missing_fields(table, session.fields_of(table.name))
    nulls = {field.name: f"CAST(NULL AS {session.type_name(field.type)})" for field in new}
    return f"""{spare.into_spare(session, table)} SELECT {spare.columns_of(table, nulls)}
        FROM `{table.name}` AS row__ WHERE _load_id NOT IN {spare.OUTDATED_LOADS}"""


def _undo_in(selection: Selection) -> Recording:
    """Return what the ledger records of the load that a rebuild takes out. Usually there is none."""
    ledger, now = selection.ledger, datetime.now(UTC)
    if (load := selection.undone) is None:
        return Recording(ledger.feed.name, ledger.last_seq, now, [], [])
    findings = Findings.of_undo(Load(delivery=load.delivery, feed=load.feed, undo=True))
    rows, seq = ledger.rows_left(load), ledger.last_seq + 1
    of_the_load = load.model_dump(include={"load_id", "content_hash", "write_mode", "former_feeds"})
    of_the_feed = {"feed_hash": ledger.feed.hash, "is_discreet": ledger.feed.hides_names}
    undone = outcome_of(findings, History([], now), seq)
    undone = undone.model_copy(update=of_the_load | of_the_feed | {"rows_displaced": rows})
    return Recording(load.feed, ledger.last_seq, now, [undone], [Displacement(seq, load.load_id, rows, True)])
