"""Adds up what a file's chunks showed, and has those read again that the whole would read otherwise.

The plan presumed a layout and a notation from the file's head. Nearly always the whole agrees.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from dropload.checking.evidence import added_up
from dropload.checking.notation import settle
from dropload.checking.summaries import merged_in_step
from dropload.seams import Store
from dropload.steps.chunks import ChunkAddress, StoredChunks
from dropload.steps.plan import Plan
from dropload.steps.stage import Report, StagedChunk, StagedSummary, stage_chunk, stage_summary


@dataclass(frozen=True)
class StagedFile:
    plan: Plan
    chunks: list[StagedChunk]  # In order.
    summaries: list[StagedSummary]

    @property
    def reports(self) -> list[Report]:
        return [chunk.report for chunk in self.chunks if chunk.report]

    @property
    def is_read(self) -> bool:
        return not self.plan.error and len(self.reports) == len(self.chunks)


def stage_file(plan: Plan, addresses: Sequence[ChunkAddress], store: Store, transforms: Path) -> StagedFile:
    """What the graph spreads over its workers, one chunk after another."""
    chunks, waiting = [], [list[pa.Table]() for _ in plan.feed.summaries]
    for address in addresses:
        chunk, partials = stage_chunk(plan, address, store, transforms)
        chunks.append(chunk)
        if partials:
            waiting = [merged_in_step([*tables, new]) for tables, new in zip(waiting, partials, strict=True)]
    summaries = [
        stage_summary(plan, summary, tables, store)
        for summary, tables in zip(plan.feed.summaries, waiting, strict=True)
        if tables
    ]
    return StagedFile(plan, chunks, summaries)


def with_layout_settled(file: StagedFile, store: Store, transforms: Path) -> StagedFile:
    plan = file.plan
    chunks = StoredChunks(plan.load.delivery, plan.folder, store, (chunk.address for chunk in file.chunks))
    while (layout := file.plan.layout) and file.is_read:
        revised = layout.revised([report.seen for report in file.reports], chunks, plan.feed)
        if revised == layout:
            break
        starts = [address.first_line for address in chunks.addresses]
        lines = map(range, starts, [*starts[1:], sys.maxsize])
        changed = [not layout.reads_alike(revised, those) for those in lines]
        file = _staged_again(
            replace(file, plan=replace(file.plan, layout=revised)), changed, store, transforms
        )
    return file


def with_notation_settled(file: StagedFile, store: Store, transforms: Path) -> StagedFile:
    """Refuses a file that leaves a notation in doubt."""
    plan = file.plan
    if not plan.layout or not file.is_read:
        return file
    evidence = added_up(report.evidence for report in file.reports)
    notations, doubts = settle(plan.notations, evidence, plan.feed, plan.layout.implies_point)
    for doubt in doubts.values():
        raise doubt
    revised = [name for name in evidence if notations[name] != plan.notations[name]]
    changed = [
        any(report.evidence[name].tallies for name in revised if name in report.evidence)
        for report in file.reports
    ]
    return _staged_again(replace(file, plan=replace(plan, notations=notations)), changed, store, transforms)


def _staged_again(file: StagedFile, changed: list[bool], store: Store, transforms: Path) -> StagedFile:
    if not any(changed):
        return file
    if file.plan.feed.summaries:  # The chunks' shares in those have been merged, and can't be taken out.
        return stage_file(file.plan, [chunk.address for chunk in file.chunks], store, transforms)
    chunks = [
        stage_chunk(file.plan, chunk.address, store, transforms)[0] if again else chunk
        for chunk, again in zip(file.chunks, changed, strict=True)
    ]
    return replace(file, chunks=chunks)
