"""Reads and checks one chunk, and stages its rows and rejects as Parquet."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dropload.checking.evidence import Evidence
from dropload.checking.rows import Checked, check_records, transformed
from dropload.checking.summaries import finish, merge, summarise
from dropload.feeds import Summary
from dropload.formats.left_out import LeftOut
from dropload.logs import log
from dropload.seams import Store
from dropload.steps.chunks import ChunkAddress, fresh_key
from dropload.steps.faults import Trouble, trouble
from dropload.steps.plan import Plan
from dropload.tables import REJECTS


@dataclass(frozen=True)
class Report:
    """What a chunk showed about its file."""

    read: int
    seen: Any  # For the layout.
    evidence: dict[str, Evidence]  # By column.
    left_out: LeftOut


@dataclass(frozen=True)
class StagedChunk:
    address: ChunkAddress
    report: Report | None = None  # None if it couldn't be read. A transform's error leaves it standing.
    kept: int = 0
    rejected: int = 0
    first_reject: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # Staged keys, by table.
    error: Trouble | None = None


@dataclass(frozen=True)
class StagedSummary:
    files: dict[str, str] = field(default_factory=dict)
    error: Trouble | None = None


def stage_chunk(
    plan: Plan, address: ChunkAddress, store: Store, transforms: Path
) -> tuple[StagedChunk, list[pa.Table]]:
    """The staged chunk, and a partial for each of the feed's summaries if any row was kept."""
    assert plan.layout, "a plan with chunks has one"
    feed, staged = plan.feed, StagedChunk(address)
    try:
        reading = plan.layout.read(address.fetch(plan.load.delivery, store), feed)
        records = reading.records
        constants = {name: pa.repeat(text, len(records.lines)) for name, text in plan.from_path.items()}
        checked = check_records(replace(records, columns=records.columns | constants), feed, plan.notations)
        evidence = {name: seen for name, seen in checked.evidence.items() if name not in constants}
        read = len(checked.rows) + len(checked.rejects)
        staged = replace(staged, report=Report(read, reading.seen, evidence, reading.left_out))
        checked = transformed(checked, records, feed, plan.notations, transforms)
        staged = _written(staged, checked, plan, store)
        partials = [summarise(checked.rows, summary) for summary in feed.summaries if staged.kept]
    except Exception as error:
        return replace(staged, error=trouble(error, plan.load)), []
    log("chunk_staged", load_id=plan.load.id, first_line=address.first_line, rows=read, of=plan.chunk_count)
    return staged, partials


def _written(staged: StagedChunk, checked: Checked, plan: Plan, store: Store) -> StagedChunk:
    tables = {plan.feed.name: checked.rows, REJECTS.name: checked.rejects}
    files = {table: _write(rows, plan, store) for table, rows in tables.items() if len(rows)}
    first_reject = None
    for first in checked.rejects.slice(0, 1).to_pylist():
        column = f", column {first['column_name']}" if first["column_name"] else ""
        first_reject = f"line {first['line']}{column}: {first['message']}"
    return replace(
        staged, kept=len(checked.rows), rejected=len(checked.rejects), first_reject=first_reject, files=files
    )


def stage_summary(plan: Plan, summary: Summary, partials: list[pa.Table], store: Store) -> StagedSummary:
    try:
        partial = merge(partials) if len(partials) > 1 else partials[0]
        return StagedSummary({summary.table: _write(finish(partial, summary), plan, store)})
    except Exception as error:
        return StagedSummary(error=trouble(error, plan.load))


def _write(rows: pa.Table, plan: Plan, store: Store) -> str:
    # The file is read once and deleted: compressing it would cost more than all the checks do.
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        store_schema=False,
        write_batch_size=65_536,
    )
    key = fresh_key(plan.folder, ".parquet")
    store.put(key, sink.getvalue().to_pybytes())
    return key
