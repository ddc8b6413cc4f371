"""Finds some people in one feed's tables, and deletes them there in one transaction."""

import json
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from dropload.changing.lending import lent
from dropload.codes import Kind, Status
from dropload.commit import summaries
from dropload.commit.writer import comparable
from dropload.feeds import Column, Feed
from dropload.formats.columns.headers import fold
from dropload.ledger import forgotten, samples
from dropload.ledger.lookups import last_seq
from dropload.ledger.recording import STILL_CURRENT, Recording
from dropload.loads import Outcome
from dropload.seams import Row, Session, Store
from dropload.tables import EXTRA, Field, Table, feed_table

_TEXT, _ADDRESS = Field("text", "string"), Field("address", "string")
_ROW_ADDRESS = "CONCAT(_load_id, ' ', _source_file, ' ', CAST(_source_line AS STRING))"
_REJECT_ADDRESS = "CONCAT(load_id, ' ', source_file, ' ', CAST(line AS STRING))"


@dataclass(frozen=True)
class Traces:
    """What one feed holds of some people."""

    rows_by_file: dict[str, int]
    deleted_keys: int
    rejects: int

    @property
    def rows(self) -> int:
        return sum(self.rows_by_file.values())


@contextmanager
def erasure(
    session: Session, store: Store, feed: Feed, subject: str, texts: Sequence[str]
) -> Iterator["Erasure"]:
    """Give the erasure of the people with these values. The warehouse has the values only meanwhile."""
    with ExitStack() as cleanup:
        yield Erasure(session, store, cleanup, feed, subject, texts)


