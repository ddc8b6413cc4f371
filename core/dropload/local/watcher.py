"""Stands in for Eventarc: posts an event for each file that has stopped changing.

It looks instead of listening, since notifications get lost on network and container mounts.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from dropload.control.reconcile import unloaded
from dropload.control.tickets import Tickets
from dropload.errors import LoadError, TransientError
from dropload.feeds.names import is_temporary
from dropload.loads import Delivery
from dropload.local.landing import Landing
from dropload.logs import explain, log
from dropload.places import Place

RETRY_SECONDS = 5


class Watcher:
    def __init__(self, place: Place, landing: Landing, post: Callable[[Delivery], None]) -> None:
        self._place, self._landing, self._post = place, landing, post
        self._announced: dict[str, tuple[int, int]] = {}
        self._not_before: dict[str, float] = {}
        self._unreadable: dict[str, int] = {}  # For how many looks in a row.
        self._catching_up = True

    def look(self) -> None:
        files = self._landing.files()
        states = {name: (stat.st_size, stat.st_ctime_ns) for name, stat in files.items()}
        self._announced = {
            name: state for name, state in self._announced.items() if states.get(name) == state
        }
        self._not_before = {name: at for name, at in self._not_before.items() if at > time.monotonic()}
        complete = self._complete(states.keys() - self._announced.keys() - self._not_before.keys())
        news = {delivery.id for delivery in self._news(complete)}
        for delivery in sorted(complete, key=lambda delivery: delivery.rank):
            try:
                if delivery.id in news:
                    # Posting the others took time, in which someone may have begun to rewrite this one.
                    if self._if_complete(delivery.name) != delivery:
                        continue
                    self._post(delivery)
                self._announced[delivery.name] = states[delivery.name]
            except (TransientError, LoadError):
                self._not_before[delivery.name] = time.monotonic() + RETRY_SECONDS

    def _complete(self, names: set[str]) -> list[Delivery]:
        found, unreadable = [], {}
        for name in names:
            try:
                found.append(self._if_complete(name))
            except LoadError:
                unreadable[name] = self._unreadable.get(name, 0) + 1
                # The first time, it may just have been removed.
                if unreadable[name] == 2 and not is_temporary(name):
                    advice = f"{name} is skipped: it must be a file in the landing folder, named in UTF-8."
                    log("event_fault", logging.ERROR, source_file=name, advice=advice)
        self._unreadable = unreadable
        return [delivery for delivery in found if delivery]

    def _if_complete(self, name: str) -> Delivery | None:
        with suppress(OSError):
            if self._landing.is_complete(name):
                return self._landing.live(name)
        return None

    def _news(self, deliveries: list[Delivery]) -> list[Delivery]:
        """At the start, most files were dealt with long ago."""
        if not self._catching_up:
            return [delivery for delivery in deliveries if not is_temporary(delivery.name)]
        unmatched = Tickets(self._place.store).unmatched_ids()
        news = unloaded(self._place, (delivery for delivery in deliveries if delivery.id not in unmatched))
        self._catching_up = False
        return news

    def watch(self) -> None:
        while True:
            start = time.monotonic()
            try:
                self.look()
            except TransientError as error:
                log("event_fault", logging.ERROR, cause=explain(error))
                time.sleep(RETRY_SECONDS)
            time.sleep(min(0.25 + 4 * (time.monotonic() - start), 3))
