"""Counts and examples of rejects. The warehouse does the grouping, however many there are."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from dropload.feeds.folder import Catalog
from dropload.ledger.periods import with_rejects
from dropload.ledger.scope import Scope
from dropload.seams import Row, Session

if TYPE_CHECKING:
    from pyarrow import RecordBatch

EXAMPLES = 3
EXPORTED = ("source_file", "line", "column_name", "reason", "message", "raw")
_HIDDEN = "The value is hidden, since the feed may have sensitive columns."
_GROUP = "feed, column_name, reason"


class Rejected:
    """The rejects of the scope's subject, which is a load or a file.

    Without a subject, they are the rejects of the standing loads and of the unmended refusals.
    """

    def __init__(self, session: Session, scope: Scope, catalog: Catalog, refused: list[str]) -> None:
        """Count the rejects in the warehouse. `refused` has the load ids of the unmended refusals."""
        self._session, self._catalog = session, catalog
        if scope.subject:
            latest = scope.latest("source_file = @subject")
            named = f"SELECT load_id FROM ({latest}) AS latest WHERE status != 'undone'"
            loads, self._values = f"load_id = @subject OR load_id IN ({named})", scope.values
        else:
            current = f"SELECT load_id FROM ({scope.current_loads}) AS current_loads"
            loads = f"load_id IN ({current}) OR load_id IN {session.texts('refused')}"
            self._values = scope.values | {"refused": refused}
        where = f"recorded_at >= @since AND ({loads})" + (" AND feed = @feed" if scope.feed else "")
        self._from = f"FROM `_rejects` WHERE {where}"
        sql = f"""SELECT {_GROUP}, load_id, COUNT(*) AS n, MAX(recorded_at) AS recorded_at {self._from}
            GROUP BY {_GROUP}, load_id ORDER BY recorded_at DESC, load_id"""
        self._counts = list(session.select(sql, self._values))
        self._entries = {(load.feed, load.load_id): load for load in with_rejects(session, scope)}
        for row in self._counts:
            load = self._entries.get((row["feed"], row["load_id"]))
            whole = {(column, reason): n for column, reason, n in (load and load.detail("rejects")) or ()}
            row |= {"kept": row["n"], "n": whole.get((row["column_name"], row["reason"]), row["n"])}

    @property
    def kept(self) -> int:
        """How many of the rejects are stored. A refused file keeps only some."""
        return sum(row["kept"] for row in self._counts)

    def groups(self) -> list[Row]:
        """Return the rejects' counts by feed, column and reason, the largest group first.

        Each group comes with examples from its latest loads.
        """
        groups: dict[tuple[Any, ...], Row] = {}
        sampled = set()
        for row in self._counts:
            about = {key: row[key] for key in ("feed", "column_name", "reason")}
            group = groups.setdefault(tuple(about.values()), about | {"count": 0, "examples": []})
            if group["count"] < EXAMPLES:
                sampled.add(row["load_id"])
            group["count"] += row["n"]
        sql = f"""SELECT {_GROUP}, load_id, source_file, line, message, raw, recorded_at FROM `_rejects`
            WHERE recorded_at >= @since AND load_id IN {self._session.texts("sampled")}
            QUALIFY ROW_NUMBER() OVER (PARTITION BY {_GROUP}, load_id ORDER BY line) <= {EXAMPLES}
            ORDER BY recorded_at DESC, line"""
        for row in map(
            self._discreet, self._session.select(sql, self._values | {"sampled": sorted(sampled)})
        ):
            group = groups.get((row["feed"], row["column_name"], row["reason"]), {"examples": []})
            if len(group["examples"]) < EXAMPLES:
                group["examples"].append(
                    {key: row[key] for key in ("load_id", "source_file", "line", "message", "raw")}
                )
        return sorted(
            groups.values(), key=lambda group: (-group["count"], str(group["column_name"]), group["reason"])
        )

    def by_load(self) -> list[Row]:
        """Return each load that has rejects, with their counts by column, and how many of them are `kept`."""
        columns, kept = defaultdict[tuple[str, str], Counter[str | None]](Counter), Counter[tuple[str, str]]()
        for row in self._counts:
            columns[row["feed"], row["load_id"]][row["column_name"]] += row["n"]
            kept[row["feed"], row["load_id"]] += row["kept"]
        shown = {"feed", "load_id", "source_file", "status", "rows_read", "rows_rejected"}
        return [
            load.model_dump(include=shown) | {"columns": dict(columns[key]), "kept": kept[key]}
            for key, load in self._entries.items()
            if kept[key]
        ]

    def all(self) -> Iterator["RecordBatch"]:
        """Return every reject, with the columns `EXPORTED`. It hides what `_discreet` hides."""
        hiding = [name for name in (*self._catalog.feeds, *self._catalog.broken) if self._catalog.hides(name)]
        is_hidden = f"raw != '' AND feed IN {self._session.texts('hiding')}"
        sql = f"""SELECT source_file, line, column_name, reason,
            IF({is_hidden} AND column_name IS NOT NULL, @hidden, message) AS message,
            IF({is_hidden}, '', raw) AS raw {self._from} ORDER BY source_file, recorded_at, line"""
        return self._session.select_batches(sql, self._values | {"hiding": hiding, "hidden": _HIDDEN})

    def _discreet(self, reject: Row) -> Row:
        """Return a reject without its record and value, if its feed now hides them.

        The reject may have been stored before the feed called a column sensitive.
        """
        if not reject["raw"] or not self._catalog.hides(reject["feed"]):
            return reject
        return reject | {"raw": "", "message": _HIDDEN if reject["column_name"] else reject["message"]}


def sampling_note(load: Row) -> str:
    """Say that a load, as `by_load` gives it, has only some of its rejects stored."""
    are_all_counted = sum(load["columns"].values()) == load["rows_rejected"]
    counted = "All are counted" if are_all_counted else "Only those are counted"
    return (
        f"{load['source_file']} has {load['rows_rejected']:,} bad rows. Since it was refused, only "
        f"{load['kept']:,} are kept. {counted} by column."
    )
