"""Judges a file, commits it, and removes what was staged."""

from contextlib import suppress
from pathlib import Path

from dropload.commit.committer import commit
from dropload.errors import TransientError
from dropload.loads import Outcome
from dropload.seams import Store, Warehouse
from dropload.steps.faults import Interruption, interruption
from dropload.steps.judge import judge
from dropload.steps.review import StagedFile


def finish_load(
    file: StagedFile, store: Store, warehouse: Warehouse, transforms: Path, job: str | None
) -> Outcome | Interruption:
    plan = file.plan
    try:
        findings = judge(file, store, transforms)
        result = (
            findings
            if isinstance(findings, Interruption)
            else commit(warehouse, plan.load, plan.feed, findings, job)
        )
    except Exception as error:
        result = interruption(error, plan.load)
    with suppress(TransientError):  # What is left expires.
        store.clear(plan.folder)
    return result
