"""The real steps on a local file, in a scratch store, without Beam or a warehouse."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from dropload import limits
from dropload.commit.findings import Findings
from dropload.errors import TransientError
from dropload.feeds import Feed
from dropload.loads import Delivery, Interruption, Load
from dropload.seams import Store
from dropload.steps.judge import judge
from dropload.steps.staged_files import read_staged
from dropload.steps.staged_load import stage_load


@dataclass(frozen=True)
class DryRun:
    findings: Findings
    store: Store

    def staged(self, table: str) -> Iterator[pa.Table]:
        """What would go into a table, chunk by chunk. It lasts as long as the store."""
        return (read_staged(key, self.store) for key in self.findings.staged.get(table, ()))


def dry_run(
    store: Store, delivery: Delivery, feed: Feed, transforms: Path, chunk_bytes: int = limits.CHUNK_BYTES
) -> DryRun:
    staged = stage_load(Load(delivery=delivery, feed=feed.name), feed, store, transforms, chunk_bytes)
    findings = judge(staged, store, transforms)
    if isinstance(findings, Interruption):
        raise TransientError(findings.cause)
    return DryRun(findings, store)
