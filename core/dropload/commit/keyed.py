"""The SQL of upsert and replace_group, in which rows compete key by key.

A row's `place__` is that of its load in the contest's order. A stored load that isn't listed there is
older than every contender.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from dropload.commit import statements
from dropload.commit.questions import Contest, Score
from dropload.feeds import Feed
from dropload.seams import Session
from dropload.tables import Table, deleted_table, feed_table, tables_of

_PLACES = "(SELECT p.load_id, p.place FROM UNNEST(@places) AS p)"
_IS_NEW = "_load_id IN UNNEST(@contenders)"
_STAYS = "NOT (_load_id IN UNNEST(@own))"


class KeyedSql:
    def __init__(self, session: Session, feed: Feed, contest: Contest, staged: str | None) -> None:
        """`staged` names the contenders' rows, if they have any."""
        self._session, self._feed, self._contest, self._staged = session, feed, contest, staged
        self._keys = [f"key{n}__" for n in range(len(feed.key))]
        self._by_key = ", ".join(self._keys)
        self._holders = [feed_table(feed), *([deleted_table(feed)] if feed.delete_when else [])]

    @property
    def values(self) -> dict[str, Any]:
        contest, feed = self._contest, self._feed
        values: dict[str, Any] = {
            "places": [{"load_id": load, "place": place} for place, load in enumerate(contest.order)],
            "contenders": list(contest.contenders),
            "leaving": list(contest.leaving),
            "own": [*contest.contenders, *contest.leaving],
        }
        for name, value in feed.delete_when.items():
            values["deleting"] = str(feed.column(name).constant(value))  # The SQL casts it back.
        return values

    def _key_of(self, row: str) -> list[str]:
        """Texts that look alike are one key."""
        columns = {f"{row}.`{name}`": self._feed.column(name).type for name in self._feed.key}
        return [self._session.nfc(column) if type == "string" else column for column, type in columns.items()]

    def _named_key(self, row: str) -> str:
        return ", ".join(
            f"{part} AS {name}" for part, name in zip(self._key_of(row), self._keys, strict=True)
        )

    def _same_key(self, one: str, other: str) -> str:
        return " AND ".join(f"{one}.{name} = {other}.{name}" for name in self._keys)

    def _has_key(self, row: str, named: str) -> str:
        parts = zip(self._key_of(row), self._keys, strict=True)
        return " AND ".join(f"{part} = {named}.{name}" for part, name in parts)

    def _stored(self, columns: str, where: str, join: str = "") -> str:
        """The feed's rows and its deleted keys."""
        return " UNION ALL ".join(
            f"SELECT {self._named_key('kept__')}{columns} FROM `{table.name}` AS kept__ {join} WHERE {where}"
            for table in self._holders
        )

    def _unbeaten(self) -> str:
        """The contenders' rows that no stored row outranks."""
        order, contest = self._feed.row_order, self._contest
        sent = f"""SELECT sent__.*, {self._named_key("sent__")}, places__.place AS place__
            FROM {self._staged} AS sent__ JOIN {_PLACES} AS places__ ON places__.load_id = sent__._load_id"""
        join = f"JOIN {_PLACES} AS places__ ON places__.load_id = kept__._load_id"
        if order:
            columns = f", kept__.`{order}` AS order__, COALESCE(places__.place, -1) AS place__"
            rivals = self._stored(columns, _STAYS, f"LEFT {join}")
            beats = f"""(rival__.order__ > sent__.`{order}`
                OR (rival__.order__ = sent__.`{order}` AND rival__.place__ > sent__.place__))"""
        elif len(contest.order) > len(contest.contenders):
            newer = self._stored(", places__.place AS place__", _STAYS, join)
            rivals = f"""SELECT {self._by_key}, MAX(place__) AS place__
                FROM ({newer}) AS newer__ GROUP BY {self._by_key}"""
            beats = "rival__.place__ > sent__.place__"
        else:
            return f"({sent})"
        return f"""(SELECT sent__.* FROM ({sent}) AS sent__ LEFT JOIN ({rivals}) AS rival__
            ON {self._same_key("sent__", "rival__")} AND {beats} WHERE rival__.place__ IS NULL)"""

    def scores(self) -> dict[str, Score]:
        """As if the contenders had committed one by one."""
        won, replaced_rows = defaultdict[str, int](int), defaultdict[str, int](int)
        replaced_loads = defaultdict[str, list[str]](list)
        sql = self._group_scores() if self._feed.write == "replace_group" else self._upsert_scores()
        for row in self._session.select(sql, self.values) if self._staged else ():
            won[row["load_id"]] += int(row["won"])
            if row.get("replaced_load"):
                replaced_rows[row["load_id"]] += int(row["replaced_rows"])
                replaced_loads[row["load_id"]].append(row["replaced_load"])
        lost = self._lost_keys() if self._contest.is_replay else 0
        return {
            load: Score(won[load], replaced_rows[load], tuple(replaced_loads[load]), lost)
            for load in self._contest.contenders
        }

    def _upsert_scores(self) -> str:
        order = self._feed.row_order
        best = f", MAX(`{order}`) AS order__" if order else ""
        keys = f"""SELECT _load_id, place__, {self._by_key}{best} FROM {self._unbeaten()} AS sent__
            GROUP BY _load_id, place__, {self._by_key}"""
        if order and len(self._contest.contenders) > 1:
            keys = f"""SELECT * FROM ({keys}) AS keys__ WHERE TRUE
                QUALIFY order__ = MAX(order__) OVER (PARTITION BY {self._by_key} ORDER BY place__)"""
        return f"SELECT _load_id AS load_id, COUNT(*) AS won FROM ({keys}) AS won__ GROUP BY _load_id"

    def _group_scores(self) -> str:
        stored = self._stored(", kept__._load_id", "NOT (_load_id IN UNNEST(@contenders))")
        group = ", ".join(f"sent__.{name}" for name in self._keys)
        before = f"OVER (PARTITION BY {group} ORDER BY sent__.place__)"
        is_alone = len(self._contest.contenders) == 1
        replaced_load, replaced_rows = (
            f"kept__.{column}" if is_alone else f"COALESCE(LAG(sent__.{column}) {before}, kept__.{column})"
            for column in ("load__", "rows__")
        )
        return f"""SELECT load_id, replaced_load, SUM(won) AS won, SUM(replaced_rows) AS replaced_rows FROM (
            SELECT sent__.load__ AS load_id, sent__.rows__ AS won,
                {replaced_load} AS replaced_load, {replaced_rows} AS replaced_rows
            FROM (SELECT _load_id AS load__, place__, {self._by_key}, COUNT(*) AS rows__
                FROM {self._unbeaten()} AS sent__ GROUP BY _load_id, place__, {self._by_key}) AS sent__
            LEFT JOIN (SELECT {self._by_key}, MAX(_load_id) AS load__, COUNT(*) AS rows__
                FROM ({stored}) AS stored__ GROUP BY {self._by_key}) AS kept__
            ON {self._same_key("sent__", "kept__")}
        ) AS groups__ GROUP BY load_id, replaced_load"""

    def _lost_keys(self) -> int:
        own = self._stored("", "_load_id IN UNNEST(@leaving)")
        sql = f"SELECT COUNT(*) AS lost FROM ({own}) AS own__"
        if self._staged:
            same_key = self._has_key("sent__", "own__")
            sql += f" WHERE NOT EXISTS (SELECT 1 FROM {self._staged} AS sent__ WHERE {same_key})"
        return int(next(self._session.select(sql, self.values))["lost"])

    def _winners(self) -> str:
        unbeaten = f"SELECT * FROM {self._unbeaten()} AS sent__ WHERE TRUE"
        if self._feed.write == "upsert":
            by_value = f"`{self._feed.row_order}` DESC, " if self._feed.row_order else ""
            order = f"{by_value}place__ DESC, _source_file DESC, _source_line DESC"
            return (
                f"({unbeaten} QUALIFY ROW_NUMBER() OVER (PARTITION BY {self._by_key} ORDER BY {order}) = 1)"
            )
        if len(self._contest.contenders) == 1:
            return f"({unbeaten})"
        return f"({unbeaten} QUALIFY place__ = MAX(place__) OVER (PARTITION BY {self._by_key}))"

    def insert_winners(self, absent: Collection[str]) -> list[str]:
        """The rows that they beat are still there, and fill in any column that the files lack."""
        feed, source = self._feed, f"{self._winners()} AS sent__"
        kept_values = {name: f"COALESCE(sent__.`{name}`, kept__.`{name}`)" for name in absent}
        key = ", ".join(self._key_of("kept__"))
        kept = f"""LEFT JOIN (
            SELECT kept__.*, {self._named_key("kept__")} FROM `{feed.name}` AS kept__ WHERE TRUE
            QUALIFY ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY _load_ts DESC) = 1
            ) AS kept__ ON {self._same_key("sent__", "kept__")}"""
        rows = f"{source} {kept}" if absent else source
        for name in feed.delete_when:
            value = f"CAST(@deleting AS {self._session.type_name(feed.column(name).type)})"
            deletes = f"COALESCE(sent__.`{name}` = {value}, FALSE)"
            return [
                statements.insert(feed_table(feed), f"{rows} WHERE NOT {deletes}", kept_values),
                statements.insert(deleted_table(feed), f"{source} WHERE {deletes}"),
            ]
        return [statements.insert(feed_table(feed), rows, kept_values)]

    def insert_summary(self, table: Table, staged: str) -> str:
        """Only for the groups that its load won."""
        won = f"SELECT DISTINCT * FROM ({self._stored(', kept__._load_id', _IS_NEW)}) AS new__"
        on = f"{self._has_key('sent__', 'won__')} AND won__._load_id = sent__._load_id"
        return statements.insert(table, f"{staged} AS sent__ JOIN ({won}) AS won__ ON {on}")

    def remove_losers(self) -> list[str]:
        return [
            f"""DELETE FROM `{table.name}` AS old__ WHERE NOT (old__.{_IS_NEW}) AND EXISTS (
                SELECT 1 FROM ({self._stored("", _IS_NEW)}) AS won__
                WHERE {self._has_key("old__", "won__")})"""
            for table in tables_of(self._feed)
        ]
