"""An operator's repairs: replay, approval, undo and backfill. Each works out which loads need tickets."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dropload.codes import FAULTY, STOPPED, Kind, Reason, Status
from dropload.commit.undo import CannotUndo, restored_by_undoing
from dropload.control.reconcile import unloaded
from dropload.control.routing import NoFeed, load_for, route, routing_catalog
from dropload.errors import UsageError
from dropload.feeds import Feed
from dropload.feeds.version_names import stem_of
from dropload.ledger.entries import has_loaded
from dropload.ledger.ledger import Ledger
from dropload.ledger.lookups import outcomes_around
from dropload.loads import Load, Outcome, StoredObject
from dropload.places import Place


@dataclass(frozen=True)
class Request:
    loads: list[Load] = field(default_factory=list)
    # For the operator, about the files that are left as they are.
    notes: list[str] = field(default_factory=list)


def _history_of(place: Place, load_id: str) -> tuple[str, list[Outcome]]:
    """Return the name of a load's feed, and every outcome of its delivery in any feed, oldest first."""
    with place.warehouse.session() as session:
        rows = outcomes_around(session, load_id)
    feeds = [row.feed for row in rows if row.load_id == load_id]
    if not feeds:
        raise UsageError(f"No load has the id {load_id!r}. `dropload status` shows the ids.")
    return feeds[-1], rows


def _ledger(place: Place, feed: Feed) -> Ledger:
    with place.warehouse.session() as session:
        return Ledger.read(session, feed)


def _after(latest: Outcome, feed: Feed, **keys: object) -> Load:
    return load_for(latest.delivery, feed).model_copy(update={"after": latest.seq, **keys})


def replay(place: Place, load_id: str, force: bool) -> Request:
    name, rows = _history_of(place, load_id)
    own = [row for row in rows if row.feed == name]
    if successor := _successor(place, own):
        theirs = [row for row in rows if row.feed == successor.name]
        first = load_for(own[0].delivery, successor).model_copy(update={"force": force})
        return Request([_after(theirs[-1], successor, force=force) if theirs else first])
    return Request([_after(own[-1], place.catalog().pick(name), force=force)])


def approve(place: Place, load_id: str, replacing: Sequence[str]) -> Request:
    """Request the load of a held file, perhaps in place of other loads."""
    name, rows = _history_of(place, load_id)
    feed, latest = place.catalog().pick(name), [row for row in rows if row.feed == name][-1]
    if latest.status != Status.HELD:
        raise UsageError(f"Only a held file can be approved, and {latest.source_file} is {latest.status}.")
    if latest.load_id != load_id:
        raise UsageError(f"The file has been held again since. See why: dropload status {latest.load_id}")
    if replacing and feed.key:
        raise UsageError(f"Under {feed.write} a file replaces rows by their key, so leave --replacing out.")
    ledger = _ledger(place, feed)
    others = dict.fromkeys(_replaceable(other, latest, ledger) for other in replacing)
    return Request([_after(latest, feed, approve=True, replacing=tuple(others))])


def _replaceable(load_id: str, held: Outcome, ledger: Ledger) -> str:
    """Return the delivery of a load that a held file is to replace. That load must stand, or be held."""
    other = next((o for own in ledger.outcomes.values() for o in own if o.load_id == load_id), None)
    if other is None or other.delivery_id == held.delivery_id:
        raise UsageError(
            f"--replacing takes the id of another load of the feed {held.feed}, not {load_id!r}."
        )
    if other.delivery_id not in ledger.standing and other.delivery_id not in ledger.held:
        raise UsageError(
            f"{other.source_file} (load {load_id}) has no rows to replace. To see what holds "
            f"{held.source_file} now, run: dropload replay {held.load_id}"
        )
    return other.delivery_id


def _successor(place: Place, own: list[Outcome]) -> Feed | None:
    """Return the other feed that now takes a file, if the file has no rows in its old feed."""
    catalog, latest = place.catalog(), own[-1]
    takers = route(latest.source_file, catalog)
    if has_loaded(own) or isinstance(takers, NoFeed) or len(takers) > 1 or takers[0].name == latest.feed:
        return None
    # A file that `run --feed` gave to a feed has no successor, unless that feed has been edited since.
    old = catalog.feeds.get(latest.feed)
    return takers[0] if old is None or old.hash != latest.feed_hash else None


