"""Takes the rows that fail a check out of a load that is staged already.

Only the chunks with such rows are staged again, and no transform runs a second time.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

import numpy as np
import pyarrow as pa

from dropload import limits
from dropload.checking.arrays import Numbers
from dropload.checking.records import REJECT_SCHEMA
from dropload.checking.rows import Checked
from dropload.checking.transform import LINE
from dropload.checks.base import EXAMPLES, FailureTally
from dropload.checks.declared import FailingInChunk, FailingInLoad, FailingRow, OwnRows, RowCheck
from dropload.checks.failing_rows import tally_of, with_rejected
from dropload.checks.thresholds import MaxRejected
from dropload.seams import Store
from dropload.steps.faults import retried
from dropload.steps.plan import MemberPlan
from dropload.steps.stage import StagedChunk, write_chunk
from dropload.steps.staged_files import read_staged
from dropload.steps.staged_load import StagedLoad
from dropload.tables import REJECTS


def own_rows(staged: StagedLoad, store: Store) -> OwnRows:
    def read(columns: Sequence[str]) -> Iterator[tuple[str, pa.Table]]:
        for member in staged.members:
            yield from ((member.plan.member.name, rows) for rows in member.rows(store, columns))

    return read


def sifted(staged: StagedLoad, check: RowCheck, found: FailingInLoad, store: Store) -> StagedLoad:
    """Return the load with the found rows rejected, or counted if the check doesn't reject them.

    The load's summaries are left as they were.
    """
    if not found.count:
        return staged
    if check.consequence != "reject":
        return _with_tally(staged, check, found, store)
    is_doomed = not MaxRejected(check.feed).allows(staged.rows_rejected + found.count, staged.rows_read)
    # A refused load keeps only its first rejects, so the others need only be counted.
    listed = min(found.count, limits.REFUSED_REJECTS) if is_doomed else found.count
    again = {
        (plan.number, chunk.address): _without(chunk, plan, check, rows, store)
        for plan, chunk, rows in _by_chunk(islice(found.rows, listed), staged)
    }
    members = [
        replace(member, chunks=[again.get((chunk.member, chunk.address), chunk) for chunk in member.chunks])
        for member in staged.members
    ]
    return replace(staged, members=members, unlisted_rejects=found.count - listed)


def _with_tally(staged: StagedLoad, check: RowCheck, found: FailingInLoad, store: Store) -> StagedLoad:
    tally = FailureTally()
    for plan, chunk, first in _by_chunk(islice(found.rows, EXAMPLES), staged):
        rows = retried(read_staged)(chunk.files[plan.feed.name], store)
        tally += tally_of(rows, check, _failing(rows, first), plan.name_in_messages)
    tally = replace(
        tally, rows=found.count, is_against_table=found.is_against_table, other_seq=found.other_seq
    )
    return replace(staged, later_tallies=(*staged.later_tallies, (check.id, tally)))


def _by_chunk(
    rows: Iterable[FailingRow], staged: StagedLoad
) -> Iterator[tuple[MemberPlan, StagedChunk, list[FailingRow]]]:
    members = {member.plan.member.name: member for member in staged.members}
    for file, of_file in groupby(rows, lambda row: row.file):
        member = members[file]
        starts = [chunk.address.first_line for chunk in member.chunks]
        for after, of_chunk in groupby(of_file, lambda row, starts=starts: bisect_right(starts, row.line)):  # type: ignore[misc]
            yield member.plan, member.chunks[after - 1], list(of_chunk)


def _failing(rows: pa.Table, found: Sequence[FailingRow]) -> FailingInChunk:
    indexes = np.searchsorted(rows[LINE].to_numpy(), [row.line for row in found])
    indexes += [row.cell for row in found]
    return FailingInChunk(indexes, pa.array([row.remark for row in found]))


def _without(
    chunk: StagedChunk, plan: MemberPlan, check: RowCheck, found: Sequence[FailingRow], store: Store
) -> StagedChunk:
    def raw_at(lines: Numbers) -> pa.Array:
        return plan.read(chunk.address, store).records.raw_at(lines)

    read = retried(read_staged)
    rows = read(chunk.files[plan.feed.name], store)
    rejects = REJECT_SCHEMA.empty_table()
    if chunk.rejected:
        rejects = read(chunk.files[REJECTS.name], store, REJECT_SCHEMA.names).cast(REJECT_SCHEMA)
    before = Checked(rows, rejects, rejected_sums=chunk.rejected_sums)
    return write_chunk(chunk, with_rejected(before, check, _failing(rows, found), raw_at), plan, store)
