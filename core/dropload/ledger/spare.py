"""The statements that move a feed's history between its ledger and the spare ledger of a rebuild.

A rebuild's jobs commit to spare tables, which no reader sees, and which have a ledger of their own. All SQL
here runs in a session of the lasting tables.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from dropload.ledger.tables import DISPLACED, FEED_ENTRIES, LOADS, SAMPLES
from dropload.seams import Session
from dropload.tables import REJECTS, Table, insert_into

HISTORY = (LOADS, DISPLACED, SAMPLES, REJECTS)

_STANDING = f"(SELECT * FROM ({FEED_ENTRIES}) AS entries WHERE stands)"
# The loads of the files that a rebuild reads again. Whatever came before its first day is untouched.
OUTDATED_LOADS = "(SELECT load_id FROM `_loads` WHERE feed = @feed AND created_at >= @first_day)"
CLEARING = [f"DELETE FROM `{table.name}` WHERE feed = @feed" for table in HISTORY]  # For a spare session.


def columns_of(table: Table, changed: Mapping[str, str] | None = None) -> str:
    """Return the SQL for each column of a row that is called row__. `changed` overrides some."""
    return ", ".join((changed or {}).get(field.name, f"row__.`{field.name}`") for field in table.fields)


def into_spare(session: Session, table: Table) -> str:
    """Return the beginning of an INSERT that fills every column of a spare table."""
    return f"INSERT INTO {session.spare(table.name)} ({', '.join(f'`{f.name}`' for f in table.fields)})"


def seeding(session: Session) -> list[str]:
    """Return the statements that enter the untouched loads in the spare ledger, with their rows left."""
    as_it_stands = columns_of(LOADS, {"rows_loaded": "row__.rows_left", "rows_displaced": "0"})
    return [
        f"""{into_spare(session, LOADS)} SELECT {as_it_stands} FROM {_STANDING} AS row__
        WHERE created_at < @first_day""",
        f"""{into_spare(session, SAMPLES)} SELECT {columns_of(SAMPLES)} FROM `_samples` AS row__
        WHERE feed = @feed AND load_id NOT IN {OUTDATED_LOADS}""",
    ]


@dataclass(frozen=True)
class Adoption:
    """Adds a rebuild's outcomes to the lasting ledger.

    Its parameters are those of a `Recording`, and these: `seeded` is the last `seq` that the spare ledger
    began with, and `shift` is added to each later one. `spare_seq` and `spare_load` name its last outcome.
    `feed_hash` and `former_feeds` go into each outcome.
    """

    session: Session

    @property
    def condition(self) -> str:
        """The SQL that is true while the spare ledger is as it was when it was read."""
        return f"""EXISTS (SELECT 1 FROM (
            SELECT * FROM {self.session.spare(LOADS.name)} WHERE feed = @feed ORDER BY seq DESC LIMIT 1
            ) AS last__ WHERE seq = @spare_seq AND load_id = @spare_load)"""

    @property
    def _adopted(self) -> str:
        """The SQL for the rebuild's outcomes. A file that had no rows, and is refused now, gets none."""
        return f"""(SELECT * FROM {self.session.spare(LOADS.name)}
            WHERE feed = @feed AND seq > @seeded AND status != 'refused')"""

    def statements(self) -> list[str]:
        spare, shifted = self.session.spare, {"seq": "row__.seq + @shift", "recorded_at": "@recorded_at"}
        is_adopted = f"row__.feed = @feed AND row__.load_id IN (SELECT load_id FROM {self._adopted} AS own__)"
        outcome = shifted | {
            "feed_hash": "@feed_hash",
            "former_feeds": "NULLIF(@former_feeds, '')",
            "rows_displaced": "row__.rows_displaced + COALESCE(ended__.rows_gone, 0)",
        }
        return [
            # As with a replay, each file's new outcome ends its earlier load.
            f"""{insert_into(DISPLACED)}
            SELECT @feed, first__.seq + @shift, old__.load_id, old__.rows_left, TRUE, @recorded_at
            FROM {_STANDING} AS old__
            JOIN (SELECT delivery_id, MIN(seq) AS seq FROM {self._adopted} AS own__ GROUP BY 1) AS first__
            ON first__.delivery_id = old__.delivery_id""",
            f"""{insert_into(LOADS)} SELECT {columns_of(LOADS, outcome)} FROM {self._adopted} AS row__
            LEFT JOIN (SELECT seq, rows_gone FROM `_displaced` WHERE feed = @feed) AS ended__
            ON ended__.seq = row__.seq + @shift""",
            f"""{insert_into(DISPLACED)} SELECT {columns_of(DISPLACED, shifted)}
            FROM {spare(DISPLACED.name)} AS row__ WHERE feed = @feed AND seq > @seeded""",
            *(
                f"""{insert_into(table)} SELECT {columns_of(table, shifted)}
                FROM {spare(table.name)} AS row__ WHERE {is_adopted}"""
                for table in (SAMPLES, REJECTS)
            ),
        ]
