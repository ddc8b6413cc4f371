"""One try at a commit: read the feed's history, decide, and write everything in one transaction.

The transaction goes through only if no other commit of the feed came since the history was read.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from dropload.codes import Kind, Reason, Status
from dropload.commit import edits, schema, summaries
from dropload.commit.decide import decide, decide_without_feed
from dropload.commit.decision import Decision, History
from dropload.commit.findings import Findings, staged_addresses
from dropload.commit.holds import by_mode
from dropload.commit.questions import CheckQuestion, Files, JobNeeded, Question, TableQuestion
from dropload.commit.writer import Staging
from dropload.errors import CommitConflict, FeedError, SomeoneForgotten, WarehouseError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.ledger.forgotten import last_forget_seq
from dropload.ledger.history import Interest, read_history
from dropload.ledger.recording import STILL_CURRENT, Recording
from dropload.ledger.recount import recount_if_due
from dropload.ledger.samples import keep_samples
from dropload.loads import Outcome
from dropload.seams import Session
from dropload.tables import REJECTS, feed_table


class Transactions:
    """Tries one feed's commits. Staged tables and facts from files last from one try to the next."""

    def __init__(
        self,
        session: Session,
        cleanup: ExitStack,
        feed: Feed | None,
        catalog: Catalog | None,
        files: Files | None,
    ) -> None:
        self._session, self._feed, self._files = session, feed, files
        # Use the catalog only if this feed is in it. Otherwise it says nothing about this feed.
        self._catalog = catalog if catalog and feed and feed.name in catalog.feeds else None
        self._is_current = bool(catalog and feed and catalog.feeds.get(feed.name) == feed)
        self._is_outdated = bool(self._catalog and not self._is_current)
        self._is_outdated |= bool(catalog and feed and feed.name in catalog.renamed)
        self._staging = Staging(session, cleanup)
        self._from_files: dict[Question[Any], Any] = {}
        self._is_prepared = False
        self.recorded: Sequence[Outcome] = ()  # By the last attempt, with those of any files it brought back.

    def attempt(self, findings: Sequence[Findings]) -> list[Outcome]:
        """Commit as many of the findings, from the front, as can share one transaction.

        Return their outcomes. Usually that is all of them, and the caller tries again with any others.
        """
        try:
            return self._attempt(findings)
        except WarehouseError as error:
            had_tables, self._is_prepared = self._is_prepared, False
            if had_tables and self._has_lost_its_tables():
                raise CommitConflict("A migration has replaced a table.") from error
            raise

    def _has_lost_its_tables(self) -> bool:
        """Say whether the tables no longer fit the feed. The next try then records that."""
        try:
            return bool(
                self._feed
                and schema.needed_alterations(self._session, self._feed, is_current=self._is_current)
            )
        except FeedError:
            return True

    def _attempt(self, findings: Sequence[Findings]) -> list[Outcome]:
        feed, name = self._feed, findings[0].load.feed
        entries = read_history(self._session, name, interest := self._interest(findings))
        if feed and interest and by_mode.needs_whole_history(feed, entries):
            entries = read_history(self._session, name, None)
        history = History(entries, datetime.now(UTC))
        if self._files and last_forget_seq(history.outcomes) > self._files.forgotten_seq:
            raise SomeoneForgotten("Someone was forgotten while the files were read.")
        if feed and any(one.status != Status.FAILED for one in findings):
            try:
                history = self._prepared(feed, history, findings)
            except FeedError as error:
                findings = [one.failed(Reason.SCHEMA, str(error)) for one in findings]
        decision = self._decided(feed, history, findings) if feed else decide_without_feed(history, findings)
        if decision.recorded:
            self._write(name, history, decision)
        if any(outcome.rows_displaced is None for outcome in decision.recorded):
            recount_if_due(self._session, name)
        self.recorded = decision.recorded
        return decision.results

    def _interest(self, findings: Sequence[Findings]) -> Interest | None:
        if any(one.load.kind != Kind.LOAD for one in findings):
            return None  # Anything that has happened since may bear on a replay or an undo.
        if self._feed is None:
            return Interest({one.load.delivery.name for one in findings}, ())
        return self._feed.mode.interest(findings, self._feed)

    def _prepared(self, feed: Feed, history: History, findings: Sequence[Findings]) -> History:
        """Make the tables fit the feed, and add what other feeds have loaded under these names."""
        former = edits.former_feeds(self._session, feed, history.outcomes, self._catalog)
        edits.require_referenced_columns(self._session, feed, self._catalog)
        if not self._is_prepared:
            schema.prepare(self._session, feed, is_current=self._is_current, is_outdated=self._is_outdated)
            self._is_prepared = True
        names = {one.load.delivery.name for one in findings}
        elsewhere = edits.standing_elsewhere(self._session, feed, former, names, self._catalog)
        return replace(history, former_feeds=former, elsewhere=elsewhere)

    def _decided(self, feed: Feed, history: History, findings: Sequence[Findings]) -> Decision:
        """Decide, answer the questions that come up, and decide again until none is left."""
        writer = feed.mode.writer(self._session, feed, self._staging)
        from_tables: dict[Question[Any], Any] = {}  # These hold only as long as this history does.
        named: set[str] = set()
        while True:
            decision = decide(replace(history, answers=self._from_files | from_tables), findings, feed)
            if not decision.questions:
                return decision
            by_kind = defaultdict[type[TableQuestion[Any]], list[TableQuestion[Any]]](list)
            for question in decision.questions:
                if isinstance(question, TableQuestion):
                    by_kind[type(question)].append(question)
                elif self._files is None:
                    raise JobNeeded
                elif isinstance(question, CheckQuestion):
                    from_tables[question] = self._files.run_checks(question, writer)
                else:
                    self._from_files[question] = self._files.answer(question)
            for kind, questions in by_kind.items():
                for asked, answer in kind.answer_all(questions, writer).items():
                    from_tables[asked] = answer
                    named |= asked.loads_in(answer)
            history = self._with_loads(history, named, findings)

    def _with_loads(self, history: History, load_ids: set[str], findings: Sequence[Findings]) -> History:
        """Return the history with these loads in it too. Raise CommitConflict if it has moved on."""
        if load_ids <= {outcome.load_id for outcome in history.outcomes}:
            return history
        interest = self._interest(findings)
        wider = replace(interest, load_ids=load_ids) if interest else None
        fuller = replace(history, entries=read_history(self._session, findings[0].load.feed, wider))
        if fuller.last_seq != history.last_seq:
            raise CommitConflict("Another commit came first.")
        return fuller

    def _write(self, name: str, history: History, decision: Decision) -> None:
        feed, session = self._feed, self._session
        recording = Recording(name, history.last_seq, history.read_at, decision.recorded, decision.displaced)
        script, values = list[str](), recording.values
        if feed and any(outcome.status != Status.FAILED for outcome in decision.recorded):
            writer = feed.mode.writer(session, feed, self._staging)
            script += self._stale_summaries(feed, history) + writer.script(decision.changes)
            values |= writer.values(decision.changes)
            if sampled := [file for file in (one.sampled for one in decision.sampled) if file]:
                staged = self._staging.table_with(feed_table(feed), staged_addresses(decision.sampled, name))
                keeping, own_values = keep_samples(session, staged, sampled)
                script.append(keeping)
                values |= own_values
        script += self._staging.insertions([REJECTS], decision.rejects) + recording.statements(session)
        session.transact(name, STILL_CURRENT, script, values)

    def _stale_summaries(self, feed: Feed, history: History) -> list[str]:
        """Return the statements that work the summaries out anew, if the feed has been edited."""
        has_loaded = any(outcome.status == Status.LOADED for outcome in history.outcomes)
        stale = feed.summaries if has_loaded and edits.is_edited(feed, history.outcomes) else ()
        return [sql for summary in stale for sql in summaries.work_out_anew(self._session, feed, summary)]
