"""`write: replace_group`. For each key, all rows of the newest file that has it stand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dropload.codes import Status
from dropload.commit.contestants import contest_between
from dropload.commit.fates import Admitted, Fate, Held
from dropload.commit.findings import Findings
from dropload.commit.holds.answers import open_doubts
from dropload.commit.holds.by_name import later_versions
from dropload.commit.modes.keyed import KeyedMode, KeyedWriter, WinningRows
from dropload.commit.questions import Contest, Facts, TableQuestion
from dropload.commit.writer import insert_staged
from dropload.feeds import Feed
from dropload.ledger.ledger import Ledger
from dropload.loads import Outcome
from dropload.tables import filled_tables


@dataclass(frozen=True)
class _Bundles:
    """Row counts by bundle. A bundle is the groups that occur in the same files, and so share one fate."""

    stored: Mapping[object, int] = field(default_factory=dict)
    sent: Mapping[str, Mapping[object, int]] = field(default_factory=dict)  # By load id.


@dataclass(frozen=True)
class _BundlesOf(TableQuestion[_Bundles]):
    """How many rows do the table and each contender have in each bundle of groups?"""

    contest: Contest


class _GroupWriter(KeyedWriter):
    def _unbeaten(self, contest: Contest, staged: str) -> str:
        """Return a WITH clause that ends in `unbeaten__`: the rows whose group no newer load has."""
        return f"""WITH positions__ AS ({self.positions}),
            rivals__ AS (
                SELECT DISTINCT {self.named_key("kept__")}, positions__.position__
                FROM `{self.feed.name}` AS kept__ JOIN positions__ ON positions__.load_id = kept__._load_id
                WHERE {"TRUE" if contest.has_rivals else "FALSE"}
                    AND NOT (kept__._load_id IN {self.session.texts("own")})),
            offered__ AS (
                SELECT sent__.*, {self.named_key("sent__")}, positions__.position__
                FROM {staged} AS sent__ JOIN positions__ ON positions__.load_id = sent__._load_id),
            unbeaten__ AS (
                SELECT offered__.* FROM offered__ LEFT JOIN rivals__
                    ON {self.same_key("offered__", "rivals__")} AND rivals__.position__ > offered__.position__
                WHERE rivals__.position__ IS NULL)"""

    def wins(self, contest: Contest, staged: str) -> str:
        return f"""{self._unbeaten(contest, staged)},
            wins__ AS (
                SELECT _load_id, position__, {self.key_names}, COUNT(*) AS won__, COUNT(*) AS rows__
                FROM unbeaten__ GROUP BY _load_id, position__, {self.key_names})"""

    def winning_rows(self, contest: Contest, staged: str, added: Sequence[Findings]) -> WinningRows:
        newest = f"QUALIFY position__ = MAX(position__) OVER (PARTITION BY {self.key_names})"
        winners = f"""({self._unbeaten(contest, staged)}
            SELECT * FROM unbeaten__ WHERE TRUE {newest if len(added) > 1 else ""}) AS sent__"""
        return WinningRows(winners, {})

    def insert_into_other_tables(self, contest: Contest, staged: str, added: Sequence[Findings]) -> list[str]:
        script = []
        for summary in filled_tables(self.feed)[1:]:  # A summary gets only the groups that its load won.
            rows = f"""{self.staging.rows_of(summary, added)} AS sent__
                JOIN (SELECT DISTINCT * FROM ({self.stored_keys_of("contenders")}) AS new__) AS won__
                ON {self.has_key("sent__", "won__")} AND won__._load_id = sent__._load_id"""
            script.append(insert_staged(summary, rows))
        return script

    def answer(self, question: TableQuestion[Any]) -> Any:
        if isinstance(question, _BundlesOf):
            return self._bundles(question.contest)
        return super().answer(question)

    def _bundles(self, contest: Contest) -> _Bundles:
        if not (staged := self.staged_rows(contest)):
            return _Bundles()
        sql = f"""{self.wins(contest, staged)},
            bundles__ AS (
                SELECT {self.key_names}, MD5(STRING_AGG(_load_id, ' ' ORDER BY _load_id)) AS bundle__
                FROM wins__ GROUP BY {self.key_names})
            SELECT bundle__, wins__._load_id AS load_id, SUM(rows__) AS n
            FROM bundles__ JOIN wins__ ON {self.same_key("bundles__", "wins__")} GROUP BY 1, 2
            UNION ALL
            SELECT bundle__, '', COUNT(*)
            FROM bundles__ JOIN `{self.feed.name}` AS kept__ ON {self.has_key("kept__", "bundles__")}
            GROUP BY 1"""
        counts = defaultdict[str, dict[object, int]](dict)
        for row in self.session.select(sql, self.contest_values(contest), spill=True):
            counts[row["load_id"]][row["bundle__"]] = int(row["n"])
        return _Bundles(counts.pop("", {}), counts)


class ReplaceGroup(KeyedMode):
    name = "replace_group"
    explanation = "A file replaces all rows that share a key with its own."
    for_senders = "A file replaces all earlier rows with the same {key}, so send each such group whole."
    writer = _GroupWriter
    replaces_rows = replaces_across_names = True

    def __init__(self, ledger: Ledger, facts: Facts) -> None:
        super().__init__(ledger, facts)
        self._sent: Mapping[str, Mapping[object, int]] = {}
        # The table's rows by bundle, counting the files admitted so far.
        self._in_table: dict[object, int] = {}

    @classmethod
    def check_feed(cls, feed: Feed) -> None:
        for summary in feed.summaries:
            if not set(feed.key) <= set(summary.group_by):
                raise ValueError(
                    f"summary {summary.table}: group_by must hold the key, as rows go group by group"
                )

    def look_ahead(self, findings: Sequence[Findings]) -> None:
        """Ask in one query for all the row counts that `max_shrink` needs.

        Otherwise each file that `max_shrink` refuses would cost a new contest.
        """
        good = [one for one in findings if one.status == Status.LOADED]
        if len(good) > 1:
            bundles = self.facts.ask(_BundlesOf(contest_between(good, self.ledger)), _Bundles())
            self._sent, self._in_table = bundles.sent, dict(bundles.stored)

    def admit(self, findings: Findings) -> Fate:
        fate, sent = super().admit(findings), self._sent.get(findings.load.id)
        if not isinstance(fate, Admitted) or not sent:
            return fate
        before = sum(self._in_table.get(bundle, 0) for bundle in sent)
        shrunk = self.shrinkage(before, sum(sent.values()))
        if doubts := open_doubts(shrunk, findings.load, self.ledger):
            return Held((*later_versions(findings, self.ledger), *doubts))
        self._in_table |= sent
        return fate

    def restored_by_undoing(self, load: Outcome) -> list[Outcome]:
        """Return the older loads that may be next in line for one of this load's groups."""
        beneath = self._beneath(load.delivery_id, set())
        return [
            older
            for delivery, older in self.ledger.standing.items()
            # A load that skipped rows may have come late, and nothing records which load beat those rows.
            if self.ledger.rank(older) < self.ledger.rank(load)
            and (delivery in beneath or older.rows_skipped)
        ]

    def _beneath(self, delivery: str, met: set[str]) -> set[str]:
        """Add to `met` the deliveries that this delivery replaced, and return `met`.

        For each of them that no longer stands, also add the deliveries that it had replaced.
        """
        for other in self.ledger.replaced[delivery] - met:
            met.add(other)
            if other not in self.ledger.standing:
                self._beneath(other, met)
        return met
