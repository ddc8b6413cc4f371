"""The ledger's tables, and the SQL that says what stands.

`_loads` has a row for each outcome. `_displaced` says whose rows each outcome took out, and how many.
`_samples` has a few row hashes of each load. A commit only adds to them.
"""

from pathlib import Path
from string import Template

from dropload.tables import system_table

LOADS, DISPLACED, SAMPLES = map(system_table, ("_loads", "_displaced", "_samples"))
FORGOTTEN = system_table("_forgotten")
VIEW = "_deliveries"

_STANDING, _DELIVERIES = (
    Template(Path(__file__).with_name(name).read_text()) for name in ("standing.sql", "deliveries.sql")
)


def standing_sql(condition: str, displaced_condition: str = "TRUE") -> str:
    """Return the SQL for the outcomes that meet a condition, each with `stands`, `rows_left` and `ended_by`.

    The second condition only spares reading all of `_displaced`. It must keep every row of that table that
    bears on the chosen outcomes.
    """
    return _STANDING.substitute(
        loads=f"(SELECT * FROM `_loads` WHERE {condition})",
        displaced=f"(SELECT * FROM `_displaced` WHERE {displaced_condition})",
    )


# The SQL for all entries of the feed @feed.
FEED_ENTRIES = standing_sql("feed = @feed", "feed = @feed")


def view_sql(dataset: str | None = None) -> str:
    """Return the query of the view `_deliveries`. BigQuery needs the tables' dataset in it."""
    loads, displaced = (
        f"`{dataset}.{table.name}`" if dataset else table.name for table in (LOADS, DISPLACED)
    )
    return _DELIVERIES.substitute(
        loads=loads, standing=_STANDING.substitute(loads=loads, displaced=displaced)
    )
