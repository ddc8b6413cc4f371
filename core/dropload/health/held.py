"""A held file's message, with commands that are ready to copy, and whether it still holds true."""

from collections import defaultdict
from collections.abc import Sequence

from dropload.codes import Status
from dropload.commit.fates import Step, subjects_of
from dropload.commit.holds.messages import HeldMessage
from dropload.ledger.entries import entries_of
from dropload.loads import Outcome
from dropload.places import Place
from dropload.seams import Row, Session


def step_rows(place: Place, steps: Sequence[Step]) -> list[Row]:
    return [{"purpose": purpose, "command": place.command(*arguments)} for purpose, arguments in steps]


def held_row(place: Place, held: Outcome) -> Row:
    message = HeldMessage.in_outcome(held)
    replay = "replay", "--feed", held.feed
    cures = [cure.replace(" ".join(["dropload", *replay]), place.command(*replay)) for cure in message.cures]
    return {"evidence": list(message.evidence), "steps": step_rows(place, message.steps), "cures": cures}


def with_stale_evidence(session: Session, held: Sequence[Outcome]) -> set[str]:
    """Return the ids of the held files that were doubted beside a file which has since loaded or gone."""
    stale = set[str]()
    for feed in {load.feed for load in held}:
        subjects = {load: subjects_of(load) for load in held if load.feed == feed}
        wanted, changed = sorted(set().union(*subjects.values())), defaultdict[str, int](int)
        for entry in entries_of(session, feed, f"delivery_id IN {session.texts('ids')}", ids=wanted):
            delivery = entry.outcome.delivery_id
            seq = 0 if entry.outcome.status == Status.HELD else entry.ended_by or entry.outcome.seq
            changed[delivery] = max(changed[delivery], seq)
        stale |= {load.load_id for load, own in subjects.items() if any(changed[d] > load.seq for d in own)}
    return stale
