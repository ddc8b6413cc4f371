"""Stages a load's summaries."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from dropload.checking.summaries import finish, merge, merged_in_step, summarise
from dropload.feeds import Feed, Summary
from dropload.seams import Store
from dropload.steps.faults import StepError, as_value, retried
from dropload.steps.staged_files import read_staged, write_staged
from dropload.tables import summary_table


@dataclass(frozen=True)
class StagedSummary:
    files: dict[str, str] = field(default_factory=dict)  # Its staged key, by its table.
    error: StepError | None = None


@dataclass(frozen=True)
class Summarised:
    """The load that a summary describes."""

    feed: Feed
    load_id: str
    source_file: str
    folder: str


def stage_summary(
    load: Summarised, summary: Summary, partials: list[pa.Table], store: Store
) -> StagedSummary:
    try:
        rows = finish(merge(partials) if len(partials) > 1 else partials[0], summary)
        table, lineage = summary_table(load.feed, summary), (load.load_id, load.source_file)
        return StagedSummary({summary.table: retried(write_staged)(rows, table, lineage, load.folder, store)})
    except Exception as error:
        return StagedSummary(error=as_value(error, load.load_id))


def summarise_staged(load: Summarised, keys: Iterable[str], store: Store) -> list[StagedSummary]:
    """What the graph's combine does, but from the staged rows, one file after another."""
    waiting = {summary: list[pa.Table]() for summary in load.feed.summaries}
    for key in keys if waiting else ():
        rows = retried(read_staged)(key, store)
        waiting = {s: merged_in_step([*partials, summarise(rows, s)]) for s, partials in waiting.items()}
    return [
        stage_summary(load, summary, partials, store) for summary, partials in waiting.items() if partials
    ]
