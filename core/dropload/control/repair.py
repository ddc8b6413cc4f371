"""An operator's repairs: replay, approval and undo. Each works out which loads need tickets."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dropload.codes import FAULTY, STOPPED, Kind, Reason, Status
from dropload.commit.undo import CannotUndo, restored_by_undoing
from dropload.control.routing import NoFeed, load_after, load_for, route
from dropload.errors import UsageError
from dropload.feeds import Feed
from dropload.feeds.version_names import stem_of
from dropload.ledger.entries import has_loaded
from dropload.ledger.ledger import Ledger
from dropload.ledger.lookups import outcomes_around
from dropload.loads import Load, Outcome
from dropload.places import Place


@dataclass(frozen=True)
class Request:
    loads: list[Load] = field(default_factory=list)
    # For the operator, about the files that are left as they are.
    notes: list[str] = field(default_factory=list)


def _history_of(place: Place, load_id: str) -> tuple[Outcome, list[Outcome]]:
    """Return the latest outcome of a load's file in the load's feed, and its outcomes in all feeds."""
    with place.warehouse.session() as session:
        history = outcomes_around(session, load_id)
    feeds = [outcome.feed for outcome in history if outcome.load_id == load_id]
    if not feeds:
        raise UsageError(f"No load has the id {load_id!r}. `dropload status` shows the ids.")
    return _in_feed(feeds[-1], history)[-1], history


def _in_feed(feed: str, history: list[Outcome]) -> list[Outcome]:
    return [outcome for outcome in history if outcome.feed == feed]


def _ledger(place: Place, feed: Feed) -> Ledger:
    with place.warehouse.session() as session:
        return Ledger.read(session, feed)


def replay(place: Place, load_id: str, force: bool) -> Request:
    """Request that a load's file is read again, by the feed that takes it today."""
    latest, history = _history_of(place, load_id)
    own = _in_feed(latest.feed, history)
    if (new_feed := _feed_it_moved_to(place, own)) is None:
        return Request([load_after(latest, place.catalog().pick(latest.feed), force=force)])
    if theirs := _in_feed(new_feed.name, history):
        return Request([load_after(theirs[-1], new_feed, force=force)])
    return Request([_first_load_in(new_feed, own[0], force)])


def approve(place: Place, load_id: str, replacing: Sequence[str]) -> Request:
    """Request the load of a held file, perhaps in place of other loads."""
    latest, _ = _history_of(place, load_id)
    feed = place.catalog().pick(latest.feed)
    if latest.status != Status.HELD:
        raise UsageError(f"Only a held file can be approved, and {latest.source_file} is {latest.status}.")
    if latest.load_id != load_id:
        raise UsageError(
            f"The file has been held again since. See why: {place.command('status', latest.load_id)}"
        )
    if replacing and feed.key:
        raise UsageError(f"Under {feed.write} a file replaces rows by their key, so leave --replacing out.")
    ledger = _ledger(place, feed)
    others = dict.fromkeys(_replaceable(place, other, latest, ledger) for other in replacing)
    return Request([load_after(latest, feed, approve=True, replacing=tuple(others))])


def _replaceable(place: Place, load_id: str, held: Outcome, ledger: Ledger) -> str:
    """Return the delivery of a load that a held file is to replace. That load must stand, or be held."""
    other = next((o for own in ledger.outcomes.values() for o in own if o.load_id == load_id), None)
    if other is None or other.delivery_id == held.delivery_id:
        raise UsageError(
            f"--replacing takes the id of another load of the feed {held.feed}, not {load_id!r}."
        )
    if other.delivery_id not in ledger.standing and other.delivery_id not in ledger.held:
        raise UsageError(
            f"{other.source_file} (load {load_id}) has no rows to replace. To see what holds "
            f"{held.source_file} now, run: {place.command('replay', held.load_id)}"
        )
    return other.delivery_id


