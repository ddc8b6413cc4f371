"""Tables that a feed or a summary has left behind, when it was removed."""

from dropload.changing.switch import set_aside
from dropload.errors import UsageError
from dropload.feeds.folder import Catalog
from dropload.ledger.recount import recount
from dropload.places import Place
from dropload.tables import LINEAGE, is_of_a_migration, tables_of


def declared_tables(catalog: Catalog) -> set[str]:
    """Return the names of the feeds' tables, and those that they had before a feed was renamed."""
    feeds = [*catalog.feeds.values()]
    feeds += (feed.model_copy(update={"name": old}) for old, feed in catalog.renamed.items())
    return {table.name for feed in feeds for table in tables_of(feed)}


def is_unowned(place: Place, name: str) -> bool:
    """Say whether this names a table of loaded rows that no feed declares."""
    catalog = place.catalog()
    if name in declared_tables(catalog) or name in catalog.broken or is_of_a_migration(name):
        return False
    with place.warehouse.session() as session:
        return name in session.table_admin().names() and LINEAGE["_load_id"] in session.fields_of(name)


def remove(place: Place, name: str) -> None:
    """Set aside a table that no feed declares. A feed's history stays, and says that its rows are gone."""
    if broken := next(iter(place.catalog().broken.values()), None):  # That feed may declare it.
        raise UsageError(f"Nothing was changed, since a feed is broken. {broken.error}")
    with place.warehouse.session(write=True) as session:
        for table in sorted({name, f"_deleted_{name}"} & session.table_admin().names()):
            set_aside(session, table, table)
        recount(session, name, is_removed=True)
