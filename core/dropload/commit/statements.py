"""The statements of a commit. Names come from validated feeds; everything else is a parameter."""

from dropload.feeds import Feed
from dropload.limits import REFUSED_REJECTS
from dropload.seams import Session
from dropload.tables import LOADS, REJECTS, Table, constants_of, feed_table, tables_of


def _into(table: Table) -> str:
    return f"INSERT INTO `{table.name}` ({', '.join(f'`{field.name}`' for field in table.fields)})"


RECORD = f"{_into(LOADS)} VALUES ({', '.join(f'@{field.name}' for field in LOADS.fields)})"


def insert(table: Table, source: str) -> str:
    constants = constants_of(table)
    values = ", ".join(constants.get(field.name, f"sent__.`{field.name}`") for field in table.fields)
    return f"{_into(table)} SELECT {values} FROM {source} AS sent__"


def rejects(source: str, *, all_of_them: bool) -> str:
    first = f"(SELECT * FROM {source} ORDER BY line LIMIT {REFUSED_REJECTS})"
    return insert(REJECTS, source if all_of_them else first)


def removal(feed: Feed, where: str) -> list[str]:
    return [f"DELETE FROM `{table.name}` WHERE {where}" for table in tables_of(feed)]


class Upsert:
    """For each key, the file's last line wins, unless a newer file has that key in the table."""

    _NEWER = """SELECT load_id FROM `_loads` WHERE feed = @feed AND status = 'loaded' AND (
        created_at > @created_at OR (created_at = @created_at AND (
            generation > @generation OR (generation = @generation AND source_file > @source_file))))"""

    def __init__(self, session: Session, feed: Feed, source: str) -> None:
        def key(row: str) -> list[str]:
            columns = {f"{row}.`{name}`": feed.column(name).type for name in feed.key}
            return [session.nfc(column) if type == "string" else column for column, type in columns.items()]

        same_key = " AND ".join(f"{a} = {b}" for a, b in zip(key("sent__"), key("kept__"), strict=True))
        last_lines = f"""SELECT MAX(sent__._source_line) FROM {source} AS sent__
            GROUP BY {", ".join(key("sent__"))}"""
        winners = f"""(SELECT sent__.* FROM {source} AS sent__
            LEFT JOIN (SELECT * FROM `{feed.name}` WHERE _load_id IN ({self._NEWER})) AS kept__
            ON {same_key}
            WHERE kept__._load_id IS NULL AND sent__._source_line IN ({last_lines}))"""
        self.count = f"SELECT COUNT(*) AS winners FROM {winners} AS sent__"
        self.delete = f"""DELETE FROM `{feed.name}` AS kept__
            WHERE kept__._load_id NOT IN ({self._NEWER})
            AND EXISTS (SELECT 1 FROM {source} AS sent__ WHERE {same_key})"""
        self.insert = insert(feed_table(feed), winners)
