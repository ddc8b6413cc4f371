"""`unique`: no earlier line has a row's values, and no row that would still stand."""

from collections.abc import Sequence
from itertools import chain

import pyarrow as pa

from dropload import limits
from dropload.checks.declared import FailingInLoad, FailingRow, OwnRows, RowCheck
from dropload.checks.repeats import repeats_among
from dropload.checks.tables import Tables, all_equal, counted_rows, none_is_null
from dropload.commit.findings import Findings
from dropload.commit.writer import Outlook, Writer, comparable
from dropload.feeds import DeclaredCheck, Feed
from dropload.tables import cell_in, feed_table


class Unique(RowCheck):
    reject_reason = "unique"

    def __init__(self, feed: Feed, declared: DeclaredCheck) -> None:
        super().__init__(feed, declared)
        self.columns = list(dict.fromkeys(declared.unique))
        self._names = [f"v{number}__" for number in range(len(self.columns))]  # In SQL.
        self._key = ", ".join(self._names)
        # If the columns include the key, the write mode already prevents a clash with stored rows.
        is_settled_by_key = bool(feed.key) and set(feed.key) <= set(self.columns)
        self.needs_warehouse = not is_settled_by_key and not feed.mode.keeps_one_file
        # A rejected row no longer replaces the stored row with its key, whose values then stay taken.
        self.is_upset_by_rejects = bool(feed.key)

    @property
    def statement(self) -> str:
        return ", ".join(self.columns)

    def sentence(self, values: pa.Array, remarks: pa.Array) -> Sequence[pa.Array | str]:
        return values, " is already " if len(self.columns) == 1 else " are already together ", remarks

    def in_load(self, own_rows: OwnRows) -> FailingInLoad:
        repeats = repeats_among(own_rows, self.columns, limits.COLUMNS if self.feed.unpivot else 1)
        if (first := next(repeats, None)) is None:
            return FailingInLoad()
        rows = (
            FailingRow(
                one.file,
                one.line,
                _place(one.first_file, one.first_line, one.first_file == one.file),
                one.cell,
            )
            for one in chain([first], repeats)
        )
        return FailingInLoad(first.total, rows)

    def in_warehouse(self, tables: Tables) -> FailingInLoad:
        if tables.outlook is None or tables.outlook.entering is None:
            return FailingInLoad()
        own, holder = ([f"{row}.{name}" for name in self._names] for row in ("own__", "holder__"))
        sql = f"""WITH own__ AS ({self._own_rows(tables, tables.outlook)}),
            holders__ AS (
                SELECT * FROM ({self._rivals(tables, tables.outlook)}) AS holder__
                WHERE EXISTS (SELECT 1 FROM own__ WHERE {all_equal(own, holder)})
                QUALIFY ROW_NUMBER() OVER (PARTITION BY {self._key} ORDER BY is_own, file, line) = 1)
            SELECT own__.file AS file, own__.line AS line, own__.cell AS cell, holder__.file AS holder,
                holder__.line AS held_at, holder__.is_own AND holder__.file = own__.file AS is_own
            FROM own__ JOIN holders__ AS holder__ ON {all_equal(own, holder)}
            WHERE NOT (holder__.is_own AND holder__.file = own__.file AND holder__.line = own__.line)"""
        values = tables.outlook.values | {"checked": tables.findings.load.id, "earlier": list(tables.earlier)}
        total, rows = counted_rows(tables.writer.session, sql, values)
        return FailingInLoad(
            total,
            (
                FailingRow(r["file"], r["line"], _place(r["holder"], r["held_at"], r["is_own"]), r["cell"])
                for r in rows
            ),
        )

    def _own_rows(self, tables: Tables, outlook: Outlook) -> str:
        """Return the SQL for the rows that the checked load would put in the table."""
        entering = self._select(tables.writer, str(outlook.entering), cell_in(self.feed))
        rows = f"{entering} WHERE row__._load_id = @checked"
        if self.consequence == "reject" or self._keeps_stored_values(tables.findings):
            return rows
        # The load's own repeats are still there, and have been counted.
        return f"""SELECT * FROM ({rows}) AS sent__ WHERE TRUE
            QUALIFY ROW_NUMBER() OVER (PARTITION BY {self._key} ORDER BY file, line) = 1"""

    def _rivals(self, tables: Tables, outlook: Outlook) -> str:
        """Return the SQL for the rows that may hold a value before one of the checked load's rows does."""
        writer, others = tables.writer, [self._select(tables.writer, outlook.staying)]
        if tables.earlier:
            is_earlier = f"row__._load_id IN {writer.session.texts('earlier')}"
            others.append(f"{self._select(writer, str(outlook.entering))} WHERE {is_earlier}")
        rivals = f"SELECT *, FALSE AS is_own FROM ({' UNION ALL '.join(others)}) AS others__"
        is_own_rival = self._keeps_stored_values(tables.findings)
        return f"{rivals} UNION ALL SELECT *, TRUE FROM own__" if is_own_rival else rivals

    def _select(self, writer: Writer, rows: str, cell: str = "0") -> str:
        """Return the SQL for some rows' load, file, line and values. The values get names of our own."""
        compared = (comparable(writer.session, "row__", self.feed.column(name)) for name in self.columns)
        values = zip(compared, self._names, strict=True)
        return f"""SELECT row__._load_id, row__._source_file AS file, row__._source_line AS line,
            {cell} AS cell, {", ".join(f"{value} AS {name}" for value, name in values)}
            FROM {rows} AS row__"""

    def _keeps_stored_values(self, findings: Findings) -> bool:
        """Say whether the rows get some of these values from the table, since their file lacks the column."""
        return self.feed.mode.keeps_one_row_a_key and not findings.absent_columns.isdisjoint(self.columns)

    def suspects(self, loads: Sequence[Findings], writer: Writer) -> set[str]:
        """Return the loads that share values with a stored row or each other, whatever they replace."""
        found = {one.load.id for one in loads if self._keeps_stored_values(one)}
        if not (staged := writer.staging.rows_of(feed_table(self.feed), loads)):
            return found
        sent, kept = ([f"{row}.{name}" for name in self._names] for row in ("sent__", "kept__"))
        sql = f"""WITH sent__ AS ({self._select(writer, staged)}),
            kept__ AS ({self._select(writer, f"`{self.feed.name}`")}),
            claims__ AS (SELECT DISTINCT _load_id, {self._key} FROM sent__ WHERE {none_is_null(sent)})
            SELECT _load_id FROM sent__ WHERE EXISTS (SELECT 1 FROM kept__ WHERE {all_equal(kept, sent)})
            UNION DISTINCT
            SELECT _load_id FROM claims__ WHERE TRUE QUALIFY COUNT(*) OVER (PARTITION BY {self._key}) > 1"""
        return found | {row["_load_id"] for row in writer.session.select(sql, {}, spill=True)}


def _place(file: str, line: int, is_own: bool) -> str:
    return f"on line {line}" if is_own else f"in {file}, line {line}"
