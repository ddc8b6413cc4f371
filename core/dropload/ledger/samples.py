"""Finds the earlier loads that a file may repeat, without reading the feed's table.

`_samples` has the smallest row hashes of each load. Hashes are spread evenly, so those are a fair sample of
its rows, and the share of them that a new file has is the share of its rows that the file repeats.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dropload import limits
from dropload.ledger.tables import FEED_ENTRIES, SAMPLES
from dropload.seams import Session
from dropload.tables import Field, insert_into

_LOADS_SEARCHED = 10_000
_OUTCOMES_SEARCHED = 100_000  # This bounds the bytes that BigQuery bills.


@dataclass(frozen=True)
class Sample:
    """Which of a load's staged rows are its sample, and one hash of all of them."""

    greatest: int  # The sample is the rows whose hash is at most this.
    size: int  # Its distinct hashes. Below `SAMPLED_ROWS`, they are all that the load has.
    rows_hash: str  # It is equal for loads with just the same rows.


@dataclass(frozen=True)
class Sampled:
    """A staged load, with its sample."""

    load_id: str
    rows: int
    dates: str  # Those in its name. Files with two different ones aren't compared. It may be empty.
    sample: Sample


def _as_parameter(files: Sequence[Sampled]) -> list[dict[str, Any]]:
    return [
        {
            "load_id": file.load_id,
            "position__": position,
            "load_rows": file.rows,
            "name_dates": file.dates,
            "greatest__": file.sample.greatest,
            "sample_size": file.sample.size,
        }
        for position, file in enumerate(files)
    ]


def keep_samples(session: Session, staged: str, files: Sequence[Sampled]) -> tuple[str, dict[str, Any]]:
    """Return the statement that stores these loads' samples within their commit, and its own parameter."""
    sql = f"""{insert_into(SAMPLES)}
        SELECT @feed, @seq, f.load_id, sent__._load_hash, COUNT(*) = 1,
            f.sample_size, f.load_rows, f.name_dates
        FROM {staged} AS sent__ JOIN (SELECT f.* FROM {session.records("sampled")} AS f) AS f
            ON f.load_id = sent__._load_id
        WHERE sent__._load_hash <= @greatest_of_all AND sent__._load_hash <= f.greatest__
        GROUP BY f.load_id, sent__._load_hash, f.sample_size, f.load_rows, f.name_dates"""
    return sql, {"sampled": _as_parameter(files), "greatest_of_all": max(f.sample.greatest for f in files)}


def likely_repeats(
    session: Session, feed: str, last_seq: int, staged: str, files: Sequence[Sampled]
) -> dict[str, list[str]]:
    """Return the loads that each file most likely repeats: standing, held, or earlier among these."""
    dates = Counter(file.dates for file in files)
    # A file whose dates no other has is compared with none of them, and its sample would only cost time.
    compared = [f.load_id for f in files[:-1] if "" in dates or dates[f.dates] > 1]
    values = {
        "feed": feed,
        "first_seq": last_seq - _OUTCOMES_SEARCHED,
        "sampled": _as_parameter(files),
        "compared": compared,
        "dates": ["", *dates],
    }
    found = defaultdict(list)
    for row in session.select(_probe_sql(session, staged, any_dates="" in dates), values):
        found[row["load_id"]].append(row["other_id"])
    return found


