"""The table, `status` and `_deliveries` agree on how many rows there are, after any history."""

import re
from unittest.mock import patch

import pytest

from dropload.commit import journal
from dropload.commit.modes import MODES
from dropload.ledger import recount
from dropload.local.duckdb_session import DuckDbSession
from tests.core.commit.helpers import PAIRS, replay, request, send, send_approved, undo
from tests.simulation.counts import check_counts
from tests.support import ROOT, columns

FEEDS = [{"write": name, **({"key": "k"} if "key" in mode.own_keys else {})} for name, mode in MODES.items()]
each_mode = pytest.mark.parametrize("keys", FEEDS, ids=MODES)


def rows_standing(anywhere):
    with anywhere.place.warehouse.session() as session:
        check_counts(session, "t")
    return anywhere.rows("SELECT COUNT(*) FROM t")[0][0]


@each_mode
def test_counts_agree_after_corrections_batches_replays_undos_and_a_change_of_mode(anywhere, keys):
    anywhere.add_feed(columns=PAIRS, **keys)
    send(anywhere, "t/a.csv", "a,1 b,1")
    send(anywhere, "t/a.csv", "a,2 b,2")
    assert rows_standing(anywhere) == (4 if keys["write"] == "append" else 2)
    batch = [request(anywhere, f"t/{n}.csv", rows) for n, rows in enumerate(["b,3 c,3 c,4", "c,5 d,5"])]
    last = anywhere.job(batch)[-1]
    replay(anywhere, last)
    rows_standing(anywhere)
    undo(anywhere, last)
    before = rows_standing(anywhere)
    anywhere.add_feed(columns=PAIRS)
    send_approved(anywhere, "t/z.csv", "a,9")
    assert anywhere.json("status")["feeds"][0]["rows_loaded"] == rows_standing(anywhere) == before + 1


def test_each_outcome_says_whose_rows_it_displaced_and_how_many(anywhere):
    types = columns(k="string", v="int64")
    anywhere.add_feed(columns=types, write="upsert", key="k", delete_when={"v": 0})
    first = send(anywhere, "t/1.csv", "a,1 b,1 c,1")
    second, third = anywhere.job(
        [request(anywhere, "t/2.csv", "a,2 d,2"), request(anywhere, "t/3.csv", "a,3 b,0")]
    )
    assert set(anywhere.rows("SELECT seq, load_id, rows_gone FROM _displaced")) == {
        (2, first.load_id, 1),
        (3, first.load_id, 1),
        (3, second.load_id, 1),
        (3, third.load_id, 1),  # The row that deleted b.
    }
    assert (second.rows_displaced, third.rows_displaced, rows_standing(anywhere)) == (1, 3, 3)


@pytest.mark.parametrize("keys", FEEDS[2:], ids=list(MODES)[2:])
def test_commit_that_displaces_too_many_loads_to_list_is_followed_by_a_recount(anywhere, keys, monkeypatch):
    for module in journal, recount:
        monkeypatch.setattr(module, "DISPLACEMENTS_AT_ONCE", 2)
    anywhere.add_feed(columns=PAIRS)
    anywhere.job([request(anywhere, f"t/{key}.csv", f"{key},1") for key in "abc"])
    anywhere.add_feed(columns=PAIRS, **keys)
    assert send_approved(anywhere, "t/all.csv", "a,2 b,2 c,2").rows_displaced is None
    assert rows_standing(anywhere) == 3
    send(anywhere, "t/more.csv", "a,3 b,3")
    assert rows_standing(anywhere) == (2 if keys["write"] == "replace_table" else 3)


def test_sweep_follows_rows_that_were_deleted_by_hand(anywhere):
    anywhere.add_feed(columns=PAIRS, write="replace_file")
    send(anywhere, "t/a.csv", "a,1 b,1")
    anywhere.run_sql("DELETE FROM t WHERE k = 'a'")
    anywhere.dropload("sweep")
    assert rows_standing(anywhere) == 1
    send(anywhere, "t/a.csv", "c,1 d,1 e,1")
    assert rows_standing(anywhere) == 3


def test_recount_within_a_commit_leaves_the_counts_right(project):
    project.add_feed(columns=PAIRS, write="replace_file")
    send(project, "t/a.csv", "a,1 b,1")
    project.run_sql("DELETE FROM t WHERE k = 'a'")
    transact, has_recounted = DuckDbSession.transact, []

    def recount_first(session, *arguments):
        if not has_recounted:
            has_recounted.append(True)
            recount.recount(session, "t")
        transact(session, *arguments)

    with patch.object(DuckDbSession, "transact", recount_first):
        send(project, "t/a.csv", "c,1 d,1")
    assert rows_standing(project) == 2


def source_outside(*folders):
    files = [path for part in ("core", "cli", "function", "pipeline") for path in (ROOT / part).rglob("*.py")]
    return {
        str(path): path.read_text() for path in files if not set(folders) & set(path.relative_to(ROOT).parts)
    }


def test_only_the_ledger_names_its_tables():
    naming = re.compile(r"(?<!\w)_(loads|displaced)\b")
    assert not [path for path, text in source_outside("ledger").items() if naming.search(text)]


def test_only_a_mode_knows_its_name():
    naming = re.compile(rf"""["']({"|".join(MODES)})["']|\.write (==|!=|in |not in )""")
    assert not [path for path, text in source_outside("modes").items() if naming.search(text)]
