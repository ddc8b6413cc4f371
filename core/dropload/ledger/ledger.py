"""A feed's entries in memory, arranged for the questions that a commit asks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Self

from dropload.codes import Kind, Reason, Status
from dropload.feeds import Feed
from dropload.feeds.version_names import stem_of
from dropload.ledger.entries import EVERYTHING, Displacement, Entry, changes_rows, entries_of
from dropload.ledger.rank import Rank, rank
from dropload.loads import Delivery, Outcome, WrittenBy
from dropload.seams import Session


class Ledger:
    """Says which of a feed's loads stand. A commit enters its own outcomes as it decides them."""

    def __init__(self, entries: Iterable[Entry], feed: Feed) -> None:
        self.feed, self.last_seq = feed, 0
        # These five are by a delivery's id.
        self.outcomes: dict[str, list[Outcome]] = defaultdict(list)
        self.standing: dict[str, Outcome] = {}  # The load that nothing has replaced or undone.
        self.last_word: dict[str, Outcome] = {}  # The last outcome that says whether the file's rows count.
        self.held: dict[str, Outcome] = {}  # The latest outcome, if that is a hold.
        self.replaced: dict[str, set[str]] = defaultdict(set)  # The deliveries that it took rows from.
        self._replacers: dict[str, set[str]] = defaultdict(set)  # The reverse of `replaced`.
        self._successors: dict[str, str] = {}
        self._loads: dict[str, Outcome] = {}  # By load id.
        self._rows_left: dict[str, int] = {}
        self._ranks: dict[str, Rank] = {}  # By a delivery's id.
        # These two have delivery ids, in order of entry.
        self._by_name: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_hash: dict[str | None, dict[str, None]] = defaultdict(dict)
        self._by_rows: dict[str | None, list[Outcome]] = defaultdict(list)  # Loads, by `rows_hash`.
        self._by_stem: dict[str, set[str]] = defaultdict(set)  # Names.
        self._by_load_id: dict[str, Outcome] = {}  # The last outcome with each.
        self._copies: dict[str, None] = {}  # The deliveries that have been duplicates under another name.
        self._ever_loaded: dict[str, None] = {}  # Deliveries, in the order of their first loads.
        self._unanswered: set[str] = set()  # The deliveries that have been held, and haven't loaded since.
        ended: dict[int | None, list[str]] = defaultdict(list)
        for entry in entries:
            self._enter(entry, ended.pop(entry.outcome.seq, []))
            if entry.ended_by is not None:
                ended[entry.ended_by].append(entry.outcome.load_id)
        for load_id in (load_id for unseen in ended.values() for load_id in unseen):
            self._end(load_id)  # The entry that ended it isn't among those that were read.

    @classmethod
    def read(cls, session: Session, feed: Feed) -> Self:
        """Read a feed's whole history."""
        return cls(entries_of(session, feed.name), feed)

    def enter(self, outcome: Outcome, displaced: Sequence[Displacement]) -> None:
        """Add a new outcome, which takes these loads out as a whole."""
        self._enter(Entry(outcome, outcome.rows_loaded), [one.load_id for one in displaced])

    def _enter(self, entry: Entry, ended: Sequence[str]) -> None:
        outcome, delivery = entry.outcome, entry.outcome.delivery_id
        self.outcomes[delivery].append(outcome)
        self.last_seq = outcome.seq
        if outcome.kind == Kind.REBUILD:
            self._start_afresh(delivery)
        self._by_name[outcome.source_file][delivery] = None
        self._ranks[delivery] = rank(outcome, self.feed)
        self._by_hash[outcome.content_hash][delivery] = None
        self._by_stem[stem_of(outcome.source_file)].add(outcome.source_file)
        self._by_load_id[outcome.load_id] = outcome
        if outcome.reason == Reason.OTHER_NAME:
            self._copies[delivery] = None
        self._note_hold(outcome)
        if self._is_a_last_word(outcome):
            self.last_word[delivery] = outcome
        ended_deliveries = {self._end(load_id) for load_id in ended} - {delivery}
        if outcome.status == Status.LOADED:
            self.standing[delivery] = self._loads[outcome.load_id] = outcome
            self._rows_left[outcome.load_id] = entry.rows_left
            self._ever_loaded[delivery] = None
            self._by_rows[outcome.rows_hash].append(outcome)
            self._successors.pop(delivery, None)
            self._successors |= dict.fromkeys(ended_deliveries, delivery)
            # What a load of version 1 replaced is only presumed, so no undo may go by that.
            if outcome.format_version > 1:
                named = {load.delivery_id for load in self.replaced_by(outcome)}
                for other in (ended_deliveries | named) - {delivery}:
                    self.replaced[delivery].add(other)
                    self._replacers[other].add(delivery)

    def _start_afresh(self, delivery: str) -> None:
        """Forget whether a file stood and what took its place, since a rebuild has decided that anew."""
        self.standing.pop(delivery, None)
        self._successors.pop(delivery, None)
        for other in self._replacers.pop(delivery, ()):
            self.replaced[other].discard(delivery)

    def _note_hold(self, outcome: Outcome) -> None:
        delivery = outcome.delivery_id
        self.held.pop(delivery, None)
        if outcome.status == Status.LOADED:
            self._unanswered.discard(delivery)
        elif outcome.status == Status.HELD:
            self.held[delivery] = outcome
            if delivery not in self.standing:  # No undo or replacement may bring it in unasked.
                self._unanswered.add(delivery)
                self.last_word.pop(delivery, None)

    def _is_a_last_word(self, outcome: Outcome) -> bool:
        """Leave out faults, holds, dismissals, and a replay that is turned away while its rows stand."""
        if outcome.delivery_id in self.standing:
            return changes_rows(outcome)
        if outcome.status == Status.SUPERSEDED:
            return outcome.delivery_id not in self._unanswered and outcome.doubts is None
        return outcome.status in (Status.LOADED, Status.DUPLICATE)

    def _end(self, load_id: str) -> str:
        """Note that a load stands no more, and return its delivery's id."""
        load = self._loads[load_id]
        if self.standing.get(load.delivery_id) is load:
            del self.standing[load.delivery_id]
        return load.delivery_id

    def replaced_by(self, outcome: Outcome) -> list[Outcome]:
        """Return the loads in an outcome's `replaces`. Some may have lost only part of their rows."""
        named = () if outcome.replaces == EVERYTHING else (outcome.replaces or "").split()
        return [self._loads[load_id] for load_id in named if load_id in self._loads]

    def rows_left(self, load: Outcome) -> int:
        """Count the rows that a standing load still has in the table."""
        return self._rows_left[load.load_id]

    def mode_of(self, outcome: Outcome) -> WrittenBy:
        """Return how a load's rows went in. Version 1 didn't record that, so today's mode must do."""
        return outcome.written_by or self.feed.written_by

    def modes_since(self, load: Outcome) -> set[WrittenBy]:
        """Return the modes by which rows have gone in, from this load on."""
        return {self.mode_of(other) for other in self._loads.values() if other.seq >= load.seq}

    def rank(self, file: Delivery | Outcome) -> Rank:
        return self._ranks[file.delivery_id] if isinstance(file, Outcome) else rank(file, self.feed)

    def versions(self, name: str) -> list[Outcome]:
        """Return the last word on each good delivery under this name, oldest first."""
        return [self.last_word[d] for d in self._oldest_first(name) if d in self.last_word]

    def standing_as(self, name: str) -> list[Outcome]:
        """Return the loads that stand under this name, oldest first."""
        return [self.standing[d] for d in self._oldest_first(name) if d in self.standing]

    def held_as(self, name: str) -> list[Outcome]:
        """Return the held files of this name, oldest first."""
        return [self.held[d] for d in self._oldest_first(name) if d in self.held]

    def _oldest_first(self, name: str) -> list[str]:
        return sorted(self._by_name[name], key=self._ranks.__getitem__)

    def standing_with(self, content_hash: str | None) -> Iterator[Outcome]:
        """Yield the standing loads that have these bytes, in the order in which they were loaded."""
        twins = (self.standing[d] for d in self._by_hash[content_hash] if d in self.standing)
        return (twin for twin in twins if twin.content_hash == content_hash)

    def current(self, load_id: str) -> Outcome | None:
        """Return the load with this id if it stands, or is the hold of a file that has no rows."""
        if (load := self._by_load_id.get(load_id)) is None:
            return None
        current = self.standing.get(load.delivery_id) or self.held.get(load.delivery_id)
        return current if current and current.load_id == load_id else None

    def standing_kin(self, name: str) -> list[Outcome]:
        """Return the newest standing load of each name that differs from this one only as versions do."""
        others = sorted(self._by_stem[stem_of(name)] - {name})
        return [load for other in others for load in self.standing_as(other)[-1:]]

    def standing_with_rows(self, rows_hash: str | None) -> Iterator[Outcome]:
        """Yield the standing loads whose rows have this hash, in the order in which they were loaded."""
        return (load for load in self._by_rows[rows_hash] if self.standing.get(load.delivery_id) is load)

    def once_loaded_with(self, content_hash: str | None) -> Iterator[Outcome]:
        """Yield the loads of these bytes that nobody has undone, whether they stand or were replaced."""
        words = filter(None, map(self.last_word.get, self._by_hash[content_hash]))
        return (word for word in words if (word.status, word.content_hash) == (Status.LOADED, content_hash))

    def load_ids_with(self, content_hash: str | None) -> set[str]:
        """Return the id of every load that has read these bytes."""
        return {o.load_id for delivery in self._by_hash[content_hash] for o in self.outcomes[delivery]}

    def loads_before(self, delivery_id: str, most: int) -> list[Outcome]:
        """Return the last loads of other deliveries that came before this one's first, or before now.

        A load that was replaced counts, but none that was undone.
        """
        before = takewhile(lambda other: other != delivery_id, self._ever_loaded)
        earlier = list(before) if delivery_id in self._ever_loaded else self._ever_loaded
        words = filter(None, map(self.last_word.get, reversed(earlier)))
        return list(islice((word for word in words if word.status == Status.LOADED), most))

    def copies_of(self, loads: Sequence[Outcome]) -> list[Outcome]:
        """Return the duplicates under other names whose rows stand only by these loads, oldest first."""
        deliveries, hashes = {load.delivery_id for load in loads}, {load.content_hash for load in loads}
        copies = []
        for copy in filter(None, map(self.last_word.get, self._copies)) if loads else ():
            twin = self._loads.get(copy.refers_to or "")
            holder = twin and (self.successor(twin.delivery_id) or twin)  # The twin may have grown since.
            if copy.refers_to is None:  # Earlier releases didn't record the twin.
                is_theirs = copy.content_hash in hashes
            else:
                is_theirs = holder is not None and holder.delivery_id in deliveries
            if copy.reason == Reason.OTHER_NAME and is_theirs:
                copies.append(copy)
        return sorted(copies, key=self.rank)

    def successor(self, delivery_id: str) -> Outcome | None:
        """Return the load that stands where this delivery's rows stood, if one took their place."""
        met = set()
        while delivery_id in self._successors and delivery_id not in met:
            met.add(delivery_id)
            delivery_id = self._successors[delivery_id]
        return self.standing.get(delivery_id) if met else None