def replay_faulty(place: Place, name: str, force: bool) -> Request:
    """Request a replay of a feed's held, refused and failed files, but not those corrected since."""
    feed = place.catalog().pick(name)
    ledger, request = _ledger(place, feed), Request()
    newest = {stem_of(word.source_file): word for word in sorted(ledger.last_word.values(), key=ledger.rank)}
    for own in sorted(ledger.outcomes.values(), key=lambda own: own[-1].seq):
        latest = own[-1]
        if latest.status not in STOPPED or latest.kind in (Kind.UNDO, Kind.DISMISSAL):
            continue
        version = newest.get(stem_of(latest.source_file))
        later = version if version and ledger.rank(version) > ledger.rank(latest) else None
        is_files_fault = latest.status == Status.REFUSED or latest.reason == Reason.TRANSFORM
        if later and is_files_fault and latest.delivery_id not in ledger.standing:
            request.notes.append(
                f"Passed over {latest.source_file}, since a later version of it came ({later.load_id}). "
                f"If it holds other rows than that one, run: dropload replay {latest.load_id}"
            )
        else:
            successor = _successor(place, own)
            request.loads.append(
                load_for(latest.delivery, successor) if successor else _after(latest, feed, force=force)
            )
    return request


def replay_held_for_the_mode(place: Place, feed: Feed) -> Request:
    """Request a replay of the files that a change of `write` or `key` has held."""
    held = _ledger(place, feed).held.values()
    return Request([_after(file, feed) for file in held if file.reason == Reason.MODE_CHANGED])


def undo(place: Place, load_id: str) -> Request:
    """Request the undo of a load, or the dismissal of its problem if it has no rows.

    Raise CannotUndo at once where the commit would refuse the undo later, and NeedsRebuild where it takes
    a rebuild.
    """
    name, rows = _history_of(place, load_id)
    feed, latest = place.catalog().pick(name), [row for row in rows if row.feed == name][-1]
    ledger = _ledger(place, feed)
    standing = ledger.standing.get(latest.delivery_id)
    if latest.status == Status.HELD and (standing is None or latest.load_id == load_id):
        rows_stay = f" Its rows from the load {standing.load_id} stay." if standing else ""
        note = f"{latest.source_file} is held. Marking it as undone dismisses it.{rows_stay}"
        return Request([_after(latest, feed, undo=True, dismiss=True)], [note])
    if standing is None:
        if latest.status in FAULTY or latest.reason:
            note = (
                f"{latest.source_file} has no rows in {name}. Marking it as undone dismisses it from status."
            )
            return Request([_after(latest, feed, undo=True)], [note])
        if newer := ledger.successor(latest.delivery_id):
            return Request(
                notes=[f"Nothing to undo: a newer version replaced these rows. Its load is {newer.load_id}."]
            )
        return Request(
            notes=[f"Nothing to undo: {latest.source_file} has no rows in {name}. It is {latest.status}."]
        )
    if latest.status in FAULTY and latest.load_id == load_id and latest.kind != Kind.UNDO:
        note = f"That reading is dismissed. The file's rows from the load {standing.load_id} stay."
        return Request([_after(latest, feed, undo=True, dismiss=True)], [note])
    if all(row.status in STOPPED and row.seq > standing.seq for row in rows if row.load_id == load_id):
        raise CannotUndo(
            f"That load changed nothing. The file's rows are from the load {standing.load_id}. To take those "
            f"out, run: dropload undo {standing.load_id}"
        )
    for earlier in restored_by_undoing(standing, ledger):
        if not all(map(place.store.exists, earlier.delivery.objects)):
            raise CannotUndo(
                f"That would bring back the version of {earlier.source_file} that {earlier.load_id} loaded, "
                "but it is no longer kept. Nothing was changed. Upload a file with the right rows instead."
            )
    return Request([_after(latest, feed, undo=True)])


def never_loaded(place: Place, prefix: str, only: str | None) -> list[tuple[StoredObject, Feed]]:
    """Return what a backfill loads: each object with each feed that takes it but has no outcome for it.

    Replaced generations that the bucket still keeps are included.
    """
    catalog = routing_catalog(place)
    wanted = {catalog.pick(only).name} if only else set(catalog.feeds)
    routed = (
        (stored, route(stored.name, catalog), done)
        for stored, done in unloaded(place, place.store.objects(prefix, old=True)).items()
    )
    return [
        (stored, feed)
        for stored, takers, done in routed
        if not isinstance(takers, NoFeed)
        for feed in takers
        if feed.name in wanted - done
    ]