def _feed_it_moved_to(place: Place, own: list[Outcome]) -> Feed | None:
    """Return the other feed that now takes a file, if the file has no rows in its old feed."""
    catalog, latest = place.catalog(), own[-1]
    takers = route(latest.source_file, catalog)
    if has_loaded(own) or isinstance(takers, NoFeed) or len(takers) > 1 or takers[0].name == latest.feed:
        return None
    # A file that `run --feed` gave to a feed stays with it, unless that feed has been edited since.
    old = catalog.feeds.get(latest.feed)
    return takers[0] if old is None or old.hash != latest.feed_hash else None


def _first_load_in(feed: Feed, file: Outcome, force: bool) -> Load:
    return load_for(file.delivery, feed).model_copy(update={"force": force})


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
                f"If it holds other rows than that one, run: {place.command('replay', latest.load_id)}"
            )
        elif new_feed := _feed_it_moved_to(place, own):
            request.loads.append(_first_load_in(new_feed, latest, force))
        else:
            request.loads.append(load_after(latest, feed, force=force))
    return request


def replay_held_for_the_mode(place: Place, feed: Feed) -> Request:
    """Request a replay of the files that a change of `write` or `key` has held."""
    held = _ledger(place, feed).held.values()
    return Request([load_after(file, feed) for file in held if file.reason == Reason.MODE_CHANGED])


def undo(place: Place, load_id: str) -> Request:
    """Request the undo of a load, or the dismissal of its problem if it has no rows.

    Raise CannotUndo at once where the commit would refuse the undo later, and NeedsRebuild where it takes
    a rebuild.
    """
    latest, history = _history_of(place, load_id)
    feed = place.catalog().pick(latest.feed)
    ledger = _ledger(place, feed)
    standing = ledger.standing.get(latest.delivery_id)
    if note := _why_only_dismissed(load_id, latest, standing):
        return Request([load_after(latest, feed, undo=True, dismiss=True)], [note])
    if standing is None:
        return _undo_without_rows(latest, ledger)
    if all(one.status in STOPPED and one.seq > standing.seq for one in history if one.load_id == load_id):
        raise CannotUndo(
            f"That load changed nothing. The file's rows are from the load {standing.load_id}. To take those "
            f"out, run: {place.command('undo', standing.load_id)}"
        )
    _require_still_kept(place, restored_by_undoing(standing, ledger))
    return Request([load_after(latest, feed, undo=True)])


def _why_only_dismissed(load_id: str, latest: Outcome, standing: Outcome | None) -> str | None:
    """Return a note if the undo only dismisses a hold or a faulty replay, and leaves any rows that stand."""
    is_latest = latest.load_id == load_id
    if latest.status == Status.HELD and (standing is None or is_latest):
        rows_stay = f" Its rows from the load {standing.load_id} stay." if standing else ""
        return f"{latest.source_file} is held. Marking it as undone dismisses it.{rows_stay}"
    if standing and is_latest and latest.status in FAULTY and latest.kind != Kind.UNDO:
        return f"That reading is dismissed. The file's rows from the load {standing.load_id} stay."
    return None


def _undo_without_rows(latest: Outcome, ledger: Ledger) -> Request:
    """Dismiss the problem of a file that has no rows in the table, or else say why nothing is to be done."""
    no_rows = f"{latest.source_file} has no rows in {latest.feed}."
    if latest.status in FAULTY or latest.reason:
        note = f"{no_rows} Marking it as undone dismisses it from status."
        return Request([load_after(latest, ledger.feed, undo=True)], [note])
    if newer := ledger.successor(latest.delivery_id):
        why = f"a newer version replaced these rows. Its load is {newer.load_id}."
    else:
        why = f"{no_rows} It is {latest.status}."
    return Request(notes=[f"Nothing to undo: {why}"])


def _require_still_kept(place: Place, restored: Sequence[Outcome]) -> None:
    for earlier in restored:
        if not place.keeps(earlier.delivery):
            raise CannotUndo(
                f"That would bring back the version of {earlier.source_file} that {earlier.load_id} loaded, "
                "but it is no longer kept. Nothing was changed. Upload a file with the right rows instead."
            )
