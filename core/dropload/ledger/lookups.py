"""Finds the outcomes of particular files, loads and feeds."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from dropload.ledger.entries import Entry, entries_of, entry_in, select_outcomes
from dropload.ledger.recording import CLOCK_SKEW
from dropload.ledger.scope import EVER, MEMORY
from dropload.ledger.tables import standing_sql
from dropload.loads import Delivery, Outcome, StoredObject
from dropload.seams import Session, Warehouse

_IDS_PER_QUERY = 5_000

_FILE_DID_NOT_FAIL = "status NOT IN ('failed', 'forgotten')"


def _where(session: Session, condition: str, **values: object) -> list[Outcome]:
    return select_outcomes(session, f"SELECT * FROM `_loads` WHERE {condition}", values)


def _before(arrivals: Iterable[datetime]) -> datetime:
    """Return a time before any outcome of files that arrived at these times, to spare older partitions."""
    # A hand-written event may claim the year 1900.
    return max(min([datetime.now(UTC), *arrivals]), EVER) - CLOCK_SKEW


def outcomes_of(warehouse: Warehouse, arrived: Iterable[Delivery | StoredObject]) -> dict[str, list[Outcome]]:
    """Return each delivery's outcomes in any feed, by the delivery's id."""
    arrivals = {delivery.id: delivery.created for delivery in arrived}
    found: dict[str, list[Outcome]] = {delivery_id: [] for delivery_id in arrivals}
    ids, since = list(found), _before(arrivals.values())
    for start in range(0, len(ids), _IDS_PER_QUERY):
        with warehouse.session() as session:
            condition = f"recorded_at >= @since AND delivery_id IN {session.texts('ids')}"
            for outcome in _where(session, condition, since=since, ids=ids[start : start + _IDS_PER_QUERY]):
                found[outcome.delivery_id].append(outcome)
    return found


def outcomes_around(session: Session, load_id: str) -> list[Outcome]:
    """Return every outcome, in any feed, of the delivery that a load read, oldest first."""
    delivery = "SELECT delivery_id FROM `_loads` WHERE load_id = @id"
    return _where(
        session,
        f"delivery_id IN ({delivery}) AND status != 'forgotten' ORDER BY recorded_at, seq",
        id=load_id,
    )


def last_under_name(session: Session, name: str) -> Outcome | None:
    """Return an outcome of the file that came last under this name, with its hash if any has one."""
    condition = "source_file = @name ORDER BY created_at DESC, content_hash NULLS LAST LIMIT 1"
    return next(iter(_where(session, condition, name=name)), None)


def last_of_feed(session: Session, feed: str) -> Outcome | None:
    """Return a feed's last outcome of a file that isn't a failure."""
    condition = f"feed = @feed AND {_FILE_DID_NOT_FAIL} ORDER BY seq DESC LIMIT 1"
    return next(iter(_where(session, condition, feed=feed)), None)


def feeds_with_outcomes(session: Session, feeds: Sequence[str]) -> set[str]:
    """Return those of the feeds for which `last_of_feed` finds an outcome."""
    sql = f"""SELECT DISTINCT feed FROM `_loads`
        WHERE feed IN {session.texts("feeds")} AND {_FILE_DID_NOT_FAIL}"""
    return {row["feed"] for row in session.select(sql, {"feeds": list(feeds)})}


def last_seq(session: Session, feed: str) -> int:
    """Return the `seq` of a feed's last outcome, or 0."""
    sql = "SELECT MAX(seq) AS seq FROM `_loads` WHERE feed = @feed"
    return int(next(session.select(sql, {"feed": feed}))["seq"] or 0)


def last_load_seq(session: Session, feed: str) -> int:
    """Return the `seq` of the last outcome that brought rows to a feed, or 0."""
    sql = "SELECT MAX(seq) AS seq FROM `_loads` WHERE feed = @feed AND status = 'loaded'"
    return int(next(session.select(sql, {"feed": feed}))["seq"] or 0)


def held_for_checks(session: Session, feeds: Sequence[str]) -> list[Outcome]:
    """Return the outcomes of these feeds' files that are held, and have a check among their doubts."""
    lately = f"recorded_at >= @since AND feed IN {session.texts('feeds')}"
    ever_held = f"SELECT delivery_id FROM `_loads` WHERE {lately} AND status = 'held'"
    condition = f"""{lately} AND delivery_id IN ({ever_held})
        QUALIFY seq = MAX(seq) OVER (PARTITION BY feed, delivery_id)
        AND status = 'held' AND doubts LIKE '%check:%'"""
    return _where(session, condition, since=datetime.now(UTC) - MEMORY, feeds=list(feeds))


