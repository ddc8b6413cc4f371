"""Writes down what has been decided so far in one transaction."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from dropload.codes import HOLD_REASONS, Reason, Status
from dropload.commit.decision import Changes, Decision, History
from dropload.commit.fates import Admitted, Doubt, TurnedAway
from dropload.commit.findings import Findings
from dropload.commit.holds.messages import HeldMessage
from dropload.commit.questions import Facts, Question, Reread, Score
from dropload.feeds.names import is_archive
from dropload.ledger.entries import EVERYTHING, Displacement
from dropload.ledger.ledger import Ledger
from dropload.ledger.recording import DISPLACEMENTS_AT_ONCE
from dropload.loads import Load, Outcome

# The fields that an outcome takes from its findings unchanged.
_COPIED = (
    *("status", "reason", "message", "content_hash", "content_size", "columns_read", "job"),
    *("rows_read", "rows_loaded", "rows_rejected", "rows_skipped"),
)


def outcome_of(findings: Findings, history: History, seq: int) -> Outcome:
    """Make the outcome that records these findings as they are."""
    load, delivery, extra = findings.load, findings.load.delivery, findings.extra_columns
    return Outcome(
        load_id=load.id,
        delivery_id=delivery.id,
        feed=load.feed,
        seq=seq,
        kind=load.kind,
        bucket=delivery.bucket,
        source_file=delivery.name,
        generation=delivery.generation,
        size=delivery.size,
        created_at=delivery.created,
        recorded_at=history.read_at,
        rows_displaced=0,
        rows_hash=findings.sample.rows_hash if findings.sample else None,
        parts=delivery.parts_as_json(findings.part_hashes),
        extra_columns=json.dumps(extra, ensure_ascii=False) if extra else None,
        former_feeds=" ".join(history.former_feeds) or None,
        details=_as_json(warnings=findings.warnings, rejects=findings.reject_counts),
        **{name: getattr(findings, name) for name in _COPIED},
    )


def _as_json(**details: Any) -> str | None:
    given = {key: value for key, value in details.items() if value}
    return json.dumps(given, ensure_ascii=False) if given else None


def _awaiting_recount(outcome: Outcome) -> Outcome:
    if outcome.status in (Status.LOADED, Status.UNDONE):
        return outcome.model_copy(update={"rows_displaced": None})
    return outcome


def name_of_rows(load: Outcome) -> str | None:
    """Return the `_source_file` of a load's rows, unless they name its parts or its archive's members."""
    return None if load.parts or is_archive(load.source_file) else load.source_file


class Journal:
    """Collects outcomes and changes, and enters each outcome in the ledger for the next decision to see."""

    def __init__(self, history: History, ledger: Ledger, batch: Sequence[Findings]) -> None:
        self._history, self._ledger, feed = history, ledger, ledger.feed
        self._read = {one.load.id: one for one in batch if one.status == Status.LOADED}
        self._of_the_feed = {
            "feed_hash": feed.hash,
            "write_mode": str(feed.written_by),
            "is_discreet": feed.hides_names,
        }
        self.outcomes: dict[int, Outcome] = {}  # By seq.
        self.changes = Changes()
        self.staged: dict[str, Findings] = {}  # By load id: the files that are admitted or held here.
        self.rereadings = 0  # How many earlier files have been brought in for a new decision.
        self._displacements: list[Displacement] = []
        self._rejects: list[Findings] = []

    @property
    def last_seq(self) -> int:
        """The `seq` of the last outcome before this transaction."""
        return self._history.last_seq

    def findings_of(self, held: Outcome, facts: Facts, cause: Findings) -> Findings:
        """Return what a held file has, reading it again unless this transaction has read it."""
        return self.staged.get(held.load_id) or self._reread(held, facts, cause)

    def read_again(self, earlier: Outcome, facts: Facts, cause: Findings) -> Findings:
        """Read an earlier delivery by today's feed, for a new outcome that another file has caused."""
        self.rereadings += 1
        return self._reread(earlier, facts, cause)

    def _reread(self, earlier: Outcome, facts: Facts, cause: Findings) -> Findings:
        after = self._ledger.outcomes[earlier.delivery_id][-1].seq
        load = Load(delivery=earlier.delivery, feed=earlier.feed, after=after)
        load = load.model_copy(update=cause.load.model_dump(include={"shared", "rebuild"}))
        if load.id in self._read:  # A replay of it waits in the batch. Staged twice, each row would be too.
            return replace(self._read[load.id], load=load)
        return replace(facts.ask(Reread(load), Findings(load, Status.LOADED)), job=cause.job)

    def record(self, findings: Findings, ending: Sequence[Outcome] = (), **fields: Any) -> Outcome:
        """Record an outcome for the findings, and return it.

        `ending` has the loads that stand no more after it, and `fields` overrides fields of the outcome.
        """
        seq = self._history.last_seq + len(self.outcomes) + 1
        displaced = [Displacement(seq, load.load_id, self._ledger.rows_left(load), True) for load in ending]
        fields["rows_displaced"] = sum(one.rows_gone for one in displaced)
        outcome = outcome_of(findings, self._history, seq).model_copy(update=self._of_the_feed | fields)
        self.outcomes[seq] = outcome
        self._displacements += displaced
        self._ledger.enter(outcome, displaced)
        if outcome.rows_rejected:
            self._rejects.append(findings)
        return outcome

    def turn_away(self, findings: Findings, fate: TurnedAway, **fields: Any) -> Outcome:
        no_rows = replace(findings, rows_loaded=0, rows_rejected=0, rows_skipped=0, warnings=())
        turned_away = replace(no_rows, status=fate.status, reason=fate.reason, message=fate.message)
        return self.record(turned_away, refers_to=fate.twin and fate.twin.load_id, **fields)

    def hold(self, findings: Findings, doubts: Sequence[Doubt], **fields: Any) -> Outcome:
        """Record that a file waits for a person's answer to these doubts."""
        message = HeldMessage.of(doubts, findings.load.id)
        reason = min((doubt.reason for doubt in doubts), key=HOLD_REASONS.index)
        keys = " ".join(dict.fromkeys(doubt.key for doubt in doubts))
        self.staged[findings.load.id] = findings
        fate = TurnedAway(Status.HELD, str(message), reason)
        details = _as_json(
            held=asdict(message), awaits=dict(doubt.awaits for doubt in doubts if doubt.awaits)
        )
        return self.turn_away(findings, fate, doubts=keys, details=details, **fields)

    def supersede(self, held: Outcome, by: Outcome) -> None:
        """End a hold, since a newer load would have displaced the file anyway."""
        if self._ledger.held.get(held.delivery_id) is held:
            message = f"It was held, and {by.source_file} (load {by.load_id}) has since taken its place."
            findings = Findings(
                Load(delivery=held.delivery, feed=held.feed), Status.SUPERSEDED, message=message
            )
            kept = held.model_dump(
                include={"load_id", "kind", "rows_read", "content_hash", "parts", "doubts"}
            )
            self.record(replace(findings, job=by.job), **kept)

    def amend(self, outcome: Outcome, **fields: Any) -> Outcome:
        """Change fields of an outcome that this transaction has recorded."""
        self.outcomes[outcome.seq] = outcome.model_copy(update=fields)
        return self.outcomes[outcome.seq]

    def admit(self, findings: Findings, fate: Admitted, **fields: Any) -> Outcome:
        """Put a load's rows in the table, take out the loads that it replaces, and return its outcome."""
        if fate.clears_table:
            self.changes = Changes(clears_table=True)
        else:
            self._remove(fate.replaces)
        self.changes.added[findings.load.id] = self.staged[findings.load.id] = findings
        replaces = EVERYTHING if fate.clears_table else " ".join(load.load_id for load in fate.replaces)
        return self.record(findings, fate.replaces, replaces=replaces or None, **fields)

    def take_out(self, findings: Findings, load: Outcome) -> Outcome:
        """Undo a standing load. The outcome bears that load's id."""
        self._remove([load])
        return self.record(replace(findings, content_hash=load.content_hash), [load], load_id=load.load_id)

    def _remove(self, loads: Sequence[Outcome]) -> None:
        for load in loads:
            # If the load was added in this same transaction, its rows simply never go in.
            if self.changes.added.pop(load.load_id, None) is None:
                self.changes.removed[load.load_id] = name_of_rows(load)

    def score(self, outcome: Outcome, score: Score) -> None:
        """Correct a load's outcome by what its rows won in the contest, and whose rows they displaced."""
        partial = {load: rows for load, rows in score.displaced.items() if load not in self.changes.removed}
        self._displacements += (
            Displacement(outcome.seq, load, rows, False) for load, rows in partial.items()
        )
        replaces = {*(outcome.replaces or "").split(), *score.displaced} - {outcome.load_id}
        scored = {
            "rows_loaded": score.won,
            "rows_skipped": outcome.rows_skipped + outcome.rows_loaded - score.won,
            "rows_displaced": (outcome.rows_displaced or 0) + sum(partial.values()),
            "replaces": " ".join(sorted(replaces)) or None,
        }
        self.amend(outcome, **scored)

    def decision(self, results: Sequence[Outcome], questions: Sequence[Question[Any]]) -> Decision:
        recorded, displaced = self.outcomes, self._displacements
        # No request could carry so many displacements, so record none, and let a recount follow.
        if len(displaced) > DISPLACEMENTS_AT_ONCE:
            displaced = []
            recorded = {seq: _awaiting_recount(outcome) for seq, outcome in recorded.items()}
        final = [recorded.get(outcome.seq, outcome) for outcome in results]
        sampled = [one for load_id, one in self.staged.items() if one.sample and self._is_compared(load_id)]
        return Decision(
            final, list(recorded.values()), displaced, self._rejects, sampled, self.changes, list(questions)
        )

    def _is_compared(self, load_id: str) -> bool:
        """Say whether later files are compared with this load."""
        load = self._ledger.current(load_id)
        return load is not None and load.reason in (None, Reason.SAME_ROWS)
