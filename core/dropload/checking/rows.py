"""Checks a chunk's records. Each becomes a row or a reject, or is skipped by `where` or the transform."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import ARROW_TYPES, Mask, Numbers, to_mask
from dropload.checking.cells import Cells, read_cells, rows_with, without
from dropload.checking.computing import Selection, computed, selection
from dropload.checking.evaluation import Evaluator
from dropload.checking.evidence import Evidence
from dropload.checking.parsed import Fault, Notation
from dropload.checking.records import Records, by_line, complaints, rejects_table
from dropload.checking.sums import SumAsRead, exact_sum, rough_sum
from dropload.checking.transform import LINE, run_transform, transform_fault
from dropload.checking.typed import is_text, shown
from dropload.errors import LoadError
from dropload.feeds import Feed
from dropload.feeds.base import NUMBERS, TIMES
from dropload.feeds.trailer_groups import trailer_groups


@dataclass(frozen=True)
class Checked:
    rows: pa.Table
    rejects: pa.Table  # By line.
    # These three are by column.
    rejected_sums: dict[str, float] = field(default_factory=dict)  # A file's total includes its rejects.
    evidence: dict[str, Evidence] = field(default_factory=dict)
    sums: dict[str, SumAsRead] = field(default_factory=dict)  # Those that the feed's trailer states.


def check_records(records: Records, notations: Mapping[str, Notation], evaluator: Evaluator) -> Checked:
    """Read the records, apply `where` and `compute`, and then the columns' rules."""
    feed = evaluator.feed
    as_read = read_cells(records, feed.read_columns, feed, notations)
    checked = _sorted_out(records, *_worked_out(as_read, len(records.lines), evaluator), feed)
    sums = {
        name: SumAsRead(exact_sum(as_read[name].readable), int(as_read[name].unreadable.sum()))
        for name in trailer_groups(feed).sums
    }
    return replace(checked, evidence=_evidence(as_read), sums=sums)


def every_fault(records: Records, notations: Mapping[str, Notation], evaluator: Evaluator) -> pa.Table:
    """Return a reject for every failing column of every record. A load names only a record's first."""
    feed, count = evaluator.feed, len(records.lines)
    cells, selected = _worked_out(read_cells(records, feed.read_columns, feed, notations), count, evaluator)
    faults, rejects = _faults_in_order(cells, _deletes(cells, count, feed), feed), []
    for name in cells:
        own = [(column, fault) for column, fault in faults if column == name]
        rejects += _rejects(records, cells, own, ~selected.skipped, feed)
    return by_line(rejects, feed)


def evidence_in(records: Records, feed: Feed, notations: Mapping[str, Notation]) -> dict[str, Evidence]:
    """Return each column's evidence of a notation, without the rest of the check's result.

    Only numbers and dates written as text give evidence, so no other column is read.
    """
    columns = [
        column
        for column in feed.columns
        if column.type in NUMBERS + TIMES
        and column.name in records.columns
        and is_text(records.columns[column.name].type)
    ]
    return _evidence(read_cells(records, columns, feed, notations))


def apply_transform(
    checked: Checked, records: Records, feed: Feed, notations: Mapping[str, Notation], folder: Path
) -> Checked:
    """Run the feed's transform on the good rows, and check what it returns."""
    if not feed.transform or not len(checked.rows):
        return checked
    output = run_transform(checked.rows, feed, folder).sort_by(LINE)
    lines = output[LINE].to_numpy()

    def raw(indexes: Numbers) -> pa.Array:
        return records.raw_at(lines[indexes])

    def undecodable(column: str, cause: str) -> LoadError:
        return transform_fault(feed, f"returned values in {column} that can't be read{cause}")

    # A pattern describes the file's spelling, which a parsed value no longer has.
    columns = [
        c if c.derived or c.type == "string" else c.model_copy(update={"pattern": None}) for c in feed.columns
    ]
    standard = {
        c.name: Notation(c.decimal or ".", latest_year=notations[c.name].latest_year) for c in feed.columns
    }
    returned = Records(
        lines, {c.name: output[c.name].combine_chunks() for c in columns}, raw, [checked.rejects], typed=True
    )
    cells = read_cells(returned, columns, feed, standard, undecodable)
    again = _sorted_out(returned, cells, Selection(np.zeros(len(lines), np.bool_), []), feed)
    return replace(checked, rows=again.rows, rejects=again.rejects)


