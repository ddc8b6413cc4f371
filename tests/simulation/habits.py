"""Seeded histories of partners' and operators' habits, through the real steps and SQL.

The real commit takes its files in batches, and the model takes them one by one.

python -m tests.simulation.habits [SEEDS [FIRST]]
"""

import logging
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from itertools import combinations
from pathlib import Path
from random import Random
from unittest.mock import patch

import duckdb

from dropload import limits
from dropload.ledger.upgrade import upgrade
from dropload.loads import Load
from dropload.local.duckdb_session import DuckDbSession
from tests.harness import Bucket
from tests.simulation.counts import check_counts
from tests.simulation.habits_model import KEYED, SHRINK_ROWS, SIDE_BY_SIDE, File, Model
from tests.simulation.rows_model import Overlap, are_of_other_days
from tests.support import Project, columns

NAMES = {
    "t/x.csv": None,
    "t/x (1).csv": None,
    "t/x_v2.csv": None,
    "t/2024-03-01.csv": date(2024, 3, 1),
    "t/20240302.csv": date(2024, 3, 2),
}
COLUMNS = columns(
    k="string", v="int64", at="int64", op="string", note={"type": "string", "may_be_absent": True}
)
SUMMARIES = [{"table": "s", "group_by": "k", "columns": [{"name": "v", "type": "int64", "sum": "v"}]}]
WHOLE_FILES = ["append", "replace_file", "replace_table"]
FEEDS = [
    *({"write": write} for write in WHOLE_FILES),
    {"write": "replace_group", "key": "k"},
    {"write": "upsert", "key": "k"},
    {"write": "upsert", "key": "k", "row_order": "at", "delete_when": {"op": "D"}},
]
# The model compares a file with every other, so no limit on the candidates may bind.
LIMITS = {"SHRINK_ROWS": SHRINK_ROWS, "COMPARED_HELD": 30, "UNSAMPLED_LOADS": 30}


class InMemory:
    """DuckDB without a file, since opening and closing one would take most of the time."""

    def __init__(self):
        self._session = DuckDbSession(duckdb.connect(config={"threads": 1}), spare=None)
        upgrade(self._session)

    @contextmanager
    def session(self, *, write=False):
        yield self._session

    def rows(self, sql):
        return sorted(self._session.connection.execute(sql).fetchall())


