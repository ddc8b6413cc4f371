"""Reads the part of a feed's history that bears on a commit, in one query."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from dropload.ledger.entries import Entry, entries_of
from dropload.ledger.recount import is_counted, recount_if_due
from dropload.ledger.stems import STEM, stem_values
from dropload.ledger.tables import FEED_ENTRIES
from dropload.seams import Session


@dataclass(frozen=True)
class Interest:
    """The earlier deliveries that a commit of new files must know."""

    names: Collection[str]  # Every version of these names, and of the names that are akin to them,
    hashes: Collection[str]  # and of the names that these bytes or rows have had.
    all_standing: bool = False
    arrived_since: datetime | None = None
    recent_loads: int = 1
    load_ids: Collection[str] = ()


def read_history(session: Session, feed: str, interest: Interest | None) -> list[Entry]:
    """Read the entries of the deliveries of interest, or with None all entries, oldest first.

    Held files and duplicates under other names are always included. So is the feed's last outcome of each
    status, which shows its next `seq` and its latest edit. Any recount that is due is done first.
    """
    entries = _read(session, feed, interest)
    if is_counted(entries):
        return entries
    recount_if_due(session, feed)
    return _read(session, feed, interest)  # Whoever recounted may have done so after the first reading.


def _read(session: Session, feed: str, interest: Interest | None) -> list[Entry]:
    if interest is None:
        return entries_of(session, feed)
    hashes = session.texts("hashes")
    is_named = f"""source_file IN {session.texts("names")} OR {STEM} IN {session.texts("stems")}
        OR content_hash IN {hashes} OR rows_hash IN {hashes}"""
    # Deliveries are picked, and then come with all of their outcomes.
    picked = f"""delivery_id IN (
        SELECT delivery_id FROM (
            SELECT *, {is_named} AS is_named, load_id IN {session.texts("load_ids")} AS is_asked_for,
                seq = MIN(IF(status = 'loaded', seq, NULL)) OVER (PARTITION BY delivery_id) AS is_first_load
            FROM ({FEED_ENTRIES}) AS entries) AS marked WHERE TRUE
        QUALIFY is_asked_for
        OR MAX(IF(is_named, 1, 0)) OVER (PARTITION BY source_file) = 1
        OR ROW_NUMBER() OVER (PARTITION BY status ORDER BY seq DESC) <= IF(status = 'loaded', @recent, 1)
        OR (is_first_load AND ROW_NUMBER() OVER (PARTITION BY is_first_load ORDER BY seq DESC) <= @recent)
        OR (status = 'held' AND seq = MAX(seq) OVER (PARTITION BY delivery_id))
        OR (reason = 'other_name' AND MAX(IF(status = 'loaded', 1, 0)) OVER (PARTITION BY delivery_id) = 0)
        OR {"stands" if interest.all_standing else "FALSE"}
        OR {"created_at >= @since" if interest.arrived_since else "FALSE"})"""
    values = stem_values(interest.names) | {
        "names": sorted(interest.names),
        "hashes": sorted(interest.hashes),
        "load_ids": sorted(interest.load_ids),
        "recent": interest.recent_loads,
        "since": interest.arrived_since,
    }
    return entries_of(session, feed, picked, **values)


def standing_under(session: Session, feed: str, names: Collection[str]) -> list[Entry]:
    """Read a feed's loads that stand under these names."""
    recount_if_due(session, feed)
    entries = entries_of(session, feed, f"source_file IN {session.texts('names')}", names=sorted(names))
    return [entry for entry in entries if entry.stands]


def names_in_other_feeds(session: Session, feed: str, folder: str) -> dict[str, list[str]]:
    """Return, by feed, the names that other feeds have loaded in a folder. It reads every feed's history.

    A feed whose name differs from this one's only in letter case comes with all of its names.
    """
    sql = """SELECT DISTINCT feed, source_file FROM `_loads` WHERE feed != @feed AND status = 'loaded'
        AND (STARTS_WITH(source_file, @folder) OR LOWER(feed) = LOWER(@feed))"""
    names = defaultdict(list)
    for row in session.select(sql, {"feed": feed, "folder": folder}):
        names[row["feed"]].append(row["source_file"])
    return names
