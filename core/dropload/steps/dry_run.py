"""Runs a load's real steps on a local file, in a scratch store, without Beam or a warehouse."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from dropload import limits
from dropload.checking.arrays import nfc
from dropload.checking.rows import every_fault
from dropload.checks.declared import Declared
from dropload.checks.listing import checks_of, checks_of_a_dry_run
from dropload.codes import Status
from dropload.commit.findings import Findings
from dropload.feeds import Feed
from dropload.loads import Delivery, Load
from dropload.seams import Secrets, Store
from dropload.steps.faults import unless_interrupted
from dropload.steps.judge import judge
from dropload.steps.run_checks import with_own_rows_checked
from dropload.steps.settle import settle
from dropload.steps.stage import with_path_values
from dropload.steps.staged_files import read_staged
from dropload.steps.staged_load import StagedLoad, stage_load
from dropload.tables import REJECTS


@dataclass(frozen=True)
class DryRun:
    findings: Findings
    store: Store
    load: StagedLoad

    def staged(self, table: str) -> Iterator[pa.Table]:
        """Yield the rows that would go into a table, chunk by chunk. They last only as long as the store."""
        return (read_staged(key, self.store) for key in self.findings.staged.get(table, ()))

    def further_faults(self) -> Iterator[pa.Table]:
        """Yield, in the shape of rejects, each rejected row's faults beyond its first failing column."""
        for member in self.load.members if self.findings.rows_rejected else ():
            plan = member.plan
            for chunk in (chunk for chunk in member.chunks if chunk.rejected):
                first = read_staged(chunk.files[REJECTS.name], self.store).select(["line", "column_name"])
                records = plan.read(chunk.address, self.store).records
                is_rejected = np.isin(records.lines, first["line"].to_numpy())
                records = with_path_values(records.only(is_rejected), plan)
                faults = every_fault(records, plan.notations, plan.evaluator)
                yield faults.join(first, first.column_names, join_type="left anti").sort_by("line")

    def checks_left_out(self) -> list[str]:
        """Name the checks, and the parts of checks, that need the warehouse."""
        checks = (check for check in checks_of(self.load.plan.feed) if isinstance(check, Declared))
        return [
            f"{check.title}, against the stored rows"
            if check.declared.unique or check.declared.rule
            else check.title
            for check in checks
            if check.needs_warehouse
        ]

    def rows_discarded(self) -> int:
        """Count the rows that an upsert would discard, since another row of the file has their key."""
        feed = self.load.plan.feed
        if not feed.mode.keeps_one_row_a_key or not self.findings.rows_loaded:
            return 0
        keys = pa.concat_tables(
            pa.table({name: nfc(rows[name].combine_chunks()) for name in feed.key})
            for rows in self.staged(feed.name)
        )
        return len(keys) - len(keys.group_by(list(feed.key)).aggregate([]))


def dry_run(
    store: Store,
    delivery: Delivery,
    feed: Feed,
    transforms: Path,
    chunk_bytes: int = limits.CHUNK_BYTES,
    secrets: Secrets | None = None,
) -> DryRun:
    staged = stage_load(
        Load(delivery=delivery, feed=feed.name), feed, store, transforms, chunk_bytes, secrets=secrets
    )
    settled = with_own_rows_checked(settle(staged, store, transforms), store)
    findings = unless_interrupted(judge(settled, checks_of_a_dry_run(feed), store))
    if findings.doubts:
        said = (f"{doubt.evidence} {doubt.cures[0]}" for doubt in findings.doubts)
        message = " ".join([*said, findings.message or ""]).strip()
        findings = replace(findings, status=Status.HELD, reason=findings.doubts[0].reason, message=message)
    return DryRun(findings, store, settled.staged)