class History:
    def __init__(self, seed, folder):
        self.random, self.project = Random(seed), Project(folder)
        self.warehouse = self.project.place.warehouse = InMemory()
        self.bucket = Bucket(self.project)
        self.model = Model(dict(self.random.choice(FEEDS)))
        self.asking = {"resends": "load"} if self.random.random() < 0.2 else {}
        self.model.feed |= self.asking
        self.approved = set()  # Files that someone has approved.
        self.files, self.waiting, self.has_summary = [], [], False
        self.toggle_summary()

    def run(self):
        acts = [self.commit] * 3 + [self.undo, self.replay, self.change_mode, self.toggle_summary]
        for _ in range(self.random.randint(2, 5)):
            self.random.choice(acts)()
            self.perhaps_answer()
        self.commit(everything=True)
        self.perhaps_answer()
        if self.random.random() < 0.15:
            self.wander_off()

    def wander_off(self):
        """Change between any modes. The model can't follow that, but the counts must still agree."""
        for _ in range(2):
            self.has_summary, self.model.feed = False, self.random.choice(FEEDS[:-1]) | self.asking
            self.write_feed()
            self.upload()
            self.upload()
            self.project.job([Load(delivery=file.delivery, feed="t") for file in self.waiting])
            self.waiting = []
            self.request(self.random.choice(self.files), undo=self.random.random() < 0.5)
            with self.warehouse.session() as session:
                check_counts(session, "t")

    def upload(self):
        """Upload new rows, or often an earlier file's: the same, grown, cut, re-sorted or changed."""
        random, earlier = self.random, self.random.choice(self.files) if self.files else None
        name = earlier.name if earlier and random.random() < 0.4 else random.choice(list(NAMES))
        rows = list(earlier.rows) if earlier and random.random() < 0.7 else []
        has_note = "note" in rows[0] if rows else random.random() < 0.7
        if rows and random.random() < 0.5:
            rows = random.sample(rows, random.choice([len(rows), max(len(rows) - 1, 1)]))
            has_note &= random.random() < 0.8
            rows = [{key: value for key, value in row.items() if has_note or key != "note"} for row in rows]
        for _ in range(random.choice([0, 0, 1, 3] if rows else [1, 2, 4, 5])):
            row = {
                "k": random.choice("abc"),
                "v": random.randrange(99),
                "at": random.randrange(3),
                "op": random.choice("UUD"),
            }
            rows += [row | ({"note": random.choice(["", "p", "q"])} if has_note else {})] * random.choice(
                [1] * 7 + [2]
            )
        data = "".join(
            ",".join(map(str, cells)) + "\n" for cells in [rows[0], *(row.values() for row in rows)]
        )
        file = File(name, NAMES[name], len(self.files), rows, data)
        file.delivery = self.bucket.upload(
            name, data, datetime(2024, 3, 10, tzinfo=UTC) + timedelta(minutes=file.number)
        )
        self.files.append(file)
        self.waiting.append(file)

    def commit(self, everything=False):
        for _ in range(self.random.randint(1, 3)):
            self.upload()
        count = len(self.waiting) if everything else self.random.randint(1, len(self.waiting))
        batch = sorted(self.random.sample(self.waiting, count), key=lambda file: file.rank)
        self.waiting = [file for file in self.waiting if file not in batch]
        outcomes = self.project.job(
            [Load(delivery=file.delivery, feed="t") for file in self.random.sample(batch, count)]
        )
        assert [(o.status, o.rows_loaded) for o in outcomes] == [self.model.commit(file) for file in batch]
        self.check()

    def request(self, file, **keys):
        [(seq,)] = self.warehouse.rows(
            f"SELECT MAX(seq) FROM _loads WHERE delivery_id = '{file.delivery.id}'"
        )
        return self.project.carry_out(Load(delivery=file.delivery, feed="t", after=seq, **keys))

    def perhaps_answer(self):
        if self.model.held() and self.random.random() < 0.8:
            self.answer(self.random.choice(self.model.held()))

    def answer(self, file):
        """Approve a held file, perhaps in place of the files that it is held for, or dismiss or replay it."""
        model, random = self.model, self.random
        others = [
            about for _, about in file.doubts if isinstance(about, File) and about.state in ("in", "held")
        ]
        may_replace = model.feed["write"] not in KEYED and random.random() < 0.6
        replacing = sorted(set(others), key=lambda other: other.number) if may_replace else []
        match random.choice(["approve", "approve", "approve", "dismiss", "replay"]):
            case "dismiss":
                outcome, expected = self.request(file, undo=True, dismiss=True), ("undone", 0)
                file.state = "dropped"
            case "replay":
                outcome, expected = self.request(file), model.commit(file)
            case "approve":
                ids = tuple(other.delivery.id for other in replacing)
                outcome, expected = (
                    self.request(file, approve=True, replacing=ids),
                    model.approve(file, replacing),
                )
                self.approved.add(file)
        assert (outcome.status, outcome.rows_loaded) == expected
        self.check()
        if file.state == "in" and random.random() < 0.4:
            self.undo(file)

    def undo(self, chosen=None):
        for file in (
            [chosen] if chosen else self.random.sample(self.model.standing(), bool(self.model.standing()))
        ):
            if self.model.feed["write"] != "upsert":
                self.model.undo(file)
            assert self.request(file, undo=True).status == ("undone" if file.state == "undone" else "refused")
            self.check()

    def replay(self):
        """Of a file whose rows stand: it changes nothing."""
        for file in self.random.sample(self.model.standing(), bool(self.model.standing())):
            assert self.request(file).status == "loaded"
            self.model.end_holds_covered_by(file)
            self.check()

    def change_mode(self):
        if self.model.feed["write"] not in KEYED:
            self.model.feed["write"] = self.random.choice(WHOLE_FILES)
            self.write_feed()

    def toggle_summary(self):
        self.has_summary = not self.has_summary and self.model.feed["write"] != "upsert"
        self.write_feed()

    def write_feed(self):
        self.project.add_feed(
            columns=COLUMNS, totals=False, summaries=SUMMARIES if self.has_summary else [], **self.model.feed
        )

    def check(self):
        assert (
            self.warehouse.rows("SELECT k, v, COALESCE(note, ''), _source_file FROM t") == self.model.rows()
        )
        with self.warehouse.session() as session:
            check_counts(session, "t")
        held = self.warehouse.rows("SELECT delivery_id FROM _deliveries WHERE status = 'held'")
        assert held == sorted((file.delivery.id,) for file in self.model.held())
        self.check_that_no_overlap_stands_unasked()
        if self.has_summary:
            sums = "SELECT _load_id, k, SUM(v) FROM t GROUP BY ALL"
            assert self.warehouse.rows("SELECT _load_id, k, v FROM s") == self.warehouse.rows(sums)

    def check_that_no_overlap_stands_unasked(self):
        """Hold that no two loads in the table overlap by the thresholds, unless someone approved one."""
        if self.asking or self.model.feed["write"] not in SIDE_BY_SIDE:
            return
        in_table = self.warehouse.rows("SELECT DISTINCT delivery_id FROM t JOIN _loads ON load_id = _load_id")
        for one, other in combinations([file for file in self.files if (file.delivery.id,) in in_table], 2):
            is_large = Overlap.of(one, other).is_large and not are_of_other_days(one, other)
            assert not is_large or self.approved & {one, other} or self.was_approved_before({one, other})

    def was_approved_before(self, files):
        """Say whether one of these came back in place of a load whose overlap someone had approved."""
        return any(files & set(approved.replaced) for approved in self.approved)


def simulate(seed):
    # The model takes each change of mode as approved. `rebuilds` plays the hold that asks about one.
    approved = patch("dropload.commit.admission.change_of_mode", return_value=None)
    with tempfile.TemporaryDirectory() as folder, patch.multiple(limits, **LIMITS), approved:
        History(seed, Path(folder)).run()


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 10_000
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    logging.disable()
    failed = []
    for seed in range(first, first + seeds):
        try:
            simulate(seed)
        except AssertionError:
            failed.append(seed)
        print(f"{seed - first + 1:,} of {seeds:,} seeds, {len(failed)} failed", end="\r", file=sys.stderr)
    sys.exit(
        f"These seeds failed: {failed}" if failed else print(f"All {seeds:,} histories equal the model.")
    )