def loaded_parts(warehouse: Warehouse, objects: Sequence[StoredObject], feed: str) -> set[str]:
    """Return the ids of those objects that are parts of a set with an outcome.

    A set that was refused for its choice of parts doesn't count, since deleting some may yet mend it.
    """
    condition = (
        "recorded_at >= @since AND feed = @feed AND parts IS NOT NULL AND COALESCE(reason, '') != 'parts'"
    )
    with warehouse.session() as session:
        sets = _where(session, condition, since=_before(stored.created for stored in objects), feed=feed)
    known = {part.id for outcome in sets for part in outcome.delivery.parts}
    return known & {stored.id for stored in objects}


def last_arrivals(session: Session, feeds: Iterable[str], since: datetime) -> dict[str, datetime]:
    """Return when each feed's newest file came, whatever became of that file."""
    sql = f"""SELECT feed, MAX(created_at) AS latest FROM `_loads`
        WHERE recorded_at >= @since AND feed IN {session.texts("feeds")} AND status != 'forgotten'
        GROUP BY feed"""
    return {row["feed"]: row["latest"] for row in session.select(sql, {"since": since, "feeds": list(feeds)})}


def has_other_files(session: Session, names: Collection[str], hashes: Collection[str]) -> bool:
    """Say whether any outcome is of a file with another name or other bytes than these."""
    known = (
        f"COALESCE(content_hash, '') IN {session.texts('hashes')} AND source_file IN {session.texts('names')}"
    )
    return bool(_where(session, f"NOT ({known}) LIMIT 1", names=list(names), hashes=list(hashes)))


def last_words(session: Session, feeds: Sequence[str], outcomes: Sequence[Outcome]) -> list[Entry]:
    """Return, for each of these feeds and the outcomes' names, the last word on the file that came last.

    That is its load if that stands, and otherwise its latest outcome.
    """
    lately = f"recorded_at >= @since AND feed IN {session.texts('feeds')}"
    named = f"{lately} AND source_file IN {session.texts('names')}"
    sql = f"""SELECT * FROM ({standing_sql(named, lately)}) AS e
        WHERE TRUE QUALIFY ROW_NUMBER() OVER (
            PARTITION BY feed, source_file ORDER BY created_at DESC, stands DESC, seq DESC) = 1
        ORDER BY source_file, feed"""
    since, names = _before(one.created_at for one in outcomes), sorted({one.source_file for one in outcomes})
    return list(map(entry_in, session.select(sql, {"since": since, "feeds": list(feeds), "names": names})))


def word_on(session: Session, outcome: Outcome) -> Entry:
    """Return the load of an outcome's file that stands, or else that outcome's own entry."""
    own = entries_of(session, outcome.feed, "delivery_id = @delivery", delivery=outcome.delivery_id)
    return max(own, key=lambda entry: (entry.stands, entry.outcome.seq == outcome.seq))


def standing_with_rejects(
    session: Session, copies: Sequence[Outcome]
) -> dict[tuple[str, str | None], Outcome]:
    """Return, by feed and content hash, the standing loads with rejects that have these outcomes' bytes."""
    condition = f"rows_rejected > 0 AND content_hash IN {session.texts('hashes')}"
    hashes = sorted({copy.content_hash or "" for copy in copies})
    entries = (
        e
        for feed in {copy.feed for copy in copies}
        for e in entries_of(session, feed, condition, hashes=hashes)
    )
    return {(one.outcome.feed, one.outcome.content_hash): one.outcome for one in entries if one.stands}


def arrival_times(session: Session, feed: str, since: datetime) -> list[datetime]:
    """Return when each of a feed's files came since then, whatever became of it."""
    sql = """SELECT DISTINCT created_at FROM `_loads`
        WHERE recorded_at >= @recorded AND feed = @feed AND created_at >= @since AND status != 'forgotten'"""
    values = {"feed": feed, "since": since, "recorded": _before([since])}
    return [row["created_at"] for row in session.select(sql, values)]


def last_arrival_sql(prefix: str, feed: str) -> str:
    """Return a query for another tool that says when a feed's last file came. `prefix` names the dataset."""
    return f"SELECT MAX(created_at) FROM {prefix}_loads WHERE feed = '{feed}' AND status != 'forgotten'"
