"""Finds the notes below a sample's table, so that the draft can skip them."""

import re
from collections import Counter
from itertools import islice, takewhile

from dropload import limits
from dropload.feeds import Feed
from dropload.formats.csv.outline import kind_of
from dropload.formats.excel.reader import SheetLayout
from dropload.formats.layout import Chunks, Layout
from dropload.formats.lines.ends import Record, records_in
from dropload.formats.lines.layout import LinesLayout
from dropload.formats.lines.notes import is_worded_as_a_note
from dropload_cli.drafting.tables import skip_pattern


def notes_to_skip(layout: Layout[object], chunks: Chunks, feed: Feed) -> dict[int, str]:
    """Return an expression for each note at a file's end that the reader wouldn't leave out, by its line."""
    lines = layout.text if isinstance(layout, SheetLayout) else layout
    if not isinstance(lines, LinesLayout) or feed.format == "fixed" or lines.columns.named < 2:
        return {}
    left_out = {line for rule in lines.rules for v in rule.verdicts if not v.reason for line in v.lines}
    left_out |= {trailer.line, *trailer.below} if (trailer := lines.ends.trailer) else set()
    upward = list(islice(records_in(chunks, lines.split, feed, -1), 2 * limits.FOOTER_ROWS))
    usual = max((len(_filled(record)) for record in upward), default=0)
    sparse = list(takewhile(lambda record: _is_sparse(record, usual), upward[: limits.FOOTER_ROWS]))[::-1]
    if not sparse or not (rows := upward[len(sparse) :]):
        return {}
    for at, (above, record) in enumerate(zip([rows[0], *sparse], sparse, strict=False)):
        follows_a_gap = record.line > above.line + above.raw.count("\n") + 1
        if follows_a_gap or len(record.cells) == 1 or _is_no_row(record, rows):
            notes = [one for one in sparse[at:] if one.line not in left_out]
            return _patterns_for(notes, rows, is_sheet=isinstance(layout, SheetLayout))
    return {}


def _patterns_for(notes: list[Record], rows: list[Record], *, is_sheet: bool) -> dict[int, str]:
    """Return an expression for each note by its line, or none at all if one would also skip a row."""

    def text(record: Record) -> str:
        return ",".join(record.cells) if is_sheet else record.raw

    patterns = {note.line: skip_pattern(text(note)) for note in notes}
    skips_a_row = any(re.search(pattern, text(row)) for pattern in patterns.values() for row in rows)
    return {} if skips_a_row else patterns


def _filled(record: Record) -> list[str]:
    return [cell for cell in record.cells if cell]


def _is_sparse(record: Record, usual: int) -> bool:
    filled = _filled(record)
    has_figures = any(kind_of(cell) in ("number", "year") for cell in filled[1:])
    is_labelled = len(filled) == 2 and is_worded_as_a_note(filled[0])
    return is_labelled or (len(filled) <= max(min(usual // 2, 3), 1) and not has_figures)


def _is_no_row(record: Record, rows: list[Record]) -> bool:
    """Say whether a record is worded as a note, or has words where the rows have values or short texts."""
    for at, cell in enumerate(record.cells):
        column = [row.cells[at] for row in rows if at < len(row.cells) and row.cells[at]]
        has_values = Counter(kind_of(one) == "word" for one in column)[True] * 10 < len(column)
        is_long = len(cell) > 2 * max(map(len, column), default=0) and len(re.findall(r"\S+", cell)) > 3
        if cell and (is_worded_as_a_note(cell) or is_long or (has_values and kind_of(cell) == "word")):
            return True
    return False
