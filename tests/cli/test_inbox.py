"""What partners really send, through the commands."""

import json

import pyarrow as pa
import pytest

from dropload.loads import Load
from tests.core.formats.test_archives import zipped
from tests.core.formats.test_avro import avro
from tests.core.formats.test_workbooks import workbook
from tests.fuzz.files import parquet
from tests.support import columns, corpus

N = columns(n="int64")
FILES = {
    "a.xlsx": workbook(cover=[["Hi"]], data=[["Title"], ["n", "note"], [1, "x"], [2, "y"]]),
    "a.zip": zipped(("a.csv", "n,note\n1,x\n2,y\n"), ("b.csv", "other\n1\n")),
    "a.json": json.dumps({"meta": {"v": 1}, "rows": [{"n": n, "more": {"note": "x"}} for n in (1, 2)]}),
    "a.avro": avro({"n": "long"}, [{"n": 1}, {"n": 2}]),
    "a.txt": "Name      N  Town\nAsha      1  New Delhi\nBo Lind   2  Lund\n",
}


@pytest.mark.parametrize("name", FILES)
def test_draft_loads_its_file(project, name):
    file = project.write(f"in/{name}", FILES[name])
    project.write("feeds/t.yaml", project.dropload("init", file).stdout)
    assert [row["n"] for row in project.json("check", file)["rows"]] == [1, 2]


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_loaded_replayed_and_undone(anywhere, name):
    at = {"type": "int64", "at": [8, 11]}
    keys = {
        "a.zip": {"members": "a.csv"},
        "a.json": {"records": "rows"},
        "a.txt": {"format": "fixed", "header": True, "columns": columns(n=at)},
    }
    anywhere.add_feed(write="replace_file", **{"columns": N} | keys.get(name, {}))
    first = anywhere.load(FILES[name], f"t/{name}")
    again = anywhere.carry_out(Load(delivery=first.delivery, feed="t", after=first.seq))
    assert anywhere.rows("SELECT n, _load_id FROM t ORDER BY n") == [(1, again.load_id), (2, again.load_id)]
    anywhere.carry_out(Load(delivery=first.delivery, feed="t", after=again.seq, undo=True))
    assert anywhere.rows("SELECT n FROM t") == []


def test_draft_takes_the_last_of_several_headings(project):
    file = project.write("in/a.xlsx", workbook(s=[["Back", "Prices"], ["Year", "Price"], [1987, 18.5]]))
    assert "{name: price, type: numeric}" in project.dropload("init", file).stdout


def test_run_delivers_a_folder_and_a_set_that_lacks_its_marker_waits(project):
    day = {"type": "string", "from_path": "day=([^/]+)/"}
    project.add_feed(
        match="t/**/*.csv",
        write="replace_table",
        parts={"marker": "_SUCCESS"},
        columns=columns(n="int64", day=day),
    )
    for n in 1, 2:
        project.write(f"t/x/day={n}/part-00000.csv", f"n\n{n}\n")
    assert "waits for its marker" in project.dropload("run", "t/x").stdout
    assert "_SUCCESS" in project.dropload("status").stdout
    project.dropload("run", project.write("t/x/_SUCCESS", ""))
    assert project.rows("SELECT n, day FROM t ORDER BY n") == [(1, "1"), (2, "2")]
    assert project.json("check", "t/x")["rows_loaded"] == 2
    assert not project.json("status")["open"]


def test_several_feeds_share_a_workbook_and_a_later_one_is_backfilled(project):
    project.add_feed("a", match="in/*.xlsx", sheet="a", columns=N)
    project.add_feed("b", match="in/*.xlsx", sheet="b", columns=N)
    file = project.drop("in/x.xlsx", workbook(a=[["n"], [1]], b=[["n"], [2]], c=[["n"], [3]]))
    project.dropload("run", file)
    project.add_feed("c", match="in/*.xlsx", sheet="c", columns=N)
    project.dropload("backfill")
    project.dropload("undo", project.rows("SELECT _load_id FROM a")[0][0])
    assert [project.rows(f"SELECT n FROM {table}") for table in "abc"] == [[], [(2,)], [(3,)]]
    project.add_feed("d", match="in/*.xlsx", columns=N)
    assert "its own sheet" in project.dropload("run", file, expect=2).stderr


