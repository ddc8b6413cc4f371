"""Runs the checks of a whole load that need only its files. warehouse_checks.py has the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from dropload import limits
from dropload.checks.base import Check
from dropload.checks.listing import checks_before_the_commit, checks_for_the_commit, row_checks_of
from dropload.codes import Status
from dropload.commit.findings import Findings
from dropload.loads import Interruption
from dropload.seams import Store
from dropload.steps.faults import interruption
from dropload.steps.judge import judge
from dropload.steps.plan import Plan
from dropload.steps.refused_rejects import first_rejects
from dropload.steps.settle import SettledLoad
from dropload.steps.sifting import own_rows, sifted
from dropload.steps.staged_load import StagedLoad
from dropload.tables import REJECTS


@dataclass(frozen=True)
class CheckedLoad:
    """A load that is ready for its commit, or that must be tried again."""

    settled: SettledLoad
    findings: Findings | Interruption  # Findings here name their staged files by address, not by key.

    @property
    def plan(self) -> Plan:
        return self.settled.staged.plan


def check_load(settled: SettledLoad, store: Store, job: str | None) -> CheckedLoad:
    """Run the checks that need no warehouse. The findings say whether any are left for the commit."""
    feed = settled.staged.plan.feed
    try:
        settled = with_own_rows_checked(settled, store)
        findings = judged_findings(settled, checks_before_the_commit(feed), store)
    except Exception as error:
        return CheckedLoad(settled, interruption(error, settled.staged.plan.load.id))
    if isinstance(findings, Findings):
        awaits_checks = bool(checks_for_the_commit(feed)) and findings.status in (Status.LOADED, Status.EMPTY)
        findings = replace(findings, job=job, awaits_checks=awaits_checks)
    return CheckedLoad(settled, findings)


def with_own_rows_checked(settled: SettledLoad, store: Store) -> SettledLoad:
    """Run the checks that compare a load's rows with each other."""
    staged = settled.staged
    for check in () if settled.error else row_checks_of(staged.plan.feed):
        if not staged.unlisted_rejects:
            staged = sifted(staged, check, check.in_load(own_rows(staged, store)), store)
    return with_summaries(settled, staged, store)


def with_summaries(settled: SettledLoad, staged: StagedLoad, store: Store) -> SettledLoad:
    """Return a settled load with its sifted rows, which are summarised again if any were rejected."""
    if staged.rows_rejected == settled.staged.rows_rejected or staged.unlisted_rejects:
        return replace(settled, staged=staged)
    staged = staged.summarised_again(store)
    return replace(
        settled, staged=staged, error=next(filter(None, (s.error for s in staged.summaries)), None)
    )


def judged_findings(
    settled: SettledLoad, checks: Sequence[Check], store: Store, usual_rows: Decimal | None = None
) -> Findings | Interruption:
    """Judge a load, keep only the first rejects if it is refused, and name its staged files by address."""
    if isinstance(found := judge(settled, checks, store, usual_rows), Interruption):
        return found
    keys = found.staged
    if found.status == Status.REFUSED and found.rows_rejected > limits.REFUSED_REJECTS:
        kept, counts = first_rejects(keys[REJECTS.name], settled.staged, store)
        keys, found = {REJECTS.name: kept}, replace(found, reject_counts=counts)
    return replace(found, staged={table: list(map(store.address, own)) for table, own in keys.items()})
