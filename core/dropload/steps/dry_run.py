"""The real steps on a local file, in a scratch folder, without Beam or a warehouse."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dropload import limits
from dropload.commit.committer import Findings
from dropload.errors import TransientError
from dropload.feeds import Feed
from dropload.loads import Delivery, Load
from dropload.local.folder import FolderStore
from dropload.seams import Store
from dropload.steps.faults import Interruption
from dropload.steps.judge import judge
from dropload.steps.plan import plan_load
from dropload.steps.review import StagedFile, stage_file


@dataclass(frozen=True)
class Scratch:
    store: Store
    delivery: Delivery


@contextmanager
def scratch_copy(file: Path, name: str) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="dropload-") as home:
        store = FolderStore(Path(home))
        yield Scratch(store, store.deliver(file, name))


def dry_run(
    scratch: Scratch, feed: Feed, transforms: Path, chunk_bytes: int = limits.CHUNK_BYTES
) -> Findings:
    """The findings' staged files last as long as the scratch copy."""
    load = Load(delivery=scratch.delivery, feed=feed.name)
    findings = judge(stage_all(load, feed, scratch.store, transforms, chunk_bytes), scratch.store, transforms)
    if isinstance(findings, Interruption):
        raise TransientError(findings.cause)
    return findings


def stage_all(load: Load, feed: Feed, store: Store, transforms: Path, chunk_bytes: int) -> StagedFile:
    return stage_file(*plan_load(load, feed, store, chunk_bytes), store, transforms)
