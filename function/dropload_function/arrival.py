"""What happens when a file arrives."""

from contextlib import suppress
from typing import Any

from dropload.control.dispatch import launch
from dropload.control.routing import admit, route
from dropload.control.tickets import Tickets
from dropload.errors import Busy
from dropload.feeds.names import is_temporary
from dropload.loads import Delivery
from dropload.logs import log
from dropload.places import Place


def receive(place: Place, delivery: Delivery, event_id: str) -> bool:
    """Write a ticket and launch its job. True if the ticket is left waiting for the sweep."""
    fields: dict[str, Any] = {"load_id": delivery.id, "event_id": event_id, "source_file": delivery.name}
    if delivery.bucket != place.store.bucket or is_temporary(delivery.name):
        log("event_ignored", **fields, bucket=delivery.bucket)
        return False
    log("file_received", **fields, generation=delivery.generation)
    feeds = place.feeds()
    feed = route(delivery.name, feeds)
    if isinstance(feed, str):
        Tickets(place.store).record_unmatched(delivery, feed)
        return False
    ticket = None if Tickets(place.store).is_closed(delivery.id) else admit(place, delivery, feed)
    if ticket is None or ticket.job:
        return False
    if ticket.needs_job and not ticket.attempts:
        # Some room is kept for the sweep, or a steady stream of new files would starve the waiting.
        cap = place.settings.max_jobs
        with suppress(Busy):
            return not launch(place, [ticket], feeds, cap=max(cap * 3 // 4, 1))
    log("file_waiting", **fields)
    return True
