"""Works out the state of each open ticket, from its job, the ledger and its feed."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial

from dropload.codes import Reason, Status
from dropload.control.feed_checks import why_unusable
from dropload.control.tickets import Ticket
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.ledger.lookups import outcomes_of
from dropload.loads import Outcome, lacking_secret_key
from dropload.places import Place
from dropload.seams import passphrase_secret


class TicketState(StrEnum):
    RUNNING = "running"  # Its job is at work.
    ANSWERED = "answered"  # It has its outcome, and only needs closing.
    BLOCKED = "blocked"  # Its feed is broken, doesn't fit its table, or lacks a secret.
    READY = "ready"  # It needs a job.
    JOBLESS = "jobless"  # Its outcome can be recorded without a job, or it has used up its attempts.


@dataclass(frozen=True)
class TicketReport:
    ticket: Ticket
    state: TicketState
    blocker: str | None  # What is wrong with its feed.


def _state_of(
    ticket: Ticket, is_running: bool, answer: Outcome | None, blocker: str | None, has_feed: bool
) -> TicketState:
    if is_running:
        return TicketState.RUNNING
    if answer and not (may_be_mended(answer) and has_feed and ticket.needs_job):
        return TicketState.ANSWERED
    if blocker:
        return TicketState.BLOCKED
    return TicketState.READY if ticket.needs_job and has_feed else TicketState.JOBLESS


def may_be_mended(answer: Outcome) -> bool:
    """Say whether a load failed only because its feed didn't fit the table, or lacked a secret.

    The file itself is fine, so its ticket stays open, and it is tried again.
    """
    return answer.status == Status.FAILED and answer.reason in (Reason.SCHEMA, Reason.SECRET)


def _last_job_lacked_a_secret(place: Place, ticket: Ticket) -> bool:
    return place.store.get(lacking_secret_key(ticket.load.id)) is not None


def _why_waiting_for_a_secret(place: Place, ticket: Ticket, answer: Outcome, feed: Feed | None) -> str | None:
    """Return what the file waits for, or None if its feed or its secrets may have changed since."""
    if answer.reason != Reason.SECRET or not (feed and feed.decrypt) or feed.hash != answer.feed_hash:
        return None
    since, names = ticket.tried_at or answer.created_at, (feed.decrypt, passphrase_secret(feed.decrypt))
    return None if any(place.secrets.may_have_changed(name, since) for name in names) else answer.message


def ticket_reports(place: Place, tickets: Iterable[Ticket], catalog: Catalog) -> list[TicketReport]:
    tickets = list(tickets)
    # Ask about jobs first and the ledger second, so that a job which commits in between isn't taken for dead.
    running = {
        job for job in {ticket.job for ticket in tickets} if job and place.keeper_of(job).is_running(job)
    }
    outcomes = outcomes_of(place.warehouse, (t.load.delivery for t in tickets if t.job not in running))
    unusable = cache(partial(why_unusable, place, catalog))
    found = []
    for ticket in tickets:
        load = ticket.load
        answer = load.outcome_among(outcomes.get(load.delivery.id, ()))
        # A feed's tables are looked at only once a job has found fault with them.
        is_suspect = load.feed in catalog.broken or (answer and may_be_mended(answer))
        blocker = unusable(load.feed) if is_suspect else None
        if answer and answer.reason == Reason.SECRET and _last_job_lacked_a_secret(place, ticket):
            # Waiting for a secret uses up no attempt, but a job that dies does.
            ticket = ticket.model_copy(update={"attempts": 1})
            feed = catalog.feeds.get(load.feed)
            blocker = blocker or _why_waiting_for_a_secret(place, ticket, answer, feed)
        has_feed = load.feed in catalog.feeds or load.feed in catalog.broken
        state = _state_of(ticket, ticket.job in running, answer, blocker, has_feed)
        found.append(TicketReport(ticket, state, blocker))
    return found