def is_deletion(values: pa.Array, feed: Feed) -> Mask:
    """Return a mask of those values of the `delete_when` column that delete their row's key."""
    [(name, text)] = feed.delete_when.items()
    column = feed.column(name)
    return to_mask(pc.equal(values, pa.scalar(column.constant(text), ARROW_TYPES[column.type])))


def _evidence(cells: Mapping[str, Cells]) -> dict[str, Evidence]:
    return {name: own.evidence for name, own in cells.items() if own.evidence is not None}


def _worked_out(
    as_read: Mapping[str, Cells], count: int, evaluator: Evaluator
) -> tuple[dict[str, Cells], Selection]:
    """Return the cells of every column that needs no transform, and what `where` says about the records."""
    cells = {
        column.name: as_read[column.name]
        if column.compute is None
        else computed(column, as_read, count, evaluator)
        for column in evaluator.feed.columns
        if not column.needs_transform
    }
    return cells, selection(as_read, count, evaluator)


def _sorted_out(records: Records, cells: Mapping[str, Cells], selected: Selection, feed: Feed) -> Checked:
    """Make a reject of each record that has a fault, and a row of each other, unless it is skipped."""
    good, deletes = ~selected.skipped, _deletes(cells, len(records.lines), feed)
    faults = selected.faults + _faults_in_order(cells, deletes, feed)
    rejects = by_line([*records.rejects, *_rejects(records, cells, faults, good, feed)], feed)
    good &= ~rows_with((fault for _, fault in faults), len(good))
    values = {
        name: own.values if name in feed.columns_of_a_deletion else without(own.values, deletes)
        for name, own in cells.items()
    }
    table = pa.table(values | {LINE: pa.array(records.lines, pa.int64())})
    rejected = ~good & ~selected.skipped
    numbers = [c.name for c in feed.file_columns if c.type in NUMBERS and rejected.any()]
    sums = {name: rough_sum(cells[name].readable.filter(rejected)) for name in numbers}
    return Checked(table if good.all() else table.filter(good), rejects, sums)


def _deletes(cells: Mapping[str, Cells], count: int, feed: Feed) -> Mask:
    """Return a mask of the records that delete their key."""
    for name in feed.delete_when.keys() & cells.keys():
        return is_deletion(cells[name].values, feed) & ~rows_with(cells[name].faults, count)
    return np.zeros(count, np.bool_)


def _faults_in_order(cells: Mapping[str, Cells], deletes: Mask, feed: Feed) -> list[tuple[str, Fault]]:
    """Return the faults that any record has, each with its column. Those of computed columns come last."""
    later = {column.name for column in feed.columns if column.compute is not None}
    faults = []
    for name in sorted(cells, key=lambda name: (name not in feed.delete_when, name in later)):
        for fault in (fault for fault in cells[name].faults if fault.rows.any()):
            # A row that deletes its key needs no other value, so its other values are not checked.
            is_needed = name in feed.columns_of_a_deletion
            faults.append((name, fault if is_needed else replace(fault, rows=fault.rows & ~deletes)))
    return faults


def _rejects(
    records: Records, cells: Mapping[str, Cells], faults: Iterable[tuple[str, Fault]], among: Mask, feed: Feed
) -> list[pa.Table]:
    """Reject each of the masked records for the first of these faults that it has."""
    left, rejects = among.copy(), []
    for name, fault in faults:
        if len(rows := np.flatnonzero(fault.rows & left)):
            left[rows] = False
            quoted = (cells[name].sent if fault.quoted is None else fault.quoted).take(rows)
            message = complaints(shown(quoted), feed, fault.complaint)
            rejects.append(rejects_table(records.lines[rows], name, fault.reason, message, records.raw(rows)))
    return rejects