def _probe_sql(session: Session, staged: str, any_dates: bool) -> str:
    full = limits.SAMPLED_ROWS
    return f"""WITH files__ AS (SELECT f.* FROM {session.records("sampled")} AS f),
        current__ AS (
            SELECT load_id, seq, NOT stands AS is_held
            FROM ({FEED_ENTRIES}) AS entries WHERE TRUE
            QUALIFY stands OR (status = 'held' AND seq = MAX(seq) OVER (PARTITION BY delivery_id))
            ORDER BY seq DESC LIMIT {_LOADS_SEARCHED}),
        samples__ AS (
            SELECT s.load_id, -1 AS position__, is_held, row_hash, is_distinctive, sample_size, load_rows,
                name_dates
            FROM `_samples` AS s JOIN current__ ON current__.load_id = s.load_id
            WHERE s.feed = @feed AND s.seq >= @first_seq
                AND {"TRUE" if any_dates else f"name_dates IN {session.texts('dates')}"}
            UNION ALL
            SELECT f.load_id, f.position__, FALSE, sent__._load_hash, COUNT(*) = 1,
                f.sample_size, f.load_rows, f.name_dates
            FROM {staged} AS sent__ JOIN files__ AS f ON f.load_id = sent__._load_id
            WHERE f.load_id IN {session.texts("compared")} AND sent__._load_hash <= f.greatest__
            GROUP BY f.load_id, f.position__, sent__._load_hash, f.sample_size, f.load_rows, f.name_dates),
        -- Each file's facts join here. In a later join, DuckDB would pair each file with every sampled row.
        matches__ AS (
            SELECT f.load_id, f.position__, f.load_rows, f.name_dates, sent__._load_hash AS row_hash,
                COUNT(*) = 1 AS is_distinctive
            FROM {staged} AS sent__ JOIN files__ AS f ON f.load_id = sent__._load_id
            WHERE sent__._load_hash IN (SELECT row_hash FROM samples__)
            GROUP BY f.load_id, f.position__, f.load_rows, f.name_dates, sent__._load_hash),
        pairs__ AS (
            -- A hit tells something if its row is distinctive on either side.
            SELECT m.load_id, s.load_id AS other_id, s.position__, s.is_held, s.sample_size,
                COUNT(*) = s.sample_size AS has_all,
                SUM(IF(s.is_distinctive OR m.is_distinctive, 1, 0)) AS telling,
                IF(s.sample_size < {full}, 1, s.load_rows / {full})
                    / LEAST(s.load_rows, m.load_rows) AS share_each
            FROM matches__ AS m JOIN samples__ AS s ON s.row_hash = m.row_hash
            WHERE s.position__ < m.position__
                AND (s.name_dates = '' OR m.name_dates = '' OR s.name_dates = m.name_dates)
            GROUP BY m.load_id, s.load_id, s.position__, s.is_held, s.sample_size, s.load_rows, m.load_rows)
        SELECT load_id, other_id FROM pairs__
        WHERE IF(sample_size < {full}, telling > 0, has_all OR telling >= 3 OR telling * share_each >= 0.1)
        QUALIFY ROW_NUMBER() OVER (
            PARTITION BY load_id, is_held, position__ < 0
            ORDER BY has_all DESC, telling * share_each DESC, position__ DESC, other_id
        ) <= IF(is_held, {limits.COMPARED_HELD}, {limits.COMPARED_LOADS})"""


def dropping_samples(loads: str | None = None) -> list[str]:
    """Return the statements that drop the hashes of a feed's loads: those that this query lists, or all.

    Those of the loads that don't stand go too, since nothing says which rows they had.
    """
    standing = f"(SELECT load_id FROM ({FEED_ENTRIES}) AS entries WHERE stands)"
    which = f"feed = @feed AND (load_id IN {loads} OR load_id NOT IN {standing})" if loads else "feed = @feed"
    return [
        f"DELETE FROM `_samples` WHERE {which}",
        f"UPDATE `_loads` SET rows_hash = NULL WHERE rows_hash IS NOT NULL AND {which}",
    ]


NEW_SAMPLE_FIELDS = (*SAMPLES.fields[1:], Field("rows_hash", "string"), Field("columns_read", "string"))


def replacing_samples(new: str) -> list[str]:
    """Return the statements that give loads the samples in a table which has `NEW_SAMPLE_FIELDS`."""
    columns = ", ".join(f"n.{field.name}" for field in SAMPLES.fields[1:])
    return [
        f"DELETE FROM `_samples` WHERE feed = @feed AND load_id IN (SELECT load_id FROM {new} AS n)",
        f"{insert_into(SAMPLES)} SELECT @feed, {columns} FROM {new} AS n",
        f"""UPDATE `_loads` AS l SET rows_hash = n.rows_hash, columns_read = n.columns_read
        FROM (SELECT DISTINCT seq, rows_hash, columns_read FROM {new} AS all__) AS n
        WHERE l.feed = @feed AND l.seq = n.seq""",
    ]
