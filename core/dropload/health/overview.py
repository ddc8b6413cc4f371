"""What `status` and the report show, as plain rows."""

from collections import Counter
from typing import Any

from dropload.codes import FAULTY, STOPPED, Reason, Status
from dropload.feeds.folder import Catalog
from dropload.health.assessment import FeedHealth, assess
from dropload.health.held import held_row, step_rows
from dropload.health.open_work import OpenFile, open_files
from dropload.health.problems import Problem, of_open_file
from dropload.ledger.periods import FeedTotals, FileState, last_outcomes, newest_files, totals_by_feed
from dropload.ledger.scope import Scope
from dropload.loads import Outcome
from dropload.places import Place
from dropload.seams import Job, Row

RECENT = 10
HISTORY = 1_000


def history(place: Place, scope: Scope) -> dict[str, Any]:
    """Gather the outcomes of the scope's one file or load, and its deliveries that still wait."""
    with place.warehouse.session() as session:
        outcomes = last_outcomes(session, scope, HISTORY)
    catalog = place.catalog()
    waiting = open_files(place, scope, {outcome.delivery_id for outcome in outcomes})
    rows = [outcome_row(place, catalog, outcome) for outcome in outcomes]
    return {"since": scope.since, "history": rows, **_unfinished(place, waiting)}


def overview(place: Place, scope: Scope) -> dict[str, Any]:
    """Gather each feed's health and totals, every problem, and the recent and waiting files."""
    waiting, catalog = open_files(place, scope), place.catalog()
    feeds = assess(place, scope, waiting)
    with place.warehouse.session() as session:
        totals = totals_by_feed(session, scope)
        recent = [file_row(place, catalog, file) for file in newest_files(session, scope, RECENT)]
    problems = [problem for feed in feeds for problem in feed.problems]
    unmatched = [problem for file in waiting if not file.feed for problem in of_open_file(file)]
    attention = [
        _problem_row(place, catalog, problem)
        for problem in sorted(problems + unmatched, key=lambda p: p.urgency)
    ]
    lately = [row for row in attention if "recorded_at" in row and row["recorded_at"] >= scope.since]
    lately.sort(key=lambda row: (row["recorded_at"], row["seq"]), reverse=True)
    return {
        "since": scope.since,
        "feeds": [
            _feed_row(feed, scope, totals.get(feed.name, FeedTotals()))
            | {"open": sum(file.feed == feed.name for file in waiting)}
            for feed in feeds
        ],
        "attention": attention,
        "problems": [row for row in lately if row["kind"] in STOPPED],
        "doubtful": [row for row in lately if row["kind"] == "doubtful"],
        "recent": recent,
        **_unfinished(place, waiting),
    }


def _feed_row(feed: FeedHealth, scope: Scope, totals: FeedTotals) -> Row:
    kinds = Counter(problem.kind for problem in feed.problems)
    refused = [
        p.load for p in feed.problems if p.kind == "refused" and p.load and p.load.recorded_at >= scope.since
    ]
    return {
        "feed": feed.name,
        "health": feed.health,
        "why": ", ".join(f"{n:,} {kind}" if n > 1 else kind for kind, n in kinds.items()).replace("_", " "),
        "last_arrival": feed.last_arrival,
        "overdue": "overdue" in kinds,
        "missed_deadlines": feed.missed_deadlines,
        "broken": next((problem.message for problem in feed.problems if problem.kind == "broken"), None),
        "new_columns": feed.new_columns,
        "files": totals.files,
        "rows_loaded": totals.rows,
        "rows_rejected": totals.rows_rejected + sum(load.rows_rejected for load in refused),
    } | {kind: kinds[kind] for kind in (*STOPPED, "doubtful")}


def _problem_row(place: Place, catalog: Catalog, problem: Problem) -> Row:
    about = outcome_row(place, catalog, problem.load) if problem.load else {}
    about = _open_row(place, problem.file) if problem.file else about
    steps = step_rows(place, problem.steps)
    own = {"level": problem.level, "kind": problem.kind, "feed": problem.feed, "message": problem.message}
    is_hidden = problem.load and about["message"] != problem.load.message
    if problem.kind in FAULTY or (is_hidden and problem.kind in (Status.HELD, "check")):
        own["message"] = about["message"] or ""
    return about | own | {"command": steps[0]["command"], "steps": steps}


def _unfinished(place: Place, files: list[OpenFile]) -> dict[str, list[Row]]:
    rows = [_open_row(place, file) for file in files]
    return {
        "open": [row for row in rows if row["status"] != "unmatched"],
        "unmatched": [row for row in rows if row["status"] == "unmatched"],
    }


def _open_row(place: Place, file: OpenFile) -> Row:
    delivery = file.delivery
    row: Row = {
        "source_file": delivery.name,
        "generation": delivery.generation,
        "created_at": delivery.created,
    }
    row |= {"status": file.status, "message": file.message} | ({"feed": file.feed} if file.feed else {})
    if ticket := file.ticket:
        job = ticket.job
        row |= {"load_id": ticket.load.id, "attempts": ticket.attempts}
        row |= {"job": job and job.name, "link": job and place.keeper_of(job).link(job)}
    return row


def file_row(place: Place, catalog: Catalog, file: FileState) -> Row:
    """Describe a delivery's latest outcome, with the number of its rows that are in the table now."""
    return outcome_row(place, catalog, file.outcome) | {"rows_standing": file.rows_in_table}


def outcome_row(place: Place, catalog: Catalog, outcome: Outcome) -> Row:
    """Describe an outcome, with its job's link, and without text that its feed has since come to hide."""
    job = Job(name=outcome.job) if outcome.job else None
    row = outcome.model_dump() | {"link": job and place.keeper_of(job).link(job)}
    if outcome.status == Status.HELD:
        row |= held_row(place, outcome)
    if catalog.hides(outcome.feed) and not outcome.is_discreet:
        row |= _without_quoted_values(outcome)
    return row


def _without_quoted_values(outcome: Outcome) -> Row:
    """Return what stands in for the fields that may quote a file, which was read before its feed hid any."""
    row: Row = {"extra_columns": None, "details": None}
    quotes_values = any(f"{reason}:" in (outcome.doubts or "") for reason in (Reason.CHECK, Reason.TOTAL))
    is_held_by_check = outcome.status == Status.HELD and quotes_values
    if outcome.message and (outcome.status in (*FAULTY, Status.LOADED, Status.EMPTY) or is_held_by_check):
        reason = f"The reason is {outcome.reason}. " if outcome.reason else ""
        row["message"] = f"{reason}Its message may quote a sensitive value. dropload check gives it anew."
        if is_held_by_check:
            row |= {"evidence": [row["message"]], "cures": []}
    return row