class Erasure:
    def __init__(
        self,
        session: Session,
        store: Store,
        cleanup: ExitStack,
        feed: Feed,
        subject: str,
        texts: Sequence[str],
    ) -> None:
        self._session, self._store, self._cleanup = session, store, cleanup
        self._feed, self._subject = feed, subject
        self._last_seq = last_seq(session, feed.name)  # Whatever is counted later is no older than this.
        self._columns = [column for column in feed.columns if column.subject == subject]
        self._values = {column.name: _values_for(column, texts) for column in self._columns}
        spellings = {*texts, *(forgotten.as_text(value) for own in self._values.values() for value in own)}
        self._texts = self._lend([{"text": text} for text in _as_in_a_record(spellings)], _TEXT)
        self._lent = {
            column.name: self._lend([{"value": value} for value in own], Field("value", column.type))
            for column in self._columns
            if (own := self._values[column.name])
        }
        self._is_theirs = self._row_matches_sql(feed_table(feed))
        if addresses := self._addresses_by_extra():
            lent_addresses = self._lend([{"address": address} for address in addresses], _ADDRESS)
            self._is_theirs += f" OR {_ROW_ADDRESS} IN (SELECT address FROM {lent_addresses} AS p)"

    def traces(self) -> Traces:
        sql = f"SELECT _source_file, COUNT(*) AS n FROM {self._their_rows} AS r GROUP BY 1 ORDER BY 1"
        rows_by_file = {row["_source_file"]: row["n"] for row in self._session.select(sql, {})}
        keys = (self._count(table.name, self._row_matches_sql(table)) for table in self._mode_tables)
        return Traces(rows_by_file, sum(keys), self._count("_rejects", self._reject_matches_sql))

    def carry_out(self) -> Traces:
        """Delete all traces, and record that. Raise CommitConflict if a commit has come in between."""
        session, feed, traces = self._session, self._feed, self.traces()
        now = datetime.now(UTC)
        recording = Recording(feed.name, self._last_seq, now, [self._outcome(traces, now)], [])
        script = [
            forgotten.displacing(self._their_rows),
            *samples.dropping_samples(f"(SELECT _load_id FROM {self._their_rows} AS r)"),
            f"DELETE FROM `{feed.name}` AS row__ WHERE {self._is_theirs}",
            *(f"DELETE FROM `{t.name}` AS row__ WHERE {self._row_matches_sql(t)}" for t in self._mode_tables),
            *(sql for summary in feed.summaries for sql in summaries.work_out_anew(session, feed, summary)),
            f"""UPDATE `_rejects` SET raw = '', message = 'The record was erased.'
            WHERE {self._reject_matches_sql}""",
            forgotten.blanking_messages(self._texts),
            *recording.statements(session),
        ]
        session.transact(feed.name, STILL_CURRENT, script, recording.values)
        return traces

    @property
    def _mode_tables(self) -> list[Table]:
        return self._feed.mode.extra_tables(self._feed)

    @property
    def _their_rows(self) -> str:
        return f"(SELECT * FROM `{self._feed.name}` AS row__ WHERE {self._is_theirs})"

    @property
    def _reject_matches_sql(self) -> str:
        """The condition that a reject's record or message holds one of the values, in any letter case."""
        return f"""feed = @feed AND {_REJECT_ADDRESS} IN (
            SELECT {_REJECT_ADDRESS} FROM `_rejects` AS r CROSS JOIN {self._texts} AS v
            WHERE r.feed = @feed AND r.raw != ''
                AND STRPOS(LOWER(CONCAT(r.raw, r.message)), LOWER(v.text)) > 0)"""

    def _row_matches_sql(self, table: Table) -> str:
        """Return the condition that a row, called row__, has one of the values in a subject column."""
        conditions = (
            f"{comparable(self._session, 'row__', one)} IN (SELECT value FROM {self._lent[one.name]} AS v)"
            for one in table.fields
            if one.name in self._lent
        )
        return " OR ".join(conditions) or "FALSE"

    def _addresses_by_extra(self) -> list[str]:
        """Find their rows from before a subject column was declared, which have its value in `_extra`."""
        if EXTRA not in feed_table(self._feed).fields:
            return []
        lacks_a_value = " OR ".join(f"`{column.name}` IS NULL" for column in self._columns)
        sql = f"""SELECT {_ROW_ADDRESS} AS address, {EXTRA.name} FROM `{self._feed.name}`
            WHERE ({lacks_a_value}) AND {EXTRA.name} IS NOT NULL"""
        return [
            row["address"] for row in self._session.select(sql, {}) if self._extra_has_value(row[EXTRA.name])
        ]

    def _extra_has_value(self, stored: str | Row) -> bool:
        extra = json.loads(stored) if isinstance(stored, str) else stored
        by_header = {fold(header): str(value).strip() for header, value in extra.items()}
        return any(
            forgotten.typed(by_header[header], column.type) in self._values[column.name]
            for column in self._columns
            for header in by_header.keys() & map(fold, (*column.own_names, *column.other_names))
        )

    def _outcome(self, traces: Traces, now: datetime) -> Outcome:
        id = uuid.uuid4().hex[:24]
        counts = {"rows": traces.rows, "deleted_keys": traces.deleted_keys, "rejects": traces.rejects}
        return Outcome(
            load_id=id,
            delivery_id=id,
            feed=self._feed.name,
            seq=self._last_seq + 1,
            kind=Kind.FORGET,
            status=Status.FORGOTTEN,
            bucket="",
            source_file=f"(forget {self._subject})",
            generation=0,
            size=0,
            created_at=now,
            recorded_at=now,
            rows_displaced=traces.rows,
            is_discreet=True,
            columns_read=" ".join(self._feed.first_names(column.name for column in self._columns)),
            details=json.dumps({"subject": self._subject, **counts}),
        )

    def _count(self, table: str, condition: str) -> int:
        sql = f"SELECT COUNT(*) AS n FROM `{table}` AS row__ WHERE {condition}"
        return int(next(self._session.select(sql, {"feed": self._feed.name}))["n"])

    def _lend(self, rows: Sequence[Row], field: Field) -> str:
        return self._cleanup.enter_context(lent(self._session, self._store, rows, [field]))


def _values_for(column: Column, texts: Sequence[str]) -> set[object]:
    return {forgotten.typed(text, column.type) for text in texts} - {None}


def _as_in_a_record(texts: Iterable[str]) -> set[str]:
    """Return the ways in which a file may spell these texts: in either Unicode form, and escaped."""
    forms = {unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD")}
    return {one for text in forms for one in (text, text.replace('"', '""'), json.dumps(text)[1:-1])}
