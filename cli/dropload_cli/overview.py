"""The questions behind `status`, `rejects` and `report`. Each query is bounded by `recorded_at`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from dropload.commit.history import outcomes_of
from dropload.control.feed_checks import why_unusable
from dropload.control.new_columns import new_columns
from dropload.control.overdue import arrivals, is_overdue
from dropload.control.sets import noted_sets
from dropload.control.states import TicketState, standings
from dropload.control.tickets import Ticket, Tickets
from dropload.errors import UsageError
from dropload.loads import FAULTY, Delivery, StoredObject, delivery_id_in
from dropload.places import Place
from dropload.seams import Job, Row, Session
from dropload.settings import Local
from dropload.tables import latest_of
from dropload_cli.options import parse_since

_DOUBTFUL = "status = 'duplicate' AND reason IS NOT NULL"  # Of a file under another name, or in another feed.
LISTED = 100
RECENT = 10
LOOKBACK = timedelta(days=30)
HISTORY_LOOKBACK = timedelta(days=3_650)
ARRIVAL_LOOKBACK = timedelta(days=90)


@dataclass(frozen=True)
class Scope:
    since: datetime
    feed: str | None = None
    subject: str | None = None  # An object's name, or a load's id.

    @classmethod
    def of(cls, since: str | None = None, feed: str | None = None, subject: str | None = None) -> Self:
        return cls(parse_since(since, HISTORY_LOOKBACK if subject else LOOKBACK), feed, subject)

    def unknown(self) -> UsageError:
        return UsageError(
            f"No file or load named {self.subject!r} is on record. `dropload status` lists them."
        )

    @property
    def values(self) -> dict[str, Any]:
        return {**vars(self), "delivery_id": self.subject and delivery_id_in(self.subject)}

    @property
    def loads(self) -> str:
        where = "recorded_at >= @since" + (" AND feed = @feed" if self.feed else "")
        if self.subject:
            where += " AND (source_file = @subject OR delivery_id = @delivery_id)"
        return f"SELECT * FROM `_loads` WHERE {where}"

    @property
    def latest(self) -> str:
        """Each delivery's latest outcome."""
        return self.latest_among("TRUE")

    def latest_among(self, condition: str) -> str:
        return (
            f"SELECT * FROM ({latest_of(f'({self.loads}) AS loads WHERE {condition}')}) AS latest WHERE TRUE"
        )

    def latest_with(self, condition: str) -> str:
        """Those that meet the condition. Picking the deliveries first spares sorting all the others."""
        ever = f"delivery_id IN (SELECT delivery_id FROM ({self.loads}) AS ever WHERE {condition})"
        return f"{self.latest_among(ever)} AND {condition}"

    @property
    def recent(self) -> str:
        newest = f"""SELECT delivery_id FROM ({self.loads}) AS ever GROUP BY delivery_id
            ORDER BY MAX(recorded_at) DESC, MAX(seq) DESC LIMIT {RECENT}"""
        return self.latest_among(f"delivery_id IN ({newest})")

    def covers(self, delivery: Delivery | StoredObject, feed: str | None) -> bool:
        named = not self.subject or self.subject == delivery.name or self.values["delivery_id"] == delivery.id
        return named and (not self.feed or self.feed == feed)


def gather(place: Place, scope: Scope) -> dict[str, Any]:
    tickets = Tickets(place.store).open.all(most=2_000)
    with place.warehouse.session() as session:

        def listed(sql: str, most: int) -> list[Row]:
            rows = session.select(f"{sql} ORDER BY recorded_at DESC, seq DESC LIMIT {most}", scope.values)
            return [row | {"link": row["job"] and _link(place, Job(name=row["job"]))} for row in rows]

        counts = f"""SELECT feed, status, COUNT(*) AS files, SUM(rows_loaded) AS rows_loaded,
            SUM(rows_rejected) AS rows_rejected, SUM(IF({_DOUBTFUL}, 1, 0)) AS doubtful
            FROM ({scope.latest}) AS latest GROUP BY feed, status"""
        totals = [] if scope.subject else list(session.select(counts, scope.values))
        found: dict[str, Any] = {"since": scope.since}
        if scope.subject:
            found["history"] = listed(scope.loads, 10 * LISTED)[::-1]
        else:
            found["problems"] = listed(scope.latest_with(f"status IN {FAULTY}"), LISTED)
            found["doubtful"] = listed(scope.latest_with(_DOUBTFUL), LISTED)
            found["recent"] = listed(scope.recent, RECENT)
    found["open"] = _open(place, [t for t in tickets if scope.covers(t.load.delivery, t.load.feed)])
    found["open"] += [
        _about(record.delivery) | {"status": "waiting", "message": record.reason}
        for record in Tickets(place.store).held.all(most=2_000)
        if scope.covers(record.delivery, scope.feed)
    ]
    found["open"] += [
        _about(one.parts.delivery)
        | {
            "feed": one.feed.name,
            "status": "waiting",
            "message": one.why_waiting or "The next sweep takes it up.",
        }
        for one in noted_sets(place, place.catalog())[0]
        if scope.covers(one.parts.delivery, one.feed.name)
    ]
    found["unmatched"] = [
        _about(record.delivery) | {"status": "unmatched", "message": record.reason}
        for record in sorted(
            Tickets(place.store).unmatched.all(most=2_000), key=lambda r: r.delivery.arrival, reverse=True
        )
        if scope.covers(record.delivery, None)
    ]
    return (
        found if scope.subject else {"feeds": _feeds(place, scope, totals, tickets, found["open"]), **found}
    )


