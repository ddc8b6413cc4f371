"""Records the outcomes that need no job: undos, empty files, and loads that are given up."""

import logging
import time
from collections import defaultdict
from dataclasses import replace

from dropload.codes import Reason, Status
from dropload.commit.committer import commit
from dropload.commit.findings import Findings
from dropload.commit.questions import JobNeeded
from dropload.control.tickets import MAX_ATTEMPTS, Ticket, Tickets
from dropload.errors import TransientError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.loads import Load
from dropload.logs import log
from dropload.places import Place

COMMIT_SECONDS = 30


def record_jobless(
    place: Place, tickets: list[Ticket], catalog: Catalog, deadline: float
) -> tuple[list[Load], list[Ticket]]:
    """Commit the outcomes of tickets that get no job.

    Return the loads that now have an outcome, and the tickets that turn out to need a job.
    """
    together: dict[tuple[str, str], list[Ticket]] = defaultdict(list)
    recorded: list[Load] = []
    needing_jobs: list[Ticket] = []
    for ticket in tickets:
        if _has_checks_to_pass(ticket, catalog):
            needing_jobs.append(ticket.needing_a_job())
        else:
            together[ticket.load.feed, ticket.load.id if ticket.load.undo else ""].append(ticket)
    for (name, _), group in together.items():
        if time.monotonic() >= deadline:
            break
        feed = catalog.feeds.get(name)
        try:
            findings = [_findings_without_a_job(place, ticket, feed) for ticket in group]
            for one, _ in commit(
                place.warehouse, feed, findings, place.announcer, catalog=catalog, patience=COMMIT_SECONDS
            ):
                recorded.append(one.load)
        except JobNeeded:
            needing_jobs += (ticket.needing_a_job() for ticket in group)
        except TransientError as error:
            log("sweep_fault", logging.ERROR, feed=name, cause=str(error))
    return recorded, needing_jobs


def _has_checks_to_pass(ticket: Ticket, catalog: Catalog) -> bool:
    """Say whether a ticket is that of an empty object which `min_rows` or a `file` check may stop."""
    feed = catalog.feeds.get(ticket.load.feed)
    is_to_be_read = not ticket.load.undo and ticket.attempts < MAX_ATTEMPTS
    return bool(feed and is_to_be_read and (feed.min_rows or any(check.file for check in feed.checks)))


def _findings_without_a_job(place: Place, ticket: Ticket, feed: Feed | None) -> Findings:
    load = ticket.load
    if feed is None:
        findings = Findings(load, Status.FAILED, Reason.NO_FEED, f"The feed {load.feed} no longer exists.")
    elif ticket.attempts >= MAX_ATTEMPTS:
        findings = Findings(load, Status.FAILED, ticket.reason, ticket.fault or _why_jobs_ended(place, load))
    else:
        findings = Findings.of_undo(load) if load.undo else Findings(load, Status.EMPTY)
    return replace(findings, job=ticket.job.name if ticket.job else None)


def _why_jobs_ended(place: Place, load: Load) -> str:
    cause = Tickets(place.store).reported_cause(load)
    died = "They died, or passed their deadline, as when a transform hangs."
    why = f"One of them reported: {cause}" if cause else died
    return f"{MAX_ATTEMPTS} jobs in a row ended without committing it. {why} See the last one's log."
