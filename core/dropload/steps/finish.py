"""Judges a file, commits it, and removes what was staged."""

from contextlib import suppress
from pathlib import Path

from dropload.errors import PassingError
from dropload.loads import Outcome
from dropload.steps.faults import Interruption, interruption
from dropload.steps.judge import judge
from dropload.steps.review import StagedFile
from dropload.store import Store
from dropload.warehouse import Warehouse
from dropload.warehouse.commit import commit


def finish_load(
    file: StagedFile, store: Store, warehouse: Warehouse, transforms: Path, job: str | None
) -> Outcome | Interruption:
    plan = file.plan
    try:
        verdict = judge(file, store, transforms)
        result = (
            verdict
            if isinstance(verdict, Interruption)
            else commit(warehouse, plan.load, plan.feed, verdict, job)
        )
    except Exception as error:
        result = interruption(error, plan.load)
    with suppress(PassingError):  # What is left expires.
        store.clear(plan.folder)
    return result
