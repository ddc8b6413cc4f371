"""What the tables should hold, worked out without `_loads` and in no particular order."""

from collections import Counter

from dropload.commit.history import outcomes
from dropload.control.tickets import Ticket, Tickets
from dropload.loads import Load
from dropload.tables import IS_LATEST
from tests.harness import COLUMNS

MODES = ("append", "replace_file", "replace_table", "upsert")


def add_feed(project, mode):
    """A feed named for its write mode."""
    count = {"name": "n", "type": "int64", "count": "id"}
    summary = {"table": f"{mode}_notes", "group_by": ["note"], "columns": [count]}
    keys = {"key": ["id"]} if mode == "upsert" else {"summaries": [summary]}
    project.add_feed(mode, write=mode, columns=COLUMNS, max_rejected=1, **keys)
    with project.place.warehouse.session(write=True) as session:
        session.prepare(project.place.feeds()[mode])


class Model:
    """Each write mode is a rule for which rows compete for one place. The newest file takes it."""

    def __init__(self, mode):
        self.mode = mode
        self.offered = set()
        self._places = {}

    def _claims(self, delivery, rows):
        if self.mode == "upsert":
            return {row[0]: [row] for row in rows}
        place = {"append": (delivery.name, tuple(rows)), "replace_file": delivery.name}.get(self.mode)
        return {place: rows} if rows else {}

    def offer(self, delivery, rows):
        """Give no rows for a file that is refused or empty."""
        self.offered.add(delivery.id)
        for place, claimed in self._claims(delivery, rows).items():
            if place not in self._places or self._places[place][0].rank < delivery.rank:
                self._places[place] = delivery, claimed

    def undo(self, delivery, rows):
        for place in self._claims(delivery, rows):
            if self.mode == "append" or self._places.get(place, [None])[0] == delivery:
                self._places.pop(place)

    def rows(self):
        return sorted((*row, delivery.name) for delivery, rows in self._places.values() for row in rows)

    def check(self, session):
        """At rest: the rows are these, and every file has an outcome."""
        found = session.select(f"SELECT id, note, _source_file FROM `{self.mode}`", {})
        assert sorted(tuple(row.values()) for row in found) == self.rows()
        assert {o.delivery_id for o in outcomes(session, "feed = @feed", feed=self.mode)} == self.offered
        check_whole(session, self.mode)


def check_whole(session, mode):
    """At any moment: each load is recorded once, and is there in full or not at all."""

    def counts(key, measure, source):
        sql = f"SELECT {key} AS id, {measure} AS n FROM {source} GROUP BY {key}"
        return {row["id"]: row["n"] for row in session.select(sql, {"feed": mode})}

    history = outcomes(session, "feed = @feed ORDER BY seq", feed=mode)
    assert [o.seq for o in history] == list(range(1, len(history) + 1))
    records = Counter((o.load_id, o.status in ("failed", "undone") and o.status) for o in history)
    assert set(records.values()) <= {1}, "A load was recorded twice."
    assert counts("load_id", "COUNT(*)", "`_rejects` WHERE feed = @feed") == {
        o.load_id: o.rows_rejected for o in history if o.rows_rejected
    }
    standing = {}
    for o in history:
        place = {"replace_file": o.source_file, "replace_table": None}.get(mode, o.delivery_id)
        if o.status == "loaded":
            assert o.rows_read == o.rows_loaded + o.rows_rejected + o.rows_skipped
            standing[place] = o.load_id, o.rows_loaded
        elif o.status == "undone" and standing.get(place, [None])[0] == o.load_id:
            del standing[place]
    recorded, rows = dict(standing.values()), counts("_load_id", "COUNT(*)", f"`{mode}`")
    if mode == "upsert":
        assert all(n <= recorded[load_id] for load_id, n in rows.items())
        assert set(counts("id", "COUNT(*)", "`upsert`").values()) <= {1}
    else:
        assert rows == recorded == counts("_load_id", "SUM(n)", f"`{mode}_notes`")


def replay(place, outcome):
    Tickets(place.store).create(
        Ticket(load=Load(delivery=outcome.delivery, feed=outcome.feed, after=outcome.seq))
    )


def replay_failed(place):
    """What the person on call does. Returns how many there were."""
    with place.warehouse.session() as session:
        failed = outcomes(session, f"TRUE {IS_LATEST} AND status = 'failed'")
    for outcome in failed:
        replay(place, outcome)
    return len(failed)
