"""What the write modes with a `key` share.

Their files enter a contest, in which SQL decides for each key whose rows stand. In that SQL, a row's
`position__` is the position of its load in the contest's order. A stored load that isn't listed there is
older than every contender. Our own names end in __, so that they clash with no name in a feed.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple

from dropload.codes import Status
from dropload.commit.decision import Changes
from dropload.commit.fates import Admitted, Fate, TurnedAway
from dropload.commit.findings import Findings
from dropload.commit.holds.by_name import earlier_sending, later_versions
from dropload.commit.modes.base import WriteMode
from dropload.commit.questions import Contest, KeysClash, Score, TableQuestion
from dropload.commit.writer import Outlook, Writer, comparable, insert_staged
from dropload.feeds import Feed
from dropload.feeds.name_dates import dates_in
from dropload.feeds.version_names import is_later_version
from dropload.ledger.history import Interest
from dropload.ledger.rank import rank
from dropload.loads import Outcome
from dropload.tables import CELL, feed_table, tables_of


@dataclass(frozen=True)
class CoveredBy(TableQuestion[frozenset[tuple[str, str]]]):
    """Which contender has every key of which of these staged loads? The answer has pairs of load ids."""

    addresses: tuple[str, ...]
    contest: Contest


class KeyedMode(WriteMode):
    own_keys: ClassVar[tuple[str, ...]] = ("key",)

    @classmethod
    def interest(cls, findings: Sequence[Findings], feed: Feed) -> Interest:
        # A file ranks at most one day after its arrival, so any newer file arrived after this time.
        since = min(rank(one.load.delivery, feed)[0] for one in findings) - timedelta(days=2)
        return replace(super().interest(findings, feed), arrived_since=since)

    def one_transaction(self, findings: Sequence[Findings]) -> Sequence[Findings]:
        """Return the first findings that can share one contest.

        Stop before a file whose fate depends on the rows that an earlier file of the contest leaves.
        """
        companies, deliveries, before = set(), set(), list[Findings]()
        for number, one in enumerate(findings):
            if one.status in (Status.LOADED, Status.UNDONE):
                delivery = one.load.delivery.id
                is_alone = delivery in self.ledger.standing or self._may_be_held(one, before)
                companies.add(one.load.id if is_alone else self.company_of(one))
                if len(companies) > 1 or delivery in deliveries:
                    return findings[:number]
                deliveries.add(delivery)
                before.append(one)
        return findings

    def _may_be_held(self, findings: Findings, before: Sequence[Findings]) -> bool:
        """Say whether a file's checks, name or bytes may raise a doubt, given the files before it.

        Such a file gets a transaction of its own, since among others each one would cost a whole new contest.
        """
        name, content = findings.load.delivery.name, findings.content_hash
        if findings.doubts or earlier_sending(findings, self.ledger) or later_versions(findings, self.ledger):
            return True
        if not self.feed.holds_resends or not before:
            return False
        is_back = before[-1].content_hash != content and any(one.content_hash == content for one in before)
        names = (one.load.delivery.name for one in before)
        return (is_back and not dates_in(name)) or any(is_later_version(other, name) for other in names)

    def company_of(self, findings: Findings) -> Hashable:
        """Return a value that is equal for new files that can share a contest."""
        return None

    def admit(self, findings: Findings) -> Fate:
        before, _ = self._neighbours(findings)
        if findings.load.force or self.feed.same_bytes == "load" or before is None:
            return Admitted()
        counts = before.status != Status.UNDONE and self.ledger.mode_of(before) == self.feed.written_by
        if counts and before.content_hash == findings.content_hash:
            message = f"The version before it under this name, {before.load_id}, has the same bytes."
            return TurnedAway(Status.DUPLICATE, message)
        return Admitted()

    def revived_by(self, findings: Findings) -> Outcome | None:
        """Return the next version of this file's name, if it was wrongly skipped as a duplicate.

        Suppose that a name has the versions A, B and A again, and that B commits last. Until then, the second
        A looked like a duplicate of the first.
        """
        _, after = self._neighbours(findings)
        if after and after.status == Status.DUPLICATE and after.reason is None:
            return after if after.content_hash != findings.content_hash else None
        return None

    def _neighbours(self, findings: Findings) -> tuple[Outcome | None, Outcome | None]:
        """Return the versions of a file's name that rank just before it and just after it."""
        delivery = findings.load.delivery
        own, versions = self.ledger.rank(delivery), self.ledger.versions(delivery.name)
        before = [version for version in versions if self.ledger.rank(version) < own]
        after = [version for version in versions if self.ledger.rank(version) > own]
        return before[-1] if before else None, after[0] if after else None


class WinningRows(NamedTuple):
    source: str  # The SQL that follows FROM, which calls its rows sent__.
    computed: Mapping[str, str]  # By column: the SQL for a value that isn't simply that of sent__.


