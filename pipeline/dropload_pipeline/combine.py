"""Merges the chunks' partial summaries."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

import apache_beam as beam
import pyarrow as pa

from dropload.checking.summaries import merged_in_step
from dropload.feeds import Summary
from dropload.steps.summaries import Summarised


@dataclass(frozen=True)
class Partial:
    load: Summarised
    summary: Summary
    tables: list[pa.Table]


class MergePartials(beam.CombineFn):  # type: ignore[misc]
    def create_accumulator(self) -> Partial | None:
        return None

    def add_input(self, merged: Partial | None, partial: Partial) -> Partial:
        return (
            replace(partial, tables=merged_in_step([*merged.tables, *partial.tables])) if merged else partial
        )

    def merge_accumulators(self, accumulators: Iterable[Partial | None]) -> Partial | None:
        return reduce(self.add_input, filter(None, accumulators), self.create_accumulator())

    def extract_output(self, merged: Partial) -> Partial:
        return merged
