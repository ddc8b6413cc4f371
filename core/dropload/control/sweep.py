"""Finishes open tickets. Every step may run twice, so two sweeps at once are harmless."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping

from dropload.commit.committer import Findings, commit
from dropload.commit.history import outcomes_of
from dropload.control.dispatch import batches, launch
from dropload.control.overdue import alert_overdue
from dropload.control.reconcile import reconcile
from dropload.control.tickets import MAX_ATTEMPTS, Ticket, Tickets, in_parallel
from dropload.errors import Busy, TransientError
from dropload.feeds import Feed
from dropload.limits import MIB
from dropload.loads import Load
from dropload.logs import explain, log
from dropload.places import Place

PASS_SECONDS = 240  # No work starts later. The function is allowed 540.
COMMIT_SECONDS = 30


def full_sweep(place: Place, *, force_reconcile: bool = False) -> Counter[str]:
    """What the scheduler asks for. Returns how many tickets met each fate."""
    start = time.monotonic()
    try:
        found = reconcile(place, start + PASS_SECONDS / 4, force=force_reconcile)
    except Exception as error:  # Open tickets mustn't wait for a bucket that can't be listed.
        found = 0
        log("sweep_fault", logging.ERROR, cause=explain(error))
    tally = sweep_tickets(place, start + PASS_SECONDS)
    tally.update(found=found, overdue=len(alert_overdue(place)))
    return +tally


def sweep_tickets(place: Place, deadline: float | None = None) -> Counter[str]:
    now = time.monotonic()
    deadline = now + PASS_SECONDS if deadline is None else deadline
    feeds = place.feeds()
    tickets = Tickets(place.store).open(now + (deadline - now) / 3)
    # Jobs first and `_loads` second, so that a job which commits in between isn't taken for dead.
    running = {job for job in {ticket.job for ticket in tickets} if job and place.launcher.is_running(job)}
    idle = [ticket for ticket in tickets if ticket.job not in running]
    outcomes = outcomes_of(place.warehouse, (ticket.load.delivery for ticket in idle))
    done: list[Load] = []
    waiting: list[Ticket] = []
    jobless: list[Ticket] = []
    for ticket in idle:
        if ticket.load.answer(outcomes[ticket.load.delivery.id]):
            done.append(ticket.load)
        else:
            (waiting if ticket.needs_job and ticket.load.feed in feeds else jobless).append(ticket)

    launched = _launch_waiting(place, waiting, feeds, deadline)
    closed = done[: len(list(in_parallel(Tickets(place.store).close, done, deadline)))]
    for ticket in jobless:
        if time.monotonic() < deadline and _record(place, ticket, feeds.get(ticket.load.feed)):
            closed.append(ticket.load)
    if closed:
        log("tickets_closed", load_ids=[load.id for load in closed[:1_000]])
    if sum(load.delivery.size for load in closed) > MIB:
        Tickets(place.store).expire_work()
    waiting_count = len(idle) - launched - len(closed)
    return +Counter(
        running=len(tickets) - len(idle), launched=launched, waiting=waiting_count, closed=len(closed)
    )


def _launch_waiting(place: Place, tickets: list[Ticket], feeds: Mapping[str, Feed], deadline: float) -> int:
    launched = 0
    try:
        for batch in batches(tickets, feeds):
            if time.monotonic() < deadline and launch(place, batch, feeds, place.settings.max_jobs):
                launched += len(batch)
    except TransientError as error:
        if not isinstance(error, Busy):
            log("sweep_fault", logging.ERROR, cause=str(error))
    return launched


def _record(place: Place, ticket: Ticket, feed: Feed | None) -> bool:
    """Record the outcome of a load that gets no job."""
    load, job = ticket.load, ticket.job
    if feed is None:
        findings = Findings("failed", "no_feed", f"The feed {load.feed} no longer exists.")
    elif load.undo:
        findings = Findings("undone")
    elif ticket.attempts < MAX_ATTEMPTS:
        findings = Findings.without_rows(feed)
    else:
        fault = (
            ticket.fault
            or f"{MAX_ATTEMPTS} jobs in a row ended without committing it. See the last one's log."
        )
        findings = Findings("failed", ticket.reason, fault)
    try:
        commit(place.warehouse, load, feed, findings, job.name if job else None, COMMIT_SECONDS)
    except TransientError as error:
        log("sweep_fault", logging.ERROR, load_id=load.id, cause=str(error))
        return False
    Tickets(place.store).close(load)
    return True


def sweep_in_background(place: Place) -> None:
    """What Cloud Scheduler does for a deployment, at a laptop's pace."""

    def loop() -> None:
        next_alert = 0.0
        while True:
            try:
                sweep_tickets(place)
                if time.monotonic() > next_alert:
                    next_alert = time.monotonic() + 300
                    alert_overdue(place)
                    Tickets(place.store).expire_work()
            except Exception as error:
                log("sweep_fault", logging.ERROR, cause=explain(error))
                time.sleep(5)
            time.sleep(0.5)

    with _starting:
        if not any(thread.name == "sweep" for thread in threading.enumerate()):
            threading.Thread(target=loop, name="sweep", daemon=True).start()


_starting = threading.Lock()
