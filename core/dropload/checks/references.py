"""`references`: another feed's table must have a row's values."""

from collections.abc import Sequence

import pyarrow as pa

from dropload.checks.declared import FailingInLoad, FailingRow, RowCheck
from dropload.checks.tables import Tables, all_equal, counted_rows, none_is_null
from dropload.commit.findings import Findings
from dropload.commit.writer import Writer, comparable
from dropload.feeds import DeclaredCheck, Feed, Reference
from dropload.ledger.lookups import last_load_seq
from dropload.tables import Field, cell_in, feed_table


class References(RowCheck):
    reject_reason = "reference"
    needs_warehouse = True

    def __init__(self, feed: Feed, declared: DeclaredCheck, reference: Reference) -> None:
        super().__init__(feed, declared)
        self.columns, self._other = reference.columns, reference.feed
        self._own = [feed.column(own) for own, _ in reference.pairs]
        self._theirs = [Field(theirs, feed.column(own).type) for own, theirs in reference.pairs]
        # A feed may reference itself, as by a parent's id. The children of a rejected parent then fail too.
        self.is_upset_by_rejects = self._is_to_itself = self._other == feed.name

    @property
    def statement(self) -> str:
        return f"{', '.join(self.columns)} in {self._other}"

    def sentence(self, values: pa.Array, remarks: pa.Array) -> Sequence[pa.Array | str]:
        return values, " is not in " if len(self.columns) == 1 else " are not together in ", remarks

    def in_warehouse(self, tables: Tables) -> FailingInLoad:
        writer, outlook, session = tables.writer, tables.outlook, tables.writer.session
        if not (staged := writer.staging.rows_of(feed_table(self.feed), [tables.findings])):
            return FailingInLoad()
        sources, values = self._stored(writer), writer.deletion_values
        if self._is_to_itself:
            sources = [outlook.staying, outlook.entering or staged] if outlook else [*sources, staged]
            values |= outlook.values if outlook else {}
        # This is read first, so that a load which commits meanwhile counts as a later one.
        other_seq = last_load_seq(session, self._other) if self.consequence == "hold" else 0
        sql = f"""SELECT _source_file AS file, _source_line AS line, {cell_in(self.feed)} AS cell
            {self._missing(staged, sources, writer)}"""
        total, rows = counted_rows(session, sql, values)
        failing = (FailingRow(row["file"], row["line"], self._other, row["cell"]) for row in rows)
        return FailingInLoad(total, failing, other_seq=other_seq)

    def suspects(self, loads: Sequence[Findings], writer: Writer) -> set[str]:
        if self._is_to_itself:  # Each depends on what those before it leave.
            return {one.load.id for one in loads}
        if not (staged := writer.staging.rows_of(feed_table(self.feed), loads)):
            return set()
        sql = f"SELECT DISTINCT _load_id {self._missing(staged, self._stored(writer), writer)}"
        return {row["_load_id"] for row in writer.session.select(sql, writer.deletion_values, spill=True)}

    def _stored(self, writer: Writer) -> list[str]:
        """Return the other feed's table, or nothing if that doesn't yet exist or have the columns."""
        fields = {(field.name.lower(), field.type) for field in writer.session.fields_of(self._other)}
        return [f"`{self._other}`"] if all((f.name.lower(), f.type) in fields for f in self._theirs) else []

    def _missing(self, staged: str, sources: Sequence[str], writer: Writer) -> str:
        """Return the FROM and WHERE for the staged rows whose values no source has. A deletion needs none."""
        sent = [comparable(writer.session, "sent__", column) for column in self._own]
        same = all_equal([comparable(writer.session, "kept__", field) for field in self._theirs], sent)
        absent = "".join(f" AND NOT EXISTS (SELECT 1 FROM {rows} AS kept__ WHERE {same})" for rows in sources)
        return f"FROM {staged} AS sent__ WHERE {none_is_null(sent)} AND NOT {writer.deletes}{absent}"