def _link(place: Place, job: Job) -> str | None:
    return place.keeper_of(job).link(job)


def _about(delivery: Delivery | StoredObject) -> Row:
    return {"source_file": delivery.name, "generation": delivery.generation, "created_at": delivery.created}


def _open(place: Place, tickets: list[Ticket]) -> list[Row]:
    """A ticket stays open until the next sweep, even when its load is done."""
    found = standings(
        place, sorted(tickets, key=lambda ticket: ticket.load.delivery.arrival), place.catalog()
    )
    # A job that is still running may have committed already.
    outcomes = outcomes_of(
        place.warehouse, (s.ticket.load.delivery for s in found if s.state == TicketState.RUNNING)
    )
    rows = []
    for standing in found:
        ticket, is_running = standing.ticket, standing.state == TicketState.RUNNING
        load, job = ticket.load, ticket.job
        if standing.state == TicketState.ANSWERED or load.answer(outcomes.get(load.delivery.id, ())):
            continue
        why = "Its job ended early. The next sweep takes it up." if job else "The next sweep takes it up."
        rows.append(
            _about(load.delivery)
            | {"load_id": load.id, "feed": load.feed, "attempts": ticket.attempts}
            | {"status": "running" if is_running else "waiting"}
            | {"message": None if is_running else standing.blocker or ticket.fault or why}
            | {"job": job and job.name, "link": job and _link(place, job)}
        )
    return rows


def _feeds(
    place: Place, scope: Scope, totals: list[Row], tickets: list[Ticket], open: list[Row]
) -> list[Row]:
    catalog = place.catalog()
    names = sorted({*catalog.feeds, *catalog.broken})
    if scope.feed:
        names = [scope.feed if scope.feed in names else catalog.pick(scope.feed).name]
    lookback = max([ARRIVAL_LOOKBACK, *(feed.interval for feed in catalog.feeds.values() if feed.interval)])
    latest = arrivals(place, min(scope.since, datetime.now(UTC) - lookback), tickets)
    with place.warehouse.session() as session:
        unseen = new_columns(session, catalog.feeds)
    rows = []
    for name in names:
        own = [row for row in totals if row["feed"] == name]
        files = {row["status"]: row["files"] for row in own}
        waiting = sum(row.get("feed") == name for row in open)
        # In a deployment, Terraform has compared each feed with its tables, and asking again is slow.
        is_checked = isinstance(place.settings, Local) or name in catalog.broken
        rows.append(
            {
                "feed": name,
                "last_arrival": latest.get(name),
                "overdue": name in catalog.feeds and is_overdue(place, catalog.feeds[name], latest),
                "broken": why_unusable(place, catalog, name) if is_checked else None,
                "new_columns": unseen.get(name, []),
            }
            | {key: sum(int(row[key]) for row in own) for key in ("files", "rows_loaded", "rows_rejected")}
            | {status: files.get(status, 0) for status in FAULTY}
            | {"doubtful": sum(int(row["doubtful"]) for row in own), "open": waiting}
        )
    return rows


def health(feed: Row) -> str:
    faults = [f"{feed[status]:,} {status}" for status in (*FAULTY, "doubtful") if feed[status]]
    states = [state for state in ("broken", "overdue") if feed[state]]
    return ", ".join(states + faults) or ("ok" if feed["last_arrival"] else "no files")


def _rejects(scope: Scope) -> str:
    """A load's own rejects. Otherwise the current ones: none that a replay or an undo has outdated."""
    loads = f"SELECT load_id FROM ({scope.latest}) AS latest"
    where = f"load_id IN ({loads} WHERE status != 'undone')"
    if scope.subject:
        named = f"{loads} WHERE status != 'undone' AND source_file = @subject"
        where = f"(load_id = @subject OR load_id IN ({named}))"
    return f"FROM `_rejects` WHERE recorded_at >= @since AND {where}" + (
        " AND feed = @feed" if scope.feed else ""
    )


def reject_groups(session: Session, scope: Scope) -> list[Row]:
    group = "PARTITION BY feed, column_name, reason"
    sql = f"""SELECT *, COUNT(*) OVER ({group}) AS total {_rejects(scope)}
        QUALIFY ROW_NUMBER() OVER ({group} ORDER BY recorded_at DESC, line) <= 3
        ORDER BY total DESC, feed, column_name, reason, recorded_at DESC, line"""
    groups: dict[tuple[str, ...], Row] = {}
    for row in session.select(sql, scope.values):
        about = {key: row[key] for key in ("feed", "column_name", "reason")}
        entry = groups.setdefault(tuple(about.values()), about | {"count": row["total"], "examples": []})
        entry["examples"].append(
            {key: row[key] for key in ("load_id", "source_file", "line", "message", "raw")}
        )
    return list(groups.values())


def all_rejects(session: Session, scope: Scope, columns: tuple[str, ...]) -> Iterator[Row]:
    sql = f"SELECT {', '.join(columns)} {_rejects(scope)} ORDER BY source_file, recorded_at, line"
    return session.select(sql, scope.values)
