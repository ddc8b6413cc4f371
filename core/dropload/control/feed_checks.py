"""Checks that a feed can load anything: it must be readable, and fit its tables and its history."""

from collections.abc import Collection

from dropload.commit import edits, schema
from dropload.errors import FeedError, NeedsMigration
from dropload.feeds.folder import Catalog
from dropload.ledger.lookups import feeds_with_outcomes
from dropload.places import Place


def why_unusable(place: Place, catalog: Catalog, name: str) -> str | None:
    """Return why the named feed can't load, or None. Alter no table."""
    return unusable_among(place, catalog, [name]).get(name)


def unusable_among(place: Place, catalog: Catalog, names: Collection[str]) -> dict[str, str]:
    """Return, by name, why each of these feeds can't load, if it can't. Alter no table."""
    faults = {name: catalog.broken[name].error for name in names if name in catalog.broken}
    if feeds := [catalog.feeds[name] for name in names if name in catalog.feeds and name not in faults]:
        with place.warehouse.session() as session:
            with_history = feeds_with_outcomes(session, [feed.name for feed in feeds])
            for feed in feeds:
                try:
                    if feed.name not in with_history:
                        edits.require_no_open_rename(session, feed, catalog)
                    edits.require_referenced_columns(session, feed, catalog)
                    schema.needed_alterations(session, feed, is_current=True)
                except FeedError as error:
                    faults[feed.name] = _told(error, place)
    return faults


def prepare_tables(place: Place, catalog: Catalog, names: set[str]) -> dict[str, FeedError]:
    """Create or alter the named feeds' tables, and return the error of each feed that doesn't fit.

    This finds such a feed before any work is done on its files.
    """
    errors = {}
    with place.warehouse.session(write=True) as session:
        for name in sorted(names):
            try:
                edits.require_no_open_rename(session, catalog.pick(name), catalog)
                edits.require_referenced_columns(session, catalog.pick(name), catalog)
                schema.prepare(session, catalog.pick(name), is_current=True)
            except FeedError as error:
                errors[name] = FeedError(_told(error, place))
    return errors


def require_usable(place: Place, catalog: Catalog, names: set[str]) -> None:
    """Create or alter the named feeds' tables, and raise the error of the first feed that doesn't fit."""
    if errors := prepare_tables(place, catalog, names):
        raise next(iter(errors.values()))


def _told(error: FeedError, place: Place) -> str:
    return error.with_command(place.command) if isinstance(error, NeedsMigration) else str(error)
