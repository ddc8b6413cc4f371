import re
from decimal import Decimal

import pytest

from dropload.loads import Load
from dropload.steps.staged_load import stage_load
from tests.core.commit.helpers import PAIRS, TOTALS, pairs, replay, send, send_approved, undo
from tests.support import columns, finish_loads

REQUIRED = {"type": "int64", "required": True}


@pytest.fixture
def loaded(project):
    project.add_feed(columns=columns(id=REQUIRED, note="string"))
    project.load("id,note\n1,kept\n")
    return project


def test_adding_a_nullable_column_and_relaxing_required_just_work(loaded):
    loaded.add_feed(columns=columns(id="int64", city="string", note="string"))
    assert loaded.load("id,city,note\n,Oslo,new\n").status == "loaded"
    assert loaded.rows("SELECT id, city, note FROM t ORDER BY note") == [
        (1, None, "kept"),
        (None, "Oslo", "new"),
    ]


@pytest.mark.parametrize(
    "edit",
    [
        columns(id=REQUIRED),
        columns(id=REQUIRED, note="int64"),
        columns(id=REQUIRED, note={"type": "string", "required": True}),
        columns(id=REQUIRED, note="string", extra=REQUIRED),
    ],
    ids=["drop", "retype", "tighten", "add required"],
)
def test_any_other_edit_is_refused_and_destroys_nothing(loaded, edit):
    loaded.add_feed(columns=edit, write="replace_table")
    outcome = loaded.load("id,note,extra\n2,3,4\n")
    assert (outcome.status, outcome.reason) == ("failed", "schema")
    assert "run: dropload migrate t" in outcome.message
    assert loaded.rows("SELECT id, note FROM t") == [(1, "kept")]


def test_load_in_flight_outlives_a_new_column(loaded):
    place, old = loaded.place, loaded.place.feeds()["t"]
    load = Load(delivery=loaded.deliver("t/b.csv", "id,note\n2,in flight\n"), feed="t")
    staged = stage_load(load, old, place.store, loaded.feeds, 1_000)
    loaded.add_feed(columns=columns(id="int64", note="string", city="string"))
    loaded.load("id,note,city\n3,new,Oslo\n", "t/c.csv")
    assert finish_loads([staged], place, None)[0].status == "loaded"
    assert loaded.rows("SELECT id, city FROM t ORDER BY id") == [(1, None), (2, None), (3, "Oslo")]


def test_file_whose_match_has_moved_stays_in_one_table_until_it_is_moved(project):
    project.add_feed(match=["t/**", "x/**"], columns=PAIRS)
    project.add_feed("u", columns=PAIRS)
    send(project, "u/a.csv", "u,1", feed="u")
    send(project, "x/a.csv", "x,1")
    refused = send(project, "x/b.csv", "y,2", header="key,v")
    project.add_feed(columns=PAIRS)
    project.add_feed("u", match=["u/**", "x/**"], columns=[PAIRS[0] | {"from": "key"}, PAIRS[1]])
    send(project, "x/c.csv", "z,3", feed="u")
    again = send(project, "x/a.csv", "x,1", feed="u")
    assert (again.reason, pairs(project), pairs(project, "u")) == ("other_feed", "x,1", "u,1 z,3")
    for command in [*re.findall(r"dropload (\w+ [0-9a-f]{24})", again.message), f"replay {refused.load_id}"]:
        project.dropload(*command.split())
    assert (pairs(project), pairs(project, "u")) == ("", "u,1 x,1 y,2 z,3")


def test_forced_replay_of_a_feed_also_forces_a_file_whose_match_has_moved(project):
    project.add_feed(match=["t/**", "x/**"], columns=PAIRS)
    assert send(project, "x/a.csv", "x,1", header="key,v").status == "refused"
    project.add_feed(columns=PAIRS)
    project.add_feed("u", match=["u/**", "x/**"], columns=[PAIRS[0] | {"from": "key"}, PAIRS[1]])
    send(project, "u/b.csv", "x,1", header="key,v", feed="u")
    project.dropload("replay", "--feed", "t", "--force")
    assert pairs(project, "u") == "x,1 x,1"


def test_replay_and_undo_go_by_how_a_file_was_loaded(anywhere):
    anywhere.add_feed(columns=PAIRS, write="replace_file")
    replaced, newer, other = (
        send(anywhere, *file) for file in (("t/a.csv", "a,1"), ("t/a.csv", "a,2"), ("t/b.csv", "b,1"))
    )
    anywhere.add_feed(columns=PAIRS, write="replace_table")
    assert (replay(anywhere, other).status, pairs(anywhere)) == ("loaded", "a,2 b,1")
    anywhere.add_feed(columns=PAIRS, write="append")
    assert (replay(anywhere, replaced).status, pairs(anywhere)) == ("superseded", "a,2 b,1")
    assert (undo(anywhere, newer).status, pairs(anywhere)) == ("undone", "a,1 b,1")


def test_rows_that_replace_table_took_out_make_no_duplicate_and_come_back_with_its_undo(anywhere):
    anywhere.add_feed(columns=PAIRS)
    for name in "ab":
        send(anywhere, f"t/{name}.csv", f"{name},1")
    anywhere.add_feed(columns=PAIRS, write="replace_table")
    undo(anywhere, send_approved(anywhere, "t/c.csv", "c,1"))
    assert pairs(anywhere) == "a,1 b,1"
    send_approved(anywhere, "t/d.csv", "d,1")
    anywhere.add_feed(columns=PAIRS)
    assert (send_approved(anywhere, "t/a.csv", "a,1").status, pairs(anywhere)) == ("loaded", "a,1 d,1")


@pytest.mark.parametrize("edit", [{"write": "append"}, {"write": "upsert", "key": "v"}], ids=["write", "key"])
def test_rows_that_went_in_by_another_key_are_neither_replayed_nor_undone(anywhere, edit):
    anywhere.add_feed(columns=PAIRS, write="upsert", key="k")
    older, newer = send(anywhere, "t/1.csv", "a,1 b,1"), send(anywhere, "t/2.csv", "a,2")
    anywhere.add_feed(columns=PAIRS, **edit)
    assert [replay(anywhere, older).reason, undo(anywhere, newer).reason] == ["mode_changed", "cannot_undo"]
    assert pairs(anywhere) == "a,2 b,1"


def test_summary_that_is_removed_and_restored_catches_up_with_the_rows(anywhere):
    mean = {"name": "mean", "type": "numeric", "mean": "v"}
    summaries = [TOTALS[0] | {"columns": [*TOTALS[0]["columns"], mean]}]
    anywhere.add_feed(columns=PAIRS, write="replace_file", summaries=summaries)
    send(anywhere, "t/a.csv", "a,1")
    send(anywhere, "t/b.csv", "b,1")
    anywhere.add_feed(columns=PAIRS, write="replace_file")
    send(anywhere, "t/a.csv", "a,0 a,0 a,-2")
    anywhere.add_feed(columns=PAIRS, write="replace_file", summaries=summaries)
    send(anywhere, "t/c.csv", "c,1")
    assert pairs(anywhere, "totals") == "a,-2 b,1 c,1"
    assert anywhere.rows("SELECT mean FROM totals WHERE k = 'a'") == [(Decimal("-0.666666667"),)]
