"""Checks a chunk's records. Each becomes a row or a reject, or is dropped by the transform."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.arrays import ARROW_TYPES, Numbers
from dropload.checking.columns import check_column
from dropload.checking.notation import STANDARD, Notation
from dropload.checking.records import REJECT_SCHEMA, Records, rejects_table
from dropload.checking.transform import LINE, output_text, run_transform
from dropload.feeds import Column, Feed
from dropload.formats.parquet import is_typed

_QUOTED_CHARACTERS = 80


@dataclass(frozen=True)
class Checked:
    rows: pa.Table
    rejects: pa.Table
    read: int
    notes: frozenset[str]


def check_records(records: Records, feed: Feed, notations: Mapping[str, Notation], folder: Path) -> Checked:
    read = len(records.lines) + sum(map(len, records.rejects))
    notes: set[str] = set()
    rows, rejects = _check(records, [c for c in feed.columns if not c.derived], feed, notations, notes)
    if feed.transform and len(rows):
        output = run_transform(rows, feed, folder)
        order = pc.sort_indices(output[LINE])
        lines = output[LINE].take(order).to_numpy()

        def raw(indexes: Numbers) -> pa.Array:
            return records.raw(np.searchsorted(records.lines, lines[indexes]))

        text = {c.name: output_text(output, c.name, feed).take(order) for c in feed.columns}
        formats = {
            c.name: Notation(formats=c.format) for c in feed.columns if not is_typed(output[c.name].type)
        }
        # A pattern describes the file's spelling, which a parsed value no longer has.
        columns = [
            c if c.derived or c.type == "string" else c.model_copy(update={"pattern": None})
            for c in feed.columns
        ]
        rows, more = _check(Records(lines, text, raw), columns, feed, formats, notes)
        rejects += more
    by_line = pa.concat_tables([REJECT_SCHEMA.empty_table(), *rejects]).sort_by("line")
    return Checked(rows, by_line, read, frozenset(notes))


def _check(
    records: Records,
    columns: Sequence[Column],
    feed: Feed,
    notations: Mapping[str, Notation],
    notes: set[str],
) -> tuple[pa.Table, list[pa.Table]]:
    count, rejects, values = len(records.lines), list(records.rejects), {}
    good = np.ones(count, np.bool_)
    for column in columns:
        text = records.text.get(column.name, pa.repeat("", count) if column.name in feed.key else None)
        if text is None or not count:
            values[column.name] = pa.nulls(count, ARROW_TYPES[column.type])
            continue
        notation = notations.get(column.name, STANDARD)
        values[column.name], faults = check_column(text, column, feed, notation, records.lines, notes)
        for fault in faults:
            if fault.rows.any() and len(rows := np.flatnonzero(fault.rows & good)):
                good[rows] = False
                quoted = pc.utf8_slice_codeunits(text.take(rows), 0, _QUOTED_CHARACTERS)
                message = pc.binary_join_element_wise("'", quoted, f"' {fault.complaint}.", "")
                rejects.append(
                    rejects_table(records.lines[rows], column.name, fault.reason, message, records.raw(rows))
                )
    table = pa.table(values | {LINE: pa.array(records.lines, pa.int64())})
    return table if good.all() else table.filter(good), rejects
