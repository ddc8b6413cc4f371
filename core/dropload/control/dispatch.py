"""Puts tickets into jobs."""

import logging
from collections.abc import Iterator, Mapping

from dropload import limits
from dropload.batch import Batch
from dropload.control.tickets import MAX_ATTEMPTS, Ticket, Tickets, in_parallel
from dropload.errors import PermanentError
from dropload.feeds import Feed
from dropload.loads import short_hash
from dropload.logs import log
from dropload.places import Place

BATCH_LOADS = 250


def launch(place: Place, tickets: list[Ticket], feeds: Mapping[str, Feed], cap: int) -> bool:
    """Start one job, and say whether it started. Busy and other passing errors count as no attempt.

    The tickets learn of the job only afterwards. Dying in between costs at most a second job.
    """
    ids = sorted(ticket.load.id for ticket in tickets)
    attempt = max(ticket.attempts for ticket in tickets) + 1
    name = f"{ids[0] if len(ids) == 1 else short_hash(*ids)}-{attempt}"
    parameters = Batch.of([ticket.load for ticket in tickets], feeds).to_parameters()
    job, fault = None, None
    try:
        job = place.launcher.launch(name, parameters | {"settings": place.settings.model_dump_json()}, cap)
        log("job_launched", job=job.name, load_ids=ids)
    except PermanentError as error:
        fault = str(error)
        log("launch_refused", logging.ERROR, load_ids=ids, cause=fault)
    tried = (
        Ticket(load=ticket.load, attempts=ticket.attempts + 1, job=job, fault=fault) for ticket in tickets
    )
    list(in_parallel(Tickets(place.store).update, tried))
    return job is not None


def batches(tickets: list[Ticket], feeds: Mapping[str, Feed]) -> Iterator[list[Ticket]]:
    """Fill jobs feed by feed, oldest first. A last attempt runs alone, in case another file is to blame."""
    feed_bytes = {name: len(feeds[name].to_json().encode()) + 250 for name in {t.load.feed for t in tickets}}
    batch: list[Ticket] = []
    size = 0
    for ticket in sorted(
        tickets, key=lambda t: (t.attempts == MAX_ATTEMPTS - 1, t.load.feed, t.load.delivery.rank)
    ):
        load_bytes, feed = len(ticket.load.model_dump_json().encode()), ticket.load.feed
        growth = load_bytes + (0 if batch and batch[-1].load.feed == feed else feed_bytes[feed])
        full = len(batch) == BATCH_LOADS or size + growth > limits.PARAMETER_BYTES
        if batch and (full or ticket.attempts == MAX_ATTEMPTS - 1):
            yield batch
            batch, size, growth = [], 0, load_bytes + feed_bytes[feed]
        batch.append(ticket)
        size += growth
    if batch:
        yield batch