@pytest.mark.parametrize("write", [{"write": "append"}, {"write": "upsert", "key": "n"}])
def test_extra_columns_are_kept(anywhere, write):
    anywhere.add_feed(columns=N, extra_columns="keep", **write)
    anywhere.load('n,note,\n1,"say ""é""",7\nx,bad,\n' + "5,,\n" * 9)
    anywhere.load('{"n": 2, "tags": [1.5, 12345678901234567890123]}\n{"n": 3}', "t/b.json")
    anywhere.load(parquet(pa.table({"n": [4], "size": [2.5]})), "t/c.parquet")
    kept = [cell for (cell,) in anywhere.rows("SELECT _extra FROM t WHERE n < 5 ORDER BY n")]
    assert [json.loads(cell) if isinstance(cell, str) else cell for cell in kept] == [
        {"note": 'say "é"', "field 3": "7"},
        {"tags": [1.5, "12345678901234567890123"]},
        None,
        {"size": "2.5"},
    ]


@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
def test_values_beside_a_path_are_extra_columns(project, name):
    records = [{"at": {"city": "Bonn", "zip": "53111"}}]
    project.add_feed(columns=columns(city={"type": "string", "from": "at.city"}), extra_columns="keep")
    project.load(
        json.dumps(records) if name == "a.json" else parquet(pa.Table.from_pylist(records)), f"t/{name}"
    )
    assert json.loads(project.rows("SELECT _extra FROM t")[0][0]) == {"at.zip": "53111"}
    assert project.json("status")["feeds"][0]["new_columns"] == ["at.zip"]


@pytest.mark.parametrize(("name", "keys"), [("t/a.xlsx", {"sheet": "own"}), ("t/a.json", {"records": "own"})])
def test_only_a_feeds_own_share_says_whether_a_file_is_new_or_has_grown(project, name, keys):
    def send(own, other):
        tables = {"other": [other], "own": own}
        if "sheet" in keys:
            data = workbook(**{key: [["n"], *([n] for n in rows)] for key, rows in tables.items()})
        else:
            data = json.dumps({key: [{"n": n} for n in rows] for key, rows in tables.items()})
        return project.load(data, name).status

    project.add_feed(columns=N, **keys)
    assert [send([1], 7), send([1], 8), send([1, 2], 9)] == ["loaded", "duplicate", "loaded"]
    assert project.rows("SELECT n FROM t ORDER BY n") == [(1,), (2,)]


def test_new_column_is_announced_until_it_is_declared_or_a_week_has_passed(project):
    project.add_feed(columns=N, extra_columns="refuse")
    assert project.load("n,Gift Note,size\n1,a,b\n").reason == "extra_column"
    assert "'Gift Note', 'size'" in project.dropload("status").stdout
    project.add_feed(columns=columns(n="int64", gift_note="string"))
    assert project.json("status")["feeds"][0]["new_columns"] == ["size"]
    project.run_sql("UPDATE _loads SET recorded_at = recorded_at - INTERVAL 8 DAY")
    project.load("n,gift_note,size\n2,a,b\n")
    assert project.json("status")["feeds"][0]["new_columns"] == []


@pytest.mark.parametrize(
    ("folder", "sql", "answer"),
    [
        (
            "split",
            "SELECT COUNT(*), SUM(num), SUM(IF(cat = 'fred', num, 0)) FROM t",
            [(2000, 1_999_000, 999_000)],
        ),
        ("regression", "SELECT COUNT(*), SUM(label) FROM t", [(5, 5)]),
        ("null-partition", "SELECT k, v FROM t ORDER BY v", [("A", 1), (None, 2)]),
        ("special-partition", "SELECT x, y FROM t ORDER BY y", [("A/A", 1), ("B B", 2)]),
        ("flight-data-hive", "SELECT COUNT(*), SUM(column_3) FROM t", [(254, 453_199)]),
    ],
)
def test_real_exports_load_with_their_drafts(project, folder, sql, answer):
    path = corpus(f"parts/{folder}")
    project.write("feeds/t.yaml", project.dropload("init", path).stdout)
    project.dropload("run", path)
    assert (project.rows(sql), project.rows("SELECT COUNT(*) FROM _loads")) == (answer, [(1,)])
