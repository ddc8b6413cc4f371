"""Runs the checks that read a table. The commit asks for them, once it knows what else it will change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from dropload import limits
from dropload.checks.declared import FailingInLoad, RowCheck
from dropload.checks.listing import checks_for_the_commit, checks_of, row_checks_of
from dropload.checks.tables import Tables
from dropload.codes import Reason, Status
from dropload.commit.decision import Changes
from dropload.commit.findings import Findings
from dropload.commit.writer import Writer
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.ledger.forgotten import Forgotten
from dropload.seams import Store
from dropload.steps.faults import unless_interrupted
from dropload.steps.judge import judge
from dropload.steps.run_checks import CheckedLoad, judged_findings, with_summaries
from dropload.steps.sifting import sifted
from dropload.steps.skipping import lines_naming_forgotten
from dropload.steps.staged_load import StagedLoad


def suspects_among(
    loads: Sequence[tuple[CheckedLoad, Decimal | None]], writer: Writer, store: Store
) -> frozenset[str]:
    """Return the ids of the loads that may fail a check at their commit. Each comes with its `usual_rows`."""
    checks, found = checks_for_the_commit(writer.feed), set[str]()
    of_files = [check for check in checks if not isinstance(check, RowCheck)]
    for check in (check for check in checks if isinstance(check, RowCheck)):
        found |= check.suspects([unless_interrupted(checked.findings) for checked, _ in loads], writer)
    for checked, usual_rows in loads if of_files else ():
        verdict = unless_interrupted(judge(checked.settled, of_files, store, usual_rows))
        if verdict.status == Status.REFUSED or verdict.doubts or verdict.warnings:
            found.add(checked.plan.load.id)
    return frozenset(found)


@dataclass(frozen=True)
class CheckAtCommit:
    """The last checks of one load."""

    checked: CheckedLoad
    # What the transaction with the load's rows would change, or None if the file is held anyway.
    changes: Changes | None
    writer: Writer
    store: Store
    feeds: Mapping[str, Feed]  # Today's feeds, in which to look up the referenced ones.

    def findings(self, usual_rows: Decimal | None) -> Findings:
        """Run the checks that need the warehouse, and judge the load by all of its checks."""
        settled, feed = self.checked.settled, self.checked.plan.feed
        checks = [check for check in row_checks_of(feed) if check.needs_warehouse]
        try:
            staged = self._with_rejects([check for check in checks if check.consequence == "reject"])
        except Refusal as refusal:
            return Findings.of_error(self.checked.plan.load, refusal, feed)
        for check in checks:
            if check.consequence != "reject" and not staged.unlisted_rejects:
                failing = replace(self._failing(check, staged), is_against_table=True)
                staged = sifted(staged, check, failing, self.store)
        settled = with_summaries(settled, staged, self.store)
        return unless_interrupted(judged_findings(settled, checks_of(feed), self.store, usual_rows))

    def _with_rejects(self, checks: Sequence[RowCheck]) -> StagedLoad:
        """Reject the rows that fail these checks, and then those that fail because others were rejected."""
        staged = self.checked.settled.staged
        for _ in range(limits.CHECK_ROUNDS):
            before = staged.rows_rejected
            for check in checks:
                if not staged.unlisted_rejects:
                    staged = sifted(staged, check, self._failing(check, staged), self.store)
            checks = [check for check in checks if check.is_upset_by_rejects]
            if staged.rows_rejected == before or staged.unlisted_rejects or not checks:
                return staged
        raise Refusal(
            Reason.CHECK,
            f"Each row that {checks[0].title} rejects makes another fail, {limits.CHECK_ROUNDS} times in a "
            "row. To see the first of them, give the check else: refuse.",
        )

    def _failing(self, check: RowCheck, staged: StagedLoad) -> FailingInLoad:
        excused = self._referring_to_the_forgotten(check, staged)
        return check.in_warehouse(self._tables(staged)).without(excused)

    def _referring_to_the_forgotten(self, check: RowCheck, staged: StagedLoad) -> set[tuple[str, int]]:
        """Return the file and line of each row whose reference is missing since its person was forgotten."""
        reference = check.declared.references
        if not reference or not (other := self.feeds.get(reference.feed)) or not other.sensitive_columns:
            return set()
        pairs = [(own, c) for own, theirs in reference.pairs for c in other.columns if c.name == theirs]
        if not pairs:
            return set()
        forgotten = Forgotten.read(self.writer.session, other)
        return set(lines_naming_forgotten(staged, pairs, forgotten, self.store))

    def _tables(self, staged: StagedLoad) -> Tables:
        """Return the tables as they would be after the commit, with the rows that are staged now."""
        name, changes = staged.plan.feed.name, self.changes
        addresses = {name: list(map(self.store.address, staged.keys(name)))}
        findings = replace(unless_interrupted(self.checked.findings), staged=addresses)
        if changes is None:
            return Tables(self.writer, findings, None)
        earlier = list(changes.added)[: list(changes.added).index(findings.load.id)]
        return Tables(self.writer, findings, self.writer.outlook(changes.with_rows_of(findings)), earlier)
