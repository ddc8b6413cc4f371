"""The commit: read the feed's history, decide, and write everything in one transaction.

The transaction goes through only if no other commit of the feed came since the history was read.
Otherwise, and whenever its outcome is unknown, all three steps run again.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random_exponential

from dropload.commit import statements
from dropload.commit.history import outcomes
from dropload.errors import CommitConflict, FeedError, LoadError
from dropload.feeds import Feed
from dropload.loads import FAULTY, Load, Outcome, Status
from dropload.logs import log
from dropload.seams import Session, Warehouse
from dropload.tables import REJECTS, Table, feed_table, staged_fields, tables_of

PATIENCE_SECONDS = 3_600


@dataclass(frozen=True)
class Findings:
    """What reading a file found, before the warehouse has its say."""

    status: Status
    reason: str | None = None
    message: str | None = None
    rows_read: int = 0
    rows_loaded: int = 0
    rows_rejected: int = 0
    rows_skipped: int = 0
    content_hash: str | None = None
    staged: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Parquet addresses, by table.

    @classmethod
    def of_error(cls, error: LoadError) -> Self:
        return cls("refused" if error.status == "refused" else "failed", error.reason, str(error))

    @classmethod
    def without_rows(cls, feed: Feed, note: str | None = None) -> Self:
        if feed.min_rows:
            return cls("refused", "too_few_rows", f"The file has no rows, and min_rows is {feed.min_rows}.")
        return cls("empty", message=note)


def commit(
    warehouse: Warehouse,
    load: Load,
    feed: Feed | None,
    findings: Findings,
    job: str | None = None,
    patience: float = PATIENCE_SECONDS,
) -> Outcome:
    """Record a load's outcome with its rows, unless it has one already. Return the one that counts."""
    retrying = Retrying(
        retry=retry_if_exception_type(CommitConflict),
        wait=wait_random_exponential(0.25, max=30),
        stop=stop_after_delay(patience),
        reraise=True,
    )
    with warehouse.session(write=True) as session, ExitStack() as cleanup:
        if feed and findings.status != "failed":
            try:
                session.prepare(feed)
            except FeedError as error:
                findings = Findings("failed", "schema", str(error))
        outcome = retrying(_Commit(session, cleanup, load, feed, findings, job).attempt)
    log(
        f"load_{outcome.status}",
        logging.ERROR if outcome.status in FAULTY else logging.INFO,
        **outcome.model_dump(include={"load_id", "feed", "source_file", "reason", "job"}),
        **outcome.model_dump(include={"rows_read", "rows_loaded", "rows_rejected", "rows_skipped"}),
    )
    return outcome


