"""Picks the rejects that a refused file keeps, and counts all of them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dropload import limits
from dropload.checking.arrays import Mask
from dropload.seams import Store
from dropload.steps.staged_files import read_staged, write_staged
from dropload.steps.staged_load import StagedLoad
from dropload.tables import REJECTS

_EXAMPLES = 10
_OF_CHECKS = ("rule", "unique", "reference")

Kind = tuple[str | None, str]  # A column and a reason.


def first_rejects(
    keys: Sequence[str], staged: StagedLoad, store: Store
) -> tuple[list[str], tuple[tuple[str | None, str, int], ...]]:
    """Stage the file's first rejects, and the first few of each kind. Return those keys, and all counts."""
    kept, counts = [], Counter[Kind]()
    for key in keys:
        if (keeping := _to_keep(read_staged(key, store, ["column_name", "reason"]), counts)).any():
            rejects = read_staged(key, store)
            lineage = staged.plan.load.id, rejects["source_file"][0].as_py()
            kept.append(write_staged(rejects.filter(keeping), REJECTS, lineage, staged.plan.folder, store))
    if staged.unlisted_rejects:  # The check that doomed the file listed only the first of its rows.
        of_checks = (kind for kind in counts if kind[1] in _OF_CHECKS)
        counts[max(of_checks, key=counts.__getitem__)] += staged.unlisted_rejects
    return kept, tuple((*kind, count) for kind, count in counts.items())


def _to_keep(rejects: pa.Table, counts: Counter[Kind]) -> Mask:
    """Return a mask of the rejects to keep, given the counts of those before them, and add to the counts."""
    numbered = rejects.append_column("at", pa.array(np.arange(len(rejects))))
    keeping = np.arange(len(rejects)) < limits.REFUSED_REJECTS - counts.total()
    groups = numbered.group_by(["column_name", "reason"], use_threads=False).aggregate([("at", "list")])
    for column, reason, places in zip(
        groups["column_name"], groups["reason"], groups["at_list"], strict=True
    ):
        kind = column.as_py(), reason.as_py()
        keeping[places.values.to_numpy()[: max(_EXAMPLES - counts[kind], 0)]] = True
        counts[kind] += len(places)
    return keeping
