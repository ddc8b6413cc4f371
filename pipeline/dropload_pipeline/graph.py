"""The graph. Its elements are chunks and staged files, never rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from dropload import limits
from dropload.feeds import Feed
from dropload.loads import Load, Outcome
from dropload.places import open_store, open_warehouse
from dropload.seams import Store
from dropload.settings import Settings
from dropload.steps.chunks import ChunkAddress
from dropload.steps.finish import finish_load
from dropload.steps.plan import Plan, plan_load
from dropload.steps.review import StagedFile
from dropload.steps.stage import StagedChunk, StagedSummary, stage_chunk, stage_summary
from dropload_pipeline.combine import MergePartials, Partial


class LoadDeliveries(beam.PTransform):  # type: ignore[misc]
    """Takes `Load`s, and gives each one's `Outcome`, or an `Interruption` if it must be tried again."""

    def __init__(
        self,
        feeds: Mapping[str, Feed],
        settings: Settings,
        *,
        transforms: Path = Path("feeds"),
        chunk_bytes: int = limits.CHUNK_BYTES,
        job: str | None = None,
    ) -> None:
        super().__init__()
        self._steps = _Steps(dict(feeds), settings, transforms, chunk_bytes, job)

    def expand(self, loads: beam.PCollection) -> beam.PCollection:
        steps = self._steps
        planned = loads | "Plan chunks" >> beam.FlatMap(steps.plan)
        staged = (
            planned
            | "Chunks" >> _only(_Work)
            | "Spread chunks" >> beam.Reshuffle()
            | "Check and stage" >> beam.FlatMap(steps.stage)
        )
        results = [planned | "Plans" >> _only(_Result), staged | "Parts" >> _only(_Result)]
        if any(feed.summaries for feed in steps.feeds.values()):
            results.append(
                staged
                | "Partial summaries" >> _only(Partial)
                | "Key by summary" >> beam.Map(_by_summary)
                | "Combine summaries" >> beam.CombinePerKey(MergePartials())
                | "Stage summaries" >> beam.Map(steps.summarise)
            )
        return (
            results
            | "Collect" >> beam.Flatten()
            | "Key by feed" >> beam.Map(_by_feed)
            | "Gather by feed" >> beam.GroupByKey()
            | "Commit" >> beam.FlatMap(steps.commit)
        )


def _only(kind: type) -> beam.PTransform:
    # In place of tagged outputs, which DaskRunner doesn't keep apart.
    return beam.Filter(lambda element: isinstance(element, kind))


@dataclass(frozen=True)
class _Work:
    plan: Plan
    chunk: ChunkAddress


@dataclass(frozen=True)
class _Result:
    """A plan or a part, on its way to its load's commit."""

    feed: str
    folder: str
    content: Plan | StagedChunk | StagedSummary


def _by_summary(partial: Partial) -> tuple[str, Partial]:
    return partial.plan.folder + partial.summary.table, partial


def _by_feed(item: _Result) -> tuple[str, _Result]:
    # A feed's commits would only get in each other's way, so one worker makes them in turn.
    return item.feed, item


@dataclass
class _Steps:
    feeds: dict[str, Feed]
    settings: Settings
    transforms: Path
    chunk_bytes: int
    job: str | None

    @cached_property
    def store(self) -> Store:
        return open_store(self.settings)

    def plan(self, load: Load) -> Iterator[Any]:
        plan, chunks = plan_load(load, self.feeds[load.feed], self.store, self.chunk_bytes)
        yield _Result(load.feed, plan.folder, plan)
        for chunk in chunks:
            yield _Work(plan, chunk)

    def stage(self, work: Any) -> Iterator[Any]:
        plan = work.plan
        part, partials = stage_chunk(plan, work.chunk, self.store, self.transforms)
        Metrics.counter("dropload", "rows_read").inc(part.report.read if part.report else 0)
        Metrics.counter("dropload", "rows_rejected").inc(part.rejected)
        yield _Result(plan.feed.name, plan.folder, part)
        for summary, table in zip(plan.feed.summaries, partials, strict=False):
            yield Partial(plan, summary, [table])

    def summarise(self, keyed: tuple[str, Partial]) -> _Result:
        plan, summary, tables = keyed[1].plan, keyed[1].summary, keyed[1].tables
        return _Result(plan.feed.name, plan.folder, stage_summary(plan, summary, tables, self.store))

    def commit(self, gathered: tuple[str, Iterable[_Result]]) -> Iterator[Any]:
        plans: list[Plan] = []
        chunks: dict[str, list[StagedChunk]] = defaultdict(list)
        summaries: dict[str, list[StagedSummary]] = defaultdict(list)
        for item in gathered[1]:
            if isinstance(item.content, Plan):
                plans.append(item.content)
            elif isinstance(item.content, StagedChunk):
                chunks[item.folder].append(item.content)
            else:
                summaries[item.folder].append(item.content)
        warehouse = open_warehouse(self.settings)
        for plan in sorted(plans, key=lambda plan: plan.load.delivery.rank):
            in_order = sorted(chunks[plan.folder], key=lambda chunk: chunk.address.first_line)
            file = StagedFile(plan, in_order, summaries[plan.folder])
            result = finish_load(file, self.store, warehouse, self.transforms, self.job)
            if isinstance(result, Outcome) and result.job == self.job:
                Metrics.counter("dropload", "rows_loaded").inc(result.rows_loaded)
            yield result
