"""The evidence from which sums without a label are found. That of any chunks adds up, in their order."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, in_one_piece, is_one_of, to_mask
from dropload.checking.sums import rough_sum
from dropload.feeds import Feed
from dropload.feeds.base import NUMBERS, TIMES

_NUMBER_COLUMNS, _GROUPING_COLUMNS = 20, 10  # The last and the first so many are looked at.
CANDIDATES = ("greatest", "least", "first", "last")  # A column's values that may be a grand total.
NO_GROUP = ["NULL", "ALL", "All", "(all)", "(All)", "*", "-", "Result"]


@dataclass(frozen=True)
class ColumnSums:
    """Figures of some rows. The last axis of each array runs through `summed_columns`."""

    totals: Numbers
    candidates: Numbers  # For each of `CANDIDATES`.
    ungrouped: Numbers  # For each of `grouping_columns`: the sums of the rows that have no value there.

    @classmethod
    def of(cls, rows: pa.Table, feed: Feed) -> Self | None:
        """Sum up some rows, or return None if the feed reads no numbers."""
        if not (numbers := rows.select(summed_columns(feed))).num_columns:
            return None
        groups = grouping_columns(feed)
        ungrouped = np.zeros((len(groups), numbers.num_columns))
        for at, lacking in enumerate(lacks_a_value(rows[name]) for name in groups):
            if lacking.any():
                ungrouped[at] = list(map(rough_sum, numbers.filter(lacking).columns))
        candidates = [
            [*reversed(pc.min_max(column).as_py().values()), column[0].as_py(), column[-1].as_py()]
            for column in numbers.columns
        ]
        return cls(np.array(list(map(rough_sum, numbers.columns))), np.array(candidates, float).T, ungrouped)

    def __add__(self, later: "ColumnSums") -> "ColumnSums":
        ours, theirs = self.candidates, later.candidates
        candidates = np.stack([np.fmax(ours[0], theirs[0]), np.fmin(ours[1], theirs[1]), ours[2], theirs[3]])
        return ColumnSums(self.totals + later.totals, candidates, self.ungrouped + later.ungrouped)


def summed_columns(feed: Feed) -> list[str]:
    numbers = (column.name for column in feed.file_columns if column.type in NUMBERS)
    return [name for name in numbers if not re.search("(?i)(^|_)id$", name)][-_NUMBER_COLUMNS:]


def grouping_columns(feed: Feed) -> list[str]:
    return [c.name for c in feed.file_columns if c.type in ("string", "int64", *TIMES)][:_GROUPING_COLUMNS]


def lacks_a_value(values: pa.ChunkedArray) -> Mask:
    """Mark each NULL, and each text that stands for all groups at once."""
    whole = in_one_piece(values)
    lacking = to_mask(whole.is_null()) if whole.null_count else np.zeros(len(whole), np.bool_)
    return lacking | is_one_of(whole, NO_GROUP) if whole.type == pa.string() else lacking