class KeyedWriter(Writer, ABC):
    """Holds a contest in SQL. Each mode says which rows win, and inserts them."""

    @abstractmethod
    def wins(self, contest: Contest, staged: str) -> str:
        """Return a WITH clause that ends in `wins__`: a row for each key that a contender takes in its turn.

        It has `_load_id`, `position__`, the key, `won__` (the file's rows that count as loaded) and
        `rows__` (those that it puts in the table).
        """

    @abstractmethod
    def winning_rows(self, contest: Contest, staged: str, added: Sequence[Findings]) -> WinningRows:
        """Say which rows go into the feed's table. The rows that they beat are still there."""

    @abstractmethod
    def insert_into_other_tables(self, contest: Contest, staged: str, added: Sequence[Findings]) -> list[str]:
        """Return the statements that fill the summaries and the mode's own tables, once those rows are in."""

    def script(self, changes: Changes) -> list[str]:
        if not (contest := changes.contest):
            return super().script(changes)
        if not (staged := self.staged_rows(contest)):
            return self.removals(changes)
        added = list(changes.added.values())
        return [
            insert_staged(feed_table(self.feed), *self.winning_rows(contest, staged, added)),
            *self.insert_into_other_tables(contest, staged, added),
            *self._remove_losers(),
            *self.removals(changes),
        ]

    def outlook(self, changes: Changes) -> Outlook:
        whole = super().outlook(changes)
        if not (contest := changes.contest) or not (staged := self.staged_rows(contest)):
            return whole
        source, computed = self.winning_rows(contest, staged, list(changes.added.values()))
        names = (*(column.name for column in self.feed.columns), "_load_id", "_source_file", "_source_line")
        names += (CELL.name,) if self.feed.unpivot else ()
        columns = ", ".join(f"{computed.get(name, f'sent__.`{name}`')} AS `{name}`" for name in names)
        staying = f"""(SELECT kept__.* FROM {whole.staying} AS kept__
            LEFT JOIN ({self.wins(contest, staged)} SELECT DISTINCT {self.key_names} FROM wins__) AS won__
            ON {self.has_key("kept__", "won__")} WHERE won__.key0__ IS NULL)"""
        return Outlook(f"(SELECT {columns} FROM {source})", staying, whole.values)

    def values(self, changes: Changes) -> dict[str, Any]:
        return super().values(changes) | (self.contest_values(changes.contest) if changes.contest else {})

    def contest_values(self, contest: Contest) -> dict[str, Any]:
        return {
            "positions": [{"load_id": load, "position__": at} for at, load in enumerate(contest.order)],
            "contenders": list(contest.contenders),
            "leaving": list(contest.leaving),
            "own": [*contest.contenders, *contest.leaving],
        }

    def answer(self, question: TableQuestion[Any]) -> Any:
        if isinstance(question, KeysClash):
            return self._keys_clash()
        if isinstance(question, CoveredBy):
            return self._covering(question)
        return self._scores(question) if isinstance(question, Contest) else super().answer(question)

    def _keys_clash(self) -> bool:
        rivals = "*" if self.feed.mode.keeps_one_row_a_key else "DISTINCT _load_id"
        lacks_key = " OR ".join(f"{name} IS NULL" for name in self._key("any__"))
        keys = f"SELECT _load_id, {self.named_key('row__')} FROM `{self.feed.name}` AS row__"
        sql = f"""SELECT 1 AS one FROM ({keys}) AS keys__
            GROUP BY {self.key_names} HAVING COUNT({rivals}) > 1 OR {lacks_key} LIMIT 1"""
        return any(self.session.select(sql, {}, spill=True))

    def _covering(self, question: CoveredBy) -> frozenset[tuple[str, str]]:
        if not (staged := self.staged_rows(question.contest)):
            return frozenset()
        held = self.staging.table(feed_table(self.feed), question.addresses)
        sql = f"""WITH held__ AS (SELECT DISTINCT _load_id, {self.named_key("row__")} FROM {held} AS row__),
            sizes__ AS (SELECT _load_id, COUNT(*) AS keys__ FROM held__ GROUP BY 1),
            offered__ AS (SELECT DISTINCT _load_id, {self.named_key("row__")} FROM {staged} AS row__)
            SELECT offered__._load_id AS contender, held__._load_id AS held
            FROM offered__ JOIN held__ ON {self.same_key("offered__", "held__")}
            JOIN sizes__ ON sizes__._load_id = held__._load_id
            GROUP BY 1, 2 HAVING COUNT(*) = MAX(keys__)"""
        return frozenset((row["contender"], row["held"]) for row in self.session.select(sql, {}, spill=True))

    def staged_rows(self, contest: Contest) -> str | None:
        return self.staging.table(feed_table(self.feed), contest.addresses)

    def _scores(self, contest: Contest) -> dict[str, Score]:
        """Count what each contender wins and displaces, as if they had committed one by one."""
        won, displaced = Counter[str](), defaultdict[str, Counter[str]](Counter)
        staged, values = self.staged_rows(contest), self.contest_values(contest)
        scores = self.session.select(self._scores_sql(contest, staged), values, spill=True) if staged else ()
        for row in scores:
            won[row["winner"]] += int(row["won"])
            displaced[row["winner"]][row["loser"]] += int(row["rows_gone"])
        lost = self._lost_keys(staged, values) if contest.is_replay else 0
        return {load: Score(won[load], +displaced[load], lost) for load in contest.contenders}

    def _scores_sql(self, contest: Contest, staged: str) -> str:
        if len(contest.contenders) > 1:
            in_turn = f"OVER (PARTITION BY {self.key_names} ORDER BY position__)"
            previous = f"LAG(_load_id) {in_turn} AS previous__, LAG(rows__) {in_turn} AS previous_rows__"
        else:  # This spares sorting the keys.
            previous = f"CAST(NULL AS {self.session.type_name('string')}) AS previous__, 0 AS previous_rows__"
        return f"""{self.wins(contest, staged)},
            turns__ AS (SELECT *, {previous} FROM wins__)
            -- A row that deletes its key counts as loaded, but never enters the table.
            SELECT _load_id AS winner, _load_id AS loser, SUM(won__) AS won, SUM(won__ - rows__) AS rows_gone
            FROM turns__ GROUP BY 1, 2
            UNION ALL
            SELECT _load_id, previous__, 0, SUM(previous_rows__)
            FROM turns__ WHERE previous__ IS NOT NULL GROUP BY 1, 2
            UNION ALL
            SELECT turns__._load_id, kept__._load_id, 0, COUNT(*)
            FROM turns__ JOIN `{self.feed.name}` AS kept__ ON {self.has_key("kept__", "turns__")}
            WHERE previous__ IS NULL GROUP BY 1, 2"""

    def _lost_keys(self, staged: str | None, values: dict[str, Any]) -> int:
        """Count the keys that a replayed load has stored, but that its new reading lacks."""
        sql = f"SELECT COUNT(*) AS lost FROM ({self.stored_keys_of('leaving')}) AS own__"
        if staged:
            same_key = self.has_key("sent__", "own__")
            sql += f" WHERE NOT EXISTS (SELECT 1 FROM {staged} AS sent__ WHERE {same_key})"
        return int(next(self.session.select(sql, values, spill=True))["lost"])

    def _remove_losers(self) -> list[str]:
        return [
            f"""DELETE FROM `{table.name}` AS old__
            WHERE NOT (old__._load_id IN {self.session.texts("contenders")}) AND EXISTS (
                SELECT 1 FROM ({self.stored_keys_of("contenders")}) AS won__
                WHERE {self.has_key("old__", "won__")})"""
            for table in tables_of(self.feed)
        ]

    def stored_keys_of(self, loads: str) -> str:
        """Return the SQL for the keys that the loads in this parameter hold, in any of the mode's tables."""
        return " UNION ALL ".join(
            f"""SELECT {self.named_key("kept__")}, kept__._load_id FROM `{table.name}` AS kept__
            WHERE kept__._load_id IN {self.session.texts(loads)}"""
            for table in (feed_table(self.feed), *self.feed.mode.extra_tables(self.feed))
        )

    @property
    def positions(self) -> str:
        """The SQL for each load's position in the contest's order."""
        return f"SELECT p.load_id, p.position__ FROM {self.session.records('positions')} AS p"

    @property
    def key_names(self) -> str:
        """Our names for the key's parts: `key0__, key1__`."""
        return ", ".join(self._key("any__"))

    def named_key(self, row: str) -> str:
        """Return the SQL that selects a row's key under our names."""
        return ", ".join(f"{part} AS {name}" for name, part in self._key(row).items())

    def has_key(self, row: str, named: str) -> str:
        """Return the condition that two rows have the same key.

        `row` has the feed's column names, and `named` has the key under our names.
        """
        return " AND ".join(f"{part} = {named}.{name}" for name, part in self._key(row).items())

    def same_key(self, one: str, other: str) -> str:
        """Return the condition that two rows have the same key, where both have it under our names."""
        return " AND ".join(f"{one}.{name} = {other}.{name}" for name in self._key(one))

    def _key(self, row: str) -> dict[str, str]:
        """Return the SQL for each part of a row's key, by our name."""
        columns = map(self.feed.column, self.feed.key)
        return {f"key{at}__": comparable(self.session, row, column) for at, column in enumerate(columns)}
