"""Takes the rows of forgotten people out of a load that is staged and checked already.

So a file's totals and its own checks still go by all of its rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, to_mask
from dropload.checking.row_hashes import Smallest
from dropload.checking.transform import LINE
from dropload.codes import Status
from dropload.feeds import Column
from dropload.ledger.forgotten import Forgotten
from dropload.loads import Interruption
from dropload.seams import Store
from dropload.steps.faults import retried
from dropload.steps.judge import as_loaded, judge
from dropload.steps.plan import MemberPlan
from dropload.steps.run_checks import CheckedLoad
from dropload.steps.stage import StagedChunk
from dropload.steps.staged_files import read_staged, write_staged
from dropload.steps.staged_load import StagedLoad
from dropload.tables import ROW_HASH, feed_table


def skipping_forgotten(checked: CheckedLoad, forgotten: Forgotten, store: Store) -> CheckedLoad:
    """Return a load without the rows of forgotten people. What its checks have found so far stays."""
    settled, findings = checked.settled, checked.findings
    if isinstance(findings, Interruption) or findings.status != Status.LOADED:
        return checked
    if (staged := without_forgotten(settled.staged, forgotten, store)) is settled.staged:
        return checked
    for error in filter(None, (summary.error for summary in staged.summaries)):
        return CheckedLoad(replace(settled, error=error), judge(replace(settled, error=error), [], store))
    left = as_loaded(staged, settled.conclusions)
    counts = {name: getattr(left, name) for name in ("rows_loaded", "rows_skipped", "rows_forgotten")}
    addresses = {table: list(map(store.address, keys)) for table, keys in left.staged.items()}
    return CheckedLoad(
        replace(settled, staged=staged), replace(findings, sample=left.sample, staged=addresses, **counts)
    )


def without_forgotten(staged: StagedLoad, forgotten: Forgotten, store: Store) -> StagedLoad:
    """Return the load without those rows, and summarised again. Return the same load if it has none."""
    if not forgotten.columns:
        return staged
    members = [
        replace(member, chunks=[_without(chunk, member.plan, forgotten, store) for chunk in member.chunks])
        for member in staged.members
    ]
    sifted = replace(staged, members=members)
    return sifted.summarised_again(store) if sifted.rows_forgotten else staged


def lines_naming_forgotten(
    staged: StagedLoad, pairs: Sequence[tuple[str, Column]], forgotten: Forgotten, store: Store
) -> Iterator[tuple[str, int]]:
    """Yield the file and line of each row that refers to a forgotten person of another feed.

    Each pair has one of the load's own columns, and the other feed's column that it refers to.
    """
    pairs = [(own, theirs) for own, theirs in pairs if theirs.name in forgotten.columns]
    for member in staged.members if pairs else ():
        for rows in member.rows(store, list(dict(pairs))):
            lines = rows[LINE].filter(_naming_forgotten(rows, pairs, forgotten)).to_pylist()
            yield from ((member.plan.member.name, line) for line in lines)


def _without(chunk: StagedChunk, plan: MemberPlan, forgotten: Forgotten, store: Store) -> StagedChunk:
    if not chunk.kept:
        return chunk
    feed, table = plan.feed, feed_table(plan.feed)
    rows = retried(read_staged)(chunk.files[feed.name], store)
    going = _naming_forgotten(rows, [(name, feed.column(name)) for name in forgotten.columns], forgotten)
    if not going.any():
        return chunk
    rows = rows.filter(~going)
    files = {name: key for name, key in chunk.files.items() if name != feed.name}
    if len(rows):
        files[feed.name] = retried(write_staged)(
            rows, table, (plan.load_id, plan.member.name), plan.folder, store
        )
    smallest = Smallest.of(rows[ROW_HASH.name].to_numpy()) if chunk.smallest and len(rows) else None
    return replace(chunk, kept=len(rows), forgotten=int(going.sum()), files=files, smallest=smallest)


def _naming_forgotten(rows: pa.Table, pairs: Sequence[tuple[str, Column]], forgotten: Forgotten) -> Mask:
    mask = np.zeros(len(rows), np.bool_)
    for name, column in pairs:
        values = rows[name].combine_chunks()
        if found := forgotten.among(pc.unique(values).drop_null().to_pylist(), column):
            mask |= to_mask(pc.is_in(values, pa.array(found, values.type)))
    return mask
