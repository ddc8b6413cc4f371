"""The pipeline's Beam graph. Its elements are chunks and staged files, never single rows."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import apache_beam as beam
from apache_beam.metrics import Metrics

from dropload import limits
from dropload.feeds import Feed
from dropload.feeds.references import feeds_reached_from, turn_of
from dropload.formats.opening.pgp import Keys
from dropload.loads import Interruption, Load, Outcome
from dropload.places import Place
from dropload.settings import Settings
from dropload.steps.chunks import ChunkAddress
from dropload.steps.finish import commit_loads
from dropload.steps.plan import MemberPlan, Plan, plan_load
from dropload.steps.run_checks import CheckedLoad, check_load
from dropload.steps.settle import SettledLoad, settle
from dropload.steps.stage import StagedChunk, stage_chunk
from dropload.steps.staged_load import StagedLoad
from dropload.steps.summaries import Shard, StagedSummary, SummaryTarget, shards_of, stage_summary
from dropload_pipeline.combine import MergeShards

T = TypeVar("T")


class LoadDeliveries(beam.PTransform):  # type: ignore[misc]
    """A Beam transform that reads, checks and commits a PCollection of `Load`s.

    It outputs each load's `Outcome`, or an `Interruption` if the load must be tried again. `transforms` is
    the feeds folder, where the feeds' Python transforms are found.
    """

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
        results = [planned | "Plans" >> _only(_Result), staged | "Staged chunks" >> _only(_Result)]
        if any(feed.summaries for feed in steps.feeds.values()):
            results.append(
                staged
                | "Partial summaries" >> _only(Shard)
                | "Key by shard" >> beam.Map(_by_shard)
                | "Combine summaries" >> beam.CombinePerKey(MergeShards())
                | "Stage summaries" >> beam.Map(steps.summarise)
            )
        return (
            results
            | "Collect" >> beam.Flatten()
            | "Key by feed" >> beam.Map(steps.by_feed)
            | "Gather by feed" >> beam.GroupByKey()
            | "Settle" >> beam.Map(steps.settle)
            | "Run the checks" >> beam.Map(steps.check)
            # Beam can't narrow a union, so it would refuse a later step that takes only outcomes.
            | "Commit" >> beam.FlatMap(steps.commit).with_output_types(Any)
        )


def _only(kind: type) -> beam.PTransform:
    """Keep the elements of one type. Tagged outputs won't do, since DaskRunner doesn't keep them apart."""
    return beam.Filter(lambda element: isinstance(element, kind)).with_output_types(kind)


class _Parcel(Generic[T]):
    """An element whose content is pickled once. Beam would do that at each step, to estimate its size."""

    def __init__(self, content: T) -> None:
        self._pickled = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)

    def opened(self) -> T:
        return cast(T, pickle.loads(self._pickled))


class _Work(_Parcel[tuple[SummaryTarget, MemberPlan, ChunkAddress]]):
    """A chunk that is still to be checked."""


class _Result(_Parcel[Plan | StagedChunk | StagedSummary]):
    """A plan, staged chunk or staged summary, with the feed and the staging folder of its load."""

    def __init__(self, feed: str, folder: str, content: Plan | StagedChunk | StagedSummary) -> None:
        super().__init__(content)
        self.feed, self.folder = feed, folder


def _assembled(results: Iterable[_Result]) -> list[StagedLoad]:
    """Put each load together from its plan, chunks and summaries."""
    plans: list[Plan] = []
    chunks = defaultdict[str, list[StagedChunk]](list)
    summaries = defaultdict[str, list[StagedSummary]](list)
    for result in results:
        match result.opened():
            case Plan() as plan:
                plans.append(plan)
            case StagedChunk() as chunk:
                chunks[result.folder].append(chunk)
            case StagedSummary() as summary:
                summaries[result.folder].append(summary)
    return [StagedLoad.gathered(plan, chunks[plan.folder], summaries[plan.folder]) for plan in plans]


def _by_shard(shard: Shard) -> tuple[str, Shard]:
    return shard.key, shard


@dataclass
class _Steps:
    feeds: dict[str, Feed]
    settings: Settings
    transforms: Path
    chunk_bytes: int
    job: str | None

    @cached_property
    def place(self) -> Place:
        return Place(self.settings, self.transforms)

    def plan(self, load: Load) -> Iterator[_Result | _Work]:
        feed = self.feeds[load.feed]
        keys = Keys(self.place.secrets, self.transforms)
        plan, work = plan_load(load, feed, self.place.store, self.chunk_bytes, keys=keys)
        yield _Result(load.feed, plan.folder, plan)
        target = SummaryTarget.of(plan)
        for member, chunk in work:
            yield _Work((target, member, chunk))

    def stage(self, work: _Work) -> Iterator[_Result | Shard]:
        target, member, address = work.opened()
        chunk, partials = stage_chunk(member, address, self.place.store, self.transforms)
        yield _Result(target.feed.name, target.folder, chunk)
        for summary, table in zip(target.feed.summaries, partials, strict=False):
            yield from shards_of(target, summary, table, self.place.store)

    def summarise(self, keyed: tuple[str, Shard]) -> _Result:
        shard = keyed[1]
        return _Result(shard.load.feed.name, shard.load.folder, stage_summary(shard, self.place.store))

    def by_feed(self, result: _Result) -> tuple[str, _Result]:
        """Key a result by its feed. Feeds that reference others, or are referenced, share one key."""
        return "" if result.feed in self._linked_feeds else result.feed, result

    @cached_property
    def _linked_feeds(self) -> set[str]:
        links = {name: feeds_reached_from(name, self.feeds) & self.feeds.keys() for name in self.feeds}
        return {linked for name, others in links.items() if others for linked in (name, *others)}

    def settle(self, gathered: tuple[str, Iterable[_Result]]) -> list[SettledLoad]:
        return [settle(load, self.place.store, self.transforms) for load in _assembled(gathered[1])]

    def check(self, loads: list[SettledLoad]) -> list[CheckedLoad]:
        return [check_load(load, self.place.store, self.job) for load in loads]

    def commit(self, loads: list[CheckedLoad]) -> Iterator[Outcome | Interruption]:
        """Commit the loads feed by feed, each after the feeds that it references."""
        by_feed = defaultdict[tuple[int, str], list[CheckedLoad]](list)
        for load in loads:
            by_feed[turn_of(load.plan.feed.name, self.feeds), load.plan.feed.name].append(load)
        for result in (r for turn in sorted(by_feed) for r in commit_loads(by_feed[turn], self.place)):
            if isinstance(result, Outcome) and result.job == self.job:
                for counter in "rows_read", "rows_loaded", "rows_rejected":
                    Metrics.counter("dropload", counter).inc(getattr(result, counter))
            yield result