@dataclass
class _Commit:
    session: Session
    cleanup: ExitStack
    load: Load
    feed: Feed | None
    findings: Findings
    job: str | None
    _staged: dict[str, str] = field(default_factory=dict)

    def attempt(self) -> Outcome:
        history = self._history()
        answer = self.load.answer(history)
        # Giving up isn't final: a job that was thought dead may still bring the rows.
        if answer and (answer.status != "failed" or self.findings.status == "failed"):
            return answer
        outcome = self._outcome(seq=max((row.seq for row in history), default=0) + 1)
        standing = standing_loads(history)
        previous = next((row for row in standing if row.delivery_id == outcome.delivery_id), None)
        changes: list[str] = []
        if self.feed and outcome.status == "loaded":
            outcome = _against_rivals(self.feed, outcome, history, standing)
        if self.feed and outcome.status == "loaded":
            outcome, changes = self._writing(self.feed, outcome, replay=previous is not None)
        elif self.feed and outcome.status == "undone" and previous:
            changes = statements.removal(self.feed, "_load_id = @previous")
            outcome = outcome.model_copy(
                update={"load_id": previous.load_id, "content_hash": previous.content_hash}
            )
        if outcome.rows_rejected and self.findings.staged.get(REJECTS.name):
            changes.append(statements.rejects(self._stage(REJECTS), all_of_them=outcome.status == "loaded"))
        values = outcome.model_dump() | {"previous": previous and previous.load_id}
        self.session.transact([*changes, statements.RECORD], values)
        return outcome

    def _history(self) -> list[Outcome]:
        """The outcomes that bear on this one, in a single snapshot and in order."""
        rival = "TRUE" if self.feed and self.feed.write == "replace_table" else "source_file = @name"
        where = f"""feed = @feed AND (
            delivery_id = @delivery_id
            OR (source_file = @name AND content_hash = @content_hash)
            OR seq = (SELECT MAX(seq) FROM `_loads` WHERE feed = @feed)
            OR load_id = (
                SELECT load_id FROM `_loads` WHERE feed = @feed AND status = 'loaded' AND {rival}
                ORDER BY seq DESC LIMIT 1)
            ) ORDER BY seq"""
        delivery = self.load.delivery
        values = {
            "delivery_id": delivery.id,
            "name": delivery.name,
            "content_hash": self.findings.content_hash,
        }
        return outcomes(self.session, where, feed=self.load.feed, **values)

    def _outcome(self, seq: int) -> Outcome:
        delivery = self.load.delivery
        found: dict[str, Any] = {key: value for key, value in vars(self.findings).items() if key != "staged"}
        return Outcome(
            load_id=self.load.id,
            delivery_id=delivery.id,
            feed=self.load.feed,
            seq=seq,
            bucket=delivery.bucket,
            source_file=delivery.name,
            generation=delivery.generation,
            size=delivery.size,
            created_at=delivery.created,
            feed_hash=self.feed.hash if self.feed else None,
            job=self.job,
            recorded_at=datetime.now(UTC),
            **found,
        )

    def _writing(self, feed: Feed, outcome: Outcome, replay: bool) -> tuple[Outcome, list[str]]:
        replaced = {"replace_table": "TRUE", "replace_file": "_source_file = @source_file"}.get(feed.write)
        where = replaced or ("_load_id = @previous" if replay else None)
        changes = statements.removal(feed, where) if where else []
        if feed.write == "upsert" and outcome.rows_loaded:
            upsert = statements.Upsert(self.session, feed, self._stage(feed_table(feed)))
            winners = next(self.session.select(upsert.count, outcome.model_dump()))["winners"]
            skipped = outcome.rows_skipped + outcome.rows_loaded - winners
            outcome = outcome.model_copy(update={"rows_loaded": winners, "rows_skipped": skipped})
            return outcome, [*changes, upsert.delete, upsert.insert]
        filled = [table for table in tables_of(feed) if self.findings.staged.get(table.name)]
        return outcome, changes + [statements.insert(table, self._stage(table)) for table in filled]

    def _stage(self, table: Table) -> str:
        if table.name not in self._staged:
            staging = self.session.stage(self.findings.staged[table.name], staged_fields(table))
            self._staged[table.name] = self.cleanup.enter_context(staging)
        return self._staged[table.name]


def standing_loads(history: list[Outcome]) -> list[Outcome]:
    """Each delivery's last load that put rows in and wasn't undone."""
    last = {row.delivery_id: row for row in history if row.status in ("loaded", "undone")}
    return [row for row in last.values() if row.status == "loaded"]


def _against_rivals(feed: Feed, outcome: Outcome, history: list[Outcome], standing: list[Outcome]) -> Outcome:
    """A good file loads unless its bytes are there already, or a newer file is."""

    def in_scope(row: Outcome) -> bool:
        return feed.write == "replace_table" or row.source_file == outcome.source_file

    def beaten(status: Status, message: str) -> Outcome:
        counts = dict.fromkeys(["rows_loaded", "rows_rejected", "rows_skipped"], 0)
        return outcome.model_copy(update={"status": status, "message": message, **counts})

    if feed.write == "append":
        twins = [row for row in standing if in_scope(row) and row.content_hash == outcome.content_hash]
        if twins and all(row.delivery_id != outcome.delivery_id for row in twins):
            return beaten("duplicate", f"The same bytes were loaded under this name by {twins[0].load_id}.")
    elif feed.write != "upsert":
        holder = next((row for row in reversed(history) if row.status == "loaded" and in_scope(row)), None)
        if holder and holder in standing and holder.delivery.rank > outcome.delivery.rank:
            return beaten("superseded", f"A newer file was loaded by {holder.load_id}.")
    return outcome
