"""Holds the contest of a transaction under a mode with a key, and finds the files that must stay out."""

from collections.abc import Mapping, Sequence

from dropload import limits
from dropload.codes import Kind, Reason, Status
from dropload.commit.contestants import contest_between
from dropload.commit.fates import Doubt, Held, TurnedAway
from dropload.commit.findings import Findings, staged_addresses
from dropload.commit.holds.answers import open_doubts
from dropload.commit.holds.by_name import earlier_sending, sent_before
from dropload.commit.journal import Journal
from dropload.commit.modes.base import WriteMode
from dropload.commit.modes.keyed import CoveredBy
from dropload.commit.questions import Score
from dropload.loads import Outcome
from dropload.wording import count

Losers = dict[str, Held | TurnedAway]  # By load id.


def hold_contest(mode: WriteMode, journal: Journal, doubts: Mapping[str, Sequence[Doubt]]) -> Losers:
    """Count each load's rows that win their keys. Return the first load that must stay out, if any must.

    `doubts` has those that each load raised before the contest.
    """
    changes, facts = journal.changes, mode.facts
    if not mode.feed.key or not changes.added or facts.open:
        return {}
    loads = [outcome for outcome in journal.outcomes.values() if outcome.status == Status.LOADED]
    is_replay = any(load.kind != Kind.RESTORE and load.replaces for load in loads)
    changes.contest = contest_between(list(changes.added.values()), mode.ledger, changes.removed, is_replay)
    scores = facts.ask(changes.contest, {})
    if facts.open:
        return {}
    for load in loads:
        score, findings = scores[load.load_id], changes.added[load.load_id]
        if load.kind != Kind.RESTORE and (fate := _fate_by(score, findings, mode, doubts[load.load_id])):
            return {load.load_id: fate}
        journal.score(load, score)
    _supersede_held_files([load for load in loads if load.kind != Kind.RESTORE], mode, journal)
    return {}


def _fate_by(
    score: Score, findings: Findings, mode: WriteMode, earlier: Sequence[Doubt]
) -> Held | TurnedAway | None:
    ledger = mode.ledger
    if score.lost_keys and len(ledger.standing) > 1 and not findings.load.force:
        message = (
            f"Read by today's feed, the file no longer has the key of {count(score.lost_keys, 'row')} "
            "that it loaded, and an older file's rows for those can't be brought back. Mend the feed or, "
            f"to delete those rows, run: dropload replay --force {findings.load.id}"
        )
        return TurnedAway(Status.REFUSED, message, Reason.KEYS_LOST)
    doubts = list(earlier)
    if twin := earlier_sending(findings, ledger):
        # The twin took its keys from every older load, so any other rows under them came since.
        same_bytes = ledger.load_ids_with(findings.content_hash)
        if since := sum(rows for load, rows in score.displaced.items() if load not in same_bytes):
            doubts.append(sent_before(twin, since))
    if mode.replaces_rows:
        doubts += mode.shrinkage(sum(score.displaced.values()), score.won)
    return Held(unanswered) if (unanswered := open_doubts(doubts, findings.load, ledger)) else None


def _supersede_held_files(loads: Sequence[Outcome], mode: WriteMode, journal: Journal) -> None:
    """Supersede each held file all of whose keys one of these newer loads has."""
    ledger, contest = mode.ledger, journal.changes.contest
    if mode.feed.row_order or not loads or not contest:  # With a row order, being newer wins nothing.
        return
    cause, newest = journal.changes.added[loads[0].load_id], max(map(ledger.rank, loads))
    older = [held for held in ledger.held.values() if ledger.rank(held) < newest][-limits.COMPARED_LOADS :]
    readings = {held: journal.findings_of(held, mode.facts, cause) for held in older}
    addresses = staged_addresses(readings.values(), mode.feed.name)
    covering = mode.facts.ask(CoveredBy(addresses, contest), frozenset()) if addresses else frozenset()
    for held, reading in readings.items():
        for load in loads:
            if ledger.rank(load) > ledger.rank(held) and (load.load_id, reading.load.id) in covering:
                journal.supersede(held, load)
                break
