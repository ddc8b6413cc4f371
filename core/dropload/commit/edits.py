"""What an edit to the feeds means for the rows that stand: a feed renamed, or a `match` moved."""

import re
from collections.abc import Sequence

from dropload.codes import Status
from dropload.commit import schema
from dropload.errors import NeedsMigration
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.ledger.history import names_in_other_feeds, standing_under
from dropload.ledger.lookups import last_of_feed
from dropload.loads import Outcome
from dropload.seams import Session


def is_edited(feed: Feed, history: Sequence[Outcome]) -> bool:
    """Say whether the feed is new, or has changed since its last outcome that wasn't a failure."""
    return (last := _last_reading(history)) is None or last.feed_hash != feed.hash


def _last_reading(history: Sequence[Outcome]) -> Outcome | None:
    return next((o for o in reversed(history) if o.status not in (Status.FAILED, Status.FORGOTTEN)), None)


def former_feeds(
    session: Session, feed: Feed, history: Sequence[Outcome], catalog: Catalog | None
) -> list[str]:
    """Return the other feeds that have loaded names which this feed matches.

    Finding them reads the whole ledger, so that is done once after each edit, and later outcomes carry the
    list on. Raise FeedError if this feed is one of them under a new name, and hasn't been migrated yet.
    """
    if (last := _last_reading(history)) and not is_edited(feed, history):
        return (last.former_feeds or "").split()
    if last is None:
        require_no_open_rename(session, feed, catalog)
    return sorted(other for other in _with_its_names(session, feed) if session.fields_of(other))


def name_so_far(session: Session, feed: Feed) -> str:
    """Return the name under which a feed's rows are: its `renamed_from`, until a migration has moved them."""
    if (old := feed.renamed_from) is None or last_of_feed(session, feed.name):
        return feed.name
    return old if last_of_feed(session, old) or old in session.table_admin().names() else feed.name


def require_no_open_rename(session: Session, feed: Feed, catalog: Catalog | None) -> None:
    """Raise NeedsMigration if a feed has a new name, and its rows and history still have the old one.

    Under a new name a feed has no history, so it would strand its rows, or load its files again.
    """
    if (old := name_so_far(session, feed)) != feed.name:
        problem = f"{feed.name}.yaml needs a migration, since its rows and history are still those of {old}."
        raise NeedsMigration(f"{problem} Run", feed.name)
    # A deployed feed without a table can't load anyway. It may be the old name, which awaits `make deploy`.
    if session.alters_tables or session.fields_of(feed.name):
        require_no_undeclared_rename(session, feed, catalog)


def require_no_undeclared_rename(session: Session, feed: Feed, catalog: Catalog | None) -> None:
    """Raise NeedsMigration if a new feed takes the files of one that is gone, and doesn't say so."""
    if last_of_feed(session, feed.name):
        return
    for old in (other for other in _with_its_names(session, feed) if other != feed.renamed_from):
        is_gone = catalog is not None and old not in (*catalog.feeds, *catalog.broken, *catalog.renamed)
        has_rows = session.fields_of(old) or has_any_row(session, feed.name)
        if (is_gone or _same_table(old, feed)) and has_rows:
            raise NeedsMigration(
                f"{feed.name}.yaml takes the files of the feed {old}, which is gone. To start afresh, remove "
                f"its table with dropload migrate {old} --drop {old}. To keep its rows and history, add "
                f"renamed_from: {old} to {feed.name}.yaml, and run",
                feed.name,
            )


def require_referenced_columns(session: Session, feed: Feed, catalog: Catalog | None) -> None:
    """Raise FeedError if a column that this feed references is out of reach until a migration has run.

    Otherwise that table would pass for an empty one, and every row would fail the check.
    """
    for reference in (check.references for check in feed.checks if check.references):
        if catalog and reference.feed != feed.name and (other := catalog.feeds.get(reference.feed)):
            stored = {(field.name.lower(), field.type) for field in session.fields_of(other.name)}
            if not stored.issuperset(
                (theirs.lower(), feed.column(own).type) for own, theirs in reference.pairs
            ):
                require_no_open_rename(session, other, catalog)
                schema.needed_alterations(session, other, is_current=True)


def has_any_row(session: Session, table: str) -> bool:
    return bool(session.fields_of(table)) and any(session.select(f"SELECT 1 AS n FROM `{table}` LIMIT 1", {}))


def _with_its_names(session: Session, feed: Feed) -> list[str]:
    """Return the other feeds that have loaded names which this one matches, or that have its table."""
    names = names_in_other_feeds(session, feed.name, _shared_folder(feed))
    return [other for other, own in names.items() if _same_table(other, feed) or any(map(feed.matches, own))]


def _shared_folder(feed: Feed) -> str:
    """Return the folder with which all of the feed's globs begin, or "" if they differ.

    Only plain ASCII folder names count, since other names can have several spellings in Unicode.
    """
    folders = {re.match(r"([-\w]+/)*", glob, re.ASCII)[0] for glob in feed.match}  # type: ignore[index]
    return folders.pop() if len(folders) == 1 else ""


def _same_table(other: str, feed: Feed) -> bool:
    return other.lower() == feed.name.lower()


def standing_elsewhere(
    session: Session, feed: Feed, former: Sequence[str], names: set[str], catalog: Catalog | None
) -> list[Outcome]:
    """Return the former feeds' standing loads under those of the names that have passed to this feed."""
    if catalog is None:
        return []
    found: list[Outcome] = []
    for name in former:
        other = catalog.feeds.get(name)
        moved = {file for file in names if feed.matches(file) and not (other and other.matches(file))}
        if moved:
            found += (entry.outcome for entry in standing_under(session, name, moved))
    return found
