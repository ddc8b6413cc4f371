"""Reads and checks one chunk, and stages its rows and rejects."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dropload.checking.evidence import Evidence
from dropload.checking.records import Records
from dropload.checking.row_hashes import Smallest, hash_rows
from dropload.checking.rows import Checked, apply_transform, check_records
from dropload.checking.summaries import summarise
from dropload.checking.sums import SumAsRead
from dropload.checks.base import FailureTally
from dropload.checks.failing_rows import line_in_words, tally_of, with_rejected
from dropload.checks.listing import checks_of, row_checks_of
from dropload.formats.text.left_out import LeftOut
from dropload.logs import log
from dropload.seams import Store
from dropload.steps.chunks import ChunkAddress
from dropload.steps.faults import StepError, as_value, retried
from dropload.steps.plan import MemberPlan
from dropload.steps.staged_files import write_staged
from dropload.tables import EXTRA, REJECTS, ROW_HASH, feed_table


@dataclass(frozen=True)
class Report:
    """What a chunk showed about its file."""

    read: int
    records_sent: int  # The records that a trailer counts. It differs from `read` under `unpivot`.
    seen: Any  # What the layout saw in the chunk, from which it revises itself.
    # These two are by column.
    evidence: dict[str, Evidence]
    sums: dict[str, SumAsRead]
    left_out: LeftOut


@dataclass(frozen=True)
class StagedChunk:
    member: int
    address: ChunkAddress
    report: Report | None = None  # None if the chunk couldn't be read. It is kept after a transform's error.
    kept: int = 0
    rejected: int = 0
    forgotten: int = 0  # Good rows that are no longer among the kept, since they name a forgotten person.
    invalid: int = 0  # Those of the rejects that no declared check has made.
    first_reject: str | None = None
    rejected_sums: dict[str, float] = field(default_factory=dict)  # As in `Checked`.
    files: dict[str, str] = field(default_factory=dict)  # Staged keys, by table.
    smallest: Smallest | None = None  # Of its row hashes, if the feed compares rows.
    # These two are by a check's id.
    tallies: dict[str, FailureTally] = field(default_factory=dict)
    measures: dict[str, Any] = field(default_factory=dict)
    error: StepError | None = None


def stage_chunk(
    plan: MemberPlan, address: ChunkAddress, store: Store, transforms: Path
) -> tuple[StagedChunk, list[pa.Table]]:
    """Read and check one chunk, and write its rows and rejects to the store.

    Return the staged chunk and, if any row was kept, a partial result for each of the feed's summaries. An
    error becomes part of the staged chunk.
    """
    feed, staged = plan.feed, StagedChunk(plan.number, address)
    try:
        reading = plan.read(address, store)
        records = with_path_values(reading.records, plan)
        checked = check_records(records, plan.notations, plan.evaluator)
        evidence = {name: seen for name, seen in checked.evidence.items() if name not in plan.from_path}
        read = records.count
        records_sent = read if reading.records_sent is None else reading.records_sent
        report = Report(read, records_sent, reading.seen, evidence, checked.sums, reading.left_out)
        staged = replace(staged, report=report)
        checked = apply_transform(checked, records, feed, plan.notations, transforms)
        staged = replace(staged, invalid=len(checked.rejects))
        checked, tallies = _with_rules_applied(checked, records, plan)
        checked = replace(checked, rows=_with_own_columns(checked.rows, records, plan))
        staged = write_chunk(replace(staged, tallies=tallies), checked, plan, store)
        partials = [summarise(checked.rows, summary) for summary in feed.summaries if staged.kept]
    except Exception as error:
        return replace(staged, error=as_value(error, plan.load_id)), []
    log("chunk_staged", load_id=plan.load_id, first_line=address.first_line, rows=read, of=plan.chunk_count)
    return staged, partials


def with_path_values(records: Records, plan: MemberPlan) -> Records:
    constants = {name: pa.repeat(text, len(records.lines)) for name, text in plan.from_path.items()}
    return replace(records, columns=records.columns | constants)


def _with_rules_applied(
    checked: Checked, records: Records, plan: MemberPlan
) -> tuple[Checked, dict[str, FailureTally]]:
    """Run the checks that need only the row. Reject the rows that fail, or count them by the check's id."""
    tallies = {}
    for check in row_checks_of(plan.feed):
        if not len(checked.rows) or not (failing := check.in_chunk(checked.rows, plan.evaluator)):
            continue
        if check.consequence == "reject":
            checked = with_rejected(checked, check, failing, records.raw_at)
        else:
            tallies[check.id] = tally_of(checked.rows, check, failing, plan.name_in_messages)
    return checked, tallies


def _with_own_columns(rows: pa.Table, records: Records, plan: MemberPlan) -> pa.Table:
    """Add `_extra` and the rows' hashes, if the feed has them."""
    if records.extra is not None:
        extra = records.extra.take(np.searchsorted(records.lines, rows["_source_line"].to_numpy()))
        rows = rows.append_column(EXTRA.name, extra)
    if plan.feed.compares_rows and len(rows):
        first_names = plan.feed.first_names(plan.feed.compared_columns)
        compared = rows.select(plan.feed.compared_columns).rename_columns(first_names)
        rows = rows.append_column(ROW_HASH.name, pa.array(hash_rows(compared, first_names)))
    return rows


def write_chunk(staged: StagedChunk, checked: Checked, plan: MemberPlan, store: Store) -> StagedChunk:
    """Write a chunk's rows and rejects to the store, and return the chunk with all that is noted of them."""
    feed, rows = plan.feed, checked.rows
    files = {
        table.name: retried(write_staged)(own, table, (plan.load_id, plan.member.name), plan.folder, store)
        for table, own in ((feed_table(feed), rows), (REJECTS, checked.rejects))
        if len(own)
    }
    first_reject = None
    for first in checked.rejects.slice(0, 1).to_pylist():
        column = f", column {first['column_name']}" if first["column_name"] else ""
        first_reject = f"{line_in_words(plan.name_in_messages, first['line'])}{column}: {first['message']}"
    measures = {check.id: check.measure(rows, plan.evaluator) for check in checks_of(feed) if len(rows)}
    return replace(
        staged,
        kept=len(rows),
        rejected=len(checked.rejects),
        first_reject=first_reject,
        rejected_sums=checked.rejected_sums,
        files=files,
        smallest=Smallest.of(rows[ROW_HASH.name].to_numpy()) if feed.compares_rows and len(rows) else None,
        measures={check: measure for check, measure in measures.items() if measure is not None},
    )
