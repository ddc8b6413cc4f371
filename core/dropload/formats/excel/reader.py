"""Chooses a workbook's sheet, and reads it as CSV whose cells know their types."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.arrays import Mask, Numbers, to_mask
from dropload.checking.records import Records, rejects_table
from dropload.errors import Refusal
from dropload.feeds import Column, Feed
from dropload.feeds.base import NUMBERS, TIMES
from dropload.formats.confined import decoded
from dropload.formats.csv.header import find_header
from dropload.formats.csv.layout import CsvLayout, CsvSeen
from dropload.formats.csv.reader import cut_csv
from dropload.formats.excel.cells import ERROR, MOMENT, NUMBER
from dropload.formats.layout import Chunk, Chunks, Conclusion, Cut, Layout, Reading
from dropload.formats.left_out import LeftOut
from dropload.formats.stream import Content, Text
from dropload.wording import listing

_MARKS = NUMBER + MOMENT + ERROR
_AS_WRITTEN = {"delimiter": ",", "quote": "", "escape": "\\", "encoding": "utf-8"}
_DIGITS_LOST = "' has lost digits, since a workbook's numbers hold 15. Have the cells saved as text."


def cut_workbook(content: Content, feed: Feed, size: int, chunks: Chunks) -> Cut | None:
    if not content.start():
        return None
    feed = feed.model_copy(update=_AS_WRITTEN)
    with written_sheets(content, feed.sheet) as sheets:
        if not sheets:
            return None
        with opened(sheets[_with_the_header(sheets, feed)]) as text:
            cut = cut_csv(text, feed, size, chunks)
    return replace(cut, layout=SheetLayout(cut.layout)) if cut and isinstance(cut.layout, CsvLayout) else None


@contextmanager
def written_sheets(content: Content, name: str | None) -> Iterator[dict[str, Path]]:
    """Those that hold anything, by name."""
    with decoded("dropload.formats.excel.sheets", content, name or "", str(content.limit)) as folder:
        files = {sheet: folder / str(n) for n, sheet in enumerate(json.loads((folder / "names").read_text()))}
        yield {sheet: file for sheet, file in files.items() if file.stat().st_size}


@contextmanager
def opened(sheet: Path) -> Iterator[Content]:
    with sheet.open("rb", buffering=0) as stream:
        yield Content(stream, "", sheet.stat().st_size, is_stored=False)


def _with_the_header(sheets: dict[str, Path], feed: Feed) -> str:
    if len(sheets) == 1:
        return next(iter(sheets))
    fitting, faults = [], []
    for name, file in sheets.items():
        with opened(file) as content:
            try:
                fitting += [name] if find_header(Text(content, "utf-8").head()[0], feed) else []
            except Refusal as error:
                faults.append(f"In {name!r}: {error}")
    if len(fitting) > 1:
        raise Refusal("sheet", f"The sheets {listing(fitting)} all fit. Name one under sheet in the feed.")
    if not fitting:
        why = " ".join(faults[:3])
        raise Refusal("sheet", f"None of the visible sheets, {listing(list(sheets))}, has the header. {why}")
    return fitting[0]


@dataclass(frozen=True)
class SheetLayout(Layout[CsvSeen]):
    """A line is the row that Excel shows."""

    text: CsvLayout

    @property
    def implies_point(self) -> bool:
        return False  # This is about numbers that were typed as text.

    def read(self, chunk: Chunk, feed: Feed) -> Reading[CsvSeen]:
        reading = self.text.read(chunk, feed.model_copy(update=_AS_WRITTEN))
        return replace(reading, records=_typed(reading.records, feed))

    def revised(self, seen: Sequence[CsvSeen], chunks: Chunks, feed: Feed) -> "SheetLayout":
        revised = self.text.revised(seen, chunks, feed.model_copy(update=_AS_WRITTEN))
        return SheetLayout(replace(revised, closes_with_delimiter=False))  # No comma can split a cell.

    def reads_alike(self, other: Any, lines: range) -> bool:
        return self.text.reads_alike(other.text, lines)

    def conclude(self, seen: Sequence[CsvSeen], feed: Feed) -> Conclusion:
        return self.text.conclude(seen, feed)

    def left_out(self, rows_read: int) -> LeftOut:
        return self.text.left_out(rows_read)


def _typed(records: Records, feed: Feed) -> Records:
    """Take the marks off, and reject the rows whose cells hold no value."""

    def raw(rows: Numbers) -> pa.Array:
        return _unmarked(records.raw(rows))

    rejects = [table.set_column(4, "raw", _unmarked(table["raw"])) for table in records.rejects]
    columns, native, good = {}, {}, np.ones(len(records.lines), np.bool_)
    for name, marked in records.columns.items():
        column, columns[name] = feed.column(name), pc.ascii_rtrim(marked, _MARKS)
        if column.type in NUMBERS + TIMES:
            native[name] = to_mask(pc.ends_with(marked, NUMBER if column.type in NUMBERS else MOMENT))
        for reason, faulty, complaint in _faults(marked, columns[name], column):
            if len(rows := np.flatnonzero(faulty & good)):
                good[rows] = False
                message = pc.binary_join_element_wise("'", columns[name].take(rows), complaint, "")
                rejects.append(rejects_table(records.lines[rows], name, reason, message, raw(rows)))
    return replace(records, columns=columns, raw=raw, rejects=rejects, native=native).only(good)


def _faults(marked: pa.Array, text: pa.Array, column: Column) -> Iterator[tuple[str, Mask, str]]:
    is_null = to_mask(pc.is_in(text, pa.array(column.null_values, pa.string())))
    advice = "Have the cell mended, and the workbook saved by a spreadsheet program"
    yield "error_cell", to_mask(pc.ends_with(marked, ERROR)) & ~is_null, f"' is no value. {advice}."
    if column.type != "float64" and (numbers := to_mask(pc.ends_with(marked, NUMBER))).any():
        yield "digits_lost", numbers & to_mask(pc.match_substring(text, "e+")), _DIGITS_LOST


def _unmarked(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"[{_MARKS}]", "")
