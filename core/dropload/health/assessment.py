"""Each feed's health. `status` and the report both get it from `assess`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from dropload.codes import Status
from dropload.control.deadlines import missed_deadlines
from dropload.control.feed_checks import unusable_among
from dropload.control.overdue import arrivals, why_overdue
from dropload.feeds import Feed
from dropload.health import problems
from dropload.health.corrections import Corrected, Corrections, mended
from dropload.health.held import with_stale_evidence
from dropload.health.new_columns import new_columns
from dropload.health.open_work import OpenFile
from dropload.health.problems import Problem
from dropload.health.recent_loads import of_recent_loads
from dropload.ledger.periods import recent_readings, turned_away
from dropload.ledger.scope import EVER, Scope
from dropload.loads import Outcome
from dropload.places import Place
from dropload.seams import Session
from dropload.settings import Local

_RECENT = 21


@dataclass(frozen=True)
class FeedHealth:
    name: str
    health: str  # ok, warning, failing or quiet.
    last_arrival: datetime | None
    new_columns: list[str]
    problems: list[Problem]
    missed_deadlines: list[datetime]


def assess(place: Place, scope: Scope, open_files: list[OpenFile]) -> list[FeedHealth]:
    catalog = place.catalog()
    names = sorted({*catalog.feeds, *catalog.broken})
    if scope.feed:
        names = [scope.feed if scope.feed in names else catalog.pick(scope.feed).name]
    latest = _last_arrivals(place, scope, names, open_files)
    with place.warehouse.session() as session:
        unseen = new_columns(session, catalog.feeds)
        of_loads = _problems_of_loads(session, scope.remembered(), catalog.feeds)
    of_files = [problem for file in open_files for problem in problems.of_open_file(file)]
    # In a deployment, `make deploy` has compared each feed with its tables, and asking again is slow.
    asked = names if isinstance(place.settings, Local) else [name for name in names if name in catalog.broken]
    unusable, assessed = unusable_among(place, catalog, asked), []
    for name in names:
        feed, columns = catalog.feeds.get(name), unseen.get(name, [])
        overdue = why_overdue(place, feed, latest) if feed else None
        own = list(problems.of_feed(name, feed, unusable.get(name), overdue, columns))
        own += (problem for problem in of_files + of_loads if problem.feed == name)
        own.sort(key=lambda problem: problem.urgency)
        is_quiet = name not in latest or latest[name] < scope.since
        health = own[0].level if own else "quiet" if is_quiet else "ok"
        assessed.append(FeedHealth(name, health, latest.get(name), columns, own, _missed(place, scope, feed)))
    return assessed


def _last_arrivals(
    place: Place, scope: Scope, feeds: list[str], open_files: list[OpenFile]
) -> dict[str, datetime]:
    """Return when each feed's newest file came. The whole ledger is read only for feeds long silent."""
    tickets = [file.ticket for file in open_files if file.ticket]
    latest = arrivals(place, feeds, scope.remembered().since, tickets)
    if silent := [name for name in feeds if name not in latest]:
        latest |= arrivals(place, silent, EVER, [])
    return latest


def _missed(place: Place, scope: Scope, feed: Feed | None) -> list[datetime]:
    if feed is None or not feed.expect_by:
        return []
    return [window.deadline for window in missed_deadlines(place, feed, scope.since, datetime.now(UTC))]


def unmended_refusals(session: Session, scope: Scope, feeds: Mapping[str, Feed]) -> list[str]:
    """Return the load ids of the refused files that nothing has corrected or dismissed since."""
    scope = scope.remembered()
    unmended = _unmended(session, scope, feeds, recent_readings(session, scope, _RECENT))
    return [problem.load.load_id for problem in unmended if problem.load and problem.kind == "refused"]


def _problems_of_loads(session: Session, scope: Scope, feeds: Mapping[str, Feed]) -> list[Problem]:
    recent = recent_readings(session, scope, _RECENT)
    return [
        *_unmended(session, scope, feeds, recent),
        *(one for feed in feeds.values() for one in of_recent_loads(recent[feed.name], feed)),
    ]


def _unmended(
    session: Session, scope: Scope, feeds: Mapping[str, Feed], recent: Mapping[str, list[Outcome]]
) -> Iterator[Problem]:
    faulty = turned_away(session, scope)
    corrections = Corrections(session, scope, faulty)
    held = [load for load in faulty if load.status == Status.HELD]  # Only an outcome ends a hold.
    stale = with_stale_evidence(session, held)
    yield from (problems.of_held(load, load.load_id in stale) for load in held)
    for load in (load for load in faulty if load.status != Status.HELD):
        feed = feeds.get(load.feed)
        corrected = mended(load, corrections, feed, recent[load.feed]) if feed else Corrected.NO
        if corrected != Corrected.YES:
            yield problems.of_turned_away(load, is_sure=corrected == Corrected.NO)
