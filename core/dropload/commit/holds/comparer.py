"""Picks the earlier loads that a file may repeat, and asks how many rows it shares with each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from dropload import limits
from dropload.codes import Reason, Status
from dropload.commit.findings import Findings, staged_addresses
from dropload.commit.holds.overlaps import FilledColumns, LikelyRepeats, Overlap, OverlapOf, Rows
from dropload.commit.journal import Journal, name_of_rows
from dropload.commit.questions import Facts, PathValues
from dropload.feeds.name_dates import dates_differ
from dropload.ledger.ledger import Ledger
from dropload.loads import Outcome

_CHEAP_ROWS = 100_000


@dataclass(frozen=True)
class Comparison:
    other: Outcome  # A load that stands, or a file that is held.
    overlap: Overlap


class Comparer:
    """Compares the files of one transaction with earlier loads, and with each other."""

    def __init__(self, batch: Sequence[Findings], ledger: Ledger, facts: Facts, journal: Journal) -> None:
        self._ledger, self._feed, self._facts, self._journal = ledger, ledger.feed, facts, journal
        self._batch = {one.load.id: one for one in batch if one.status == Status.LOADED and one.sample}
        self._has_earlier_rows = any(
            outcome.status in (Status.LOADED, Status.HELD)
            for own in ledger.outcomes.values()
            for outcome in own
        )
        self._likely: dict[str, Sequence[str]] | None = None

    def comparisons(self, findings: Findings, leaving: Sequence[Outcome]) -> Iterator[Comparison]:
        """Compare a file with each load that it may repeat, except those that go out as it comes in."""
        passed = {findings.load.delivery.id, *(load.delivery_id for load in leaving)}
        for other in self._candidates(findings) if findings.sample else ():
            if other.delivery_id not in passed and self._may_be_repeated(other, findings):
                passed.add(other.delivery_id)
                yield Comparison(other, self.overlap(findings, other))

    def overlap(self, findings: Findings, other: Outcome) -> Overlap:
        """Count the rows that a file shares with a standing load or a held file."""
        columns = self._shared_columns(findings, other) if findings.sample else ()
        if columns and (rows := self._rows_of(other, findings)):
            return self._facts.ask(OverlapOf(self._staged(findings), rows, columns), Overlap())
        return Overlap()

    def must_wait(self, findings: Findings) -> bool:
        """Say whether a file must wait for the next transaction, to be sure of meeting all that it repeats.

        The samples name only so many of the batch's files, and those that don't stand may crowd others out.
        """
        if findings.load.id not in self._batch or any(self._twins(findings)):
            return False
        named = [other for other in self._likely_repeats(findings) if other in self._batch]
        return len(named) >= limits.COMPARED_LOADS and not all(map(self._ledger.current, named))

    def overlap_before(self, leaving: Outcome, other: Outcome, findings: Findings) -> Overlap:
        """Measure the overlap that the table had before this file took the place of a load."""
        columns = tuple(sorted(self._columns_of(leaving) & self._columns_of(other)))
        one, theirs = self._rows_of(leaving, findings), self._rows_of(other, findings)
        return (
            self._facts.ask(OverlapOf(one, theirs, columns), Overlap())
            if columns and one and theirs
            else Overlap()
        )

    def _candidates(self, findings: Findings) -> Iterator[Outcome]:
        """Yield the loads that the samples point to, and those for which a sample can't speak."""
        yield from self._namesakes(findings)
        yield from islice(self._twins(findings), 3)
        yield from self._ledger.standing_kin(findings.load.delivery.name)
        yield from filter(None, map(self._ledger.current, self._likely_repeats(findings)))
        yield from self._unsampled(findings)

    def _namesakes(self, findings: Findings) -> Iterator[Outcome]:
        """Yield the recent loads of a file's name that dwarf it, and the latest if reading it is cheap."""
        recent = self._ledger.standing_as(findings.load.delivery.name)[-limits.COMPARED_LOADS :]
        for load in reversed(recent):
            dwarfs_it = load.rows_loaded > max(10 * findings.rows_loaded, limits.SAMPLED_ROWS)
            # Between large files of like size, the sample tells as much, and spares reading the earlier one.
            is_spared = load.rows_loaded > _CHEAP_ROWS and self._has_like_sample(load, findings)
            if dwarfs_it or (load is recent[-1] and (load.parts or not is_spared)):
                yield load

    def _twins(self, findings: Findings) -> Iterator[Outcome]:
        """Yield the standing loads with just the same rows. Those needn't have a distinctive one."""
        twins = self._ledger.standing_with_rows(findings.sample.rows_hash if findings.sample else None)
        return (twin for twin in twins if self._may_be_repeated(twin, findings))

    def _unsampled(self, findings: Findings) -> Iterator[Outcome]:
        """Yield the last loads and held files with no sample of these columns, and held twins."""
        ledger, rows_hash = self._ledger, findings.sample.rows_hash if findings.sample else None
        recent = islice(reversed(ledger.standing.values()), limits.RECENT_LOADS)
        unsampled = (load for load in recent if not self._has_like_sample(load, findings))
        yield from islice(unsampled, limits.UNSAMPLED_LOADS)
        for held in islice(reversed(ledger.held.values()), limits.COMPARED_HELD):
            is_unseen = held.rows_hash == rows_hash or not self._has_like_sample(held, findings)
            if is_unseen and held.delivery_id not in ledger.standing:
                yield held

    def _has_like_sample(self, load: Outcome, findings: Findings) -> bool:
        return load.rows_hash is not None and load.columns_read == findings.columns_read

    def _likely_repeats(self, findings: Findings) -> Sequence[str]:
        if findings.load.id not in self._batch:  # It is being read again, because of another file.
            return self._probe([*self._journal.staged.values(), findings]).get(findings.load.id, ())
        if self._likely is None:
            self._likely = self._probe(list(self._batch.values()))
        return self._likely.get(findings.load.id, ())

    def _probe(self, files: Sequence[Findings]) -> dict[str, Sequence[str]]:
        sampled = [file for file in (one.sampled for one in files) if file]
        if len(sampled) < 2 and not self._has_earlier_rows:
            return {}
        if self._feed.reads_times:  # Then the dates in names set no files apart.
            sampled = [replace(file, dates="") for file in sampled]
        addresses = staged_addresses(files, self._feed.name)
        return dict(self._facts.ask(LikelyRepeats(tuple(sampled), addresses, self._journal.last_seq), {}))

    def _may_be_repeated(self, other: Outcome, findings: Findings) -> bool:
        """Pass over the facts of another day, and held files that have no say in this one's fate."""
        if dates_differ(other.source_file, findings.load.delivery.name) and not self._feed.reads_times:
            return False
        if other.status != Status.HELD:
            return self._ledger.rows_left(other) > 0
        # Of two files that are held for each other, the first can still load by a replay.
        own = self._ledger.outcomes[findings.load.delivery.id]
        is_earlier = not own or self._ledger.outcomes[other.delivery_id][0].seq < own[0].seq
        return is_earlier and other.reason == Reason.SAME_ROWS

    def _shared_columns(self, findings: Findings, other: Outcome) -> tuple[str, ...]:
        """Return the columns that both loads read, or none if the names' own values tell the rows apart."""
        theirs, own = self._columns_of(other), self._feed.todays_names(findings.columns_read or "")
        if newer := [c.name for c in self._feed.columns if c.from_path and c.name not in theirs]:
            names = findings.load.delivery.name, other.source_file
            # Until the answers are in, each name stands for its own values, so they differ.
            one, two = (self._facts.ask(PathValues(name), dict.fromkeys(newer, name)) for name in names)
            if one and two and any(one[name] != two[name] for name in newer):
                return ()
        return tuple(sorted(own & theirs))

    def _columns_of(self, load: Outcome) -> frozenset[str]:
        declared = frozenset(self._feed.compared_columns)
        if load.columns_read is not None:
            return declared.intersection(self._feed.todays_names(load.columns_read))
        return self._facts.ask(FilledColumns(self._stored(load)), declared)

    def _rows_of(self, load: Outcome, cause: Findings) -> Rows | None:
        """Say where a load's rows are.

        A held file must be read again. It has no rows to compare until that is done, or if that fails.
        """
        if load.status == Status.HELD:
            again = self._journal.findings_of(load, self._facts, cause)
            return self._staged(again) if again.status == Status.LOADED and again.rows_loaded else None
        staged = self._journal.staged.get(load.load_id)
        return self._staged(staged) if staged else self._stored(load)

    def _staged(self, findings: Findings) -> Rows:
        return Rows(findings.load.id, staged_addresses([findings], self._feed.name))

    def _stored(self, load: Outcome) -> Rows:
        return Rows(load.load_id, source_file=name_of_rows(load))
