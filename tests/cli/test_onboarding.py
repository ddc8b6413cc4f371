import subprocess
import sys
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import columns, corpus


def draft(project, file, *options):
    done = project.dropload("init", file, *options)
    project.write("feeds/t.yaml", done.stdout)
    return {column.name: column.type for column in project.place.feeds()["t"].columns}, done


def test_draft_loads_its_file_with_the_right_types(project):
    file = project.write(
        "in/a.csv",
        "Export of 1 May\n\nZip;Order No.;Größe;Paid;Day;At;Seen;Qty;Y;数量\n"
        "00420;1;1.250,5;yes;25/04/2021;10:30;2021-04-25T10:00:00Z;N/A;a;1\n"
        "12345;2;3;no;03/04/2021;11:00;2021-04-25T11:00:00+02:00;4;b;2\n",
    )
    types, _ = draft(project, file)
    assert list(types.values()) == [
        "string",
        "string",
        "numeric",
        "bool",
        "date",
        "time",
        "timestamp",
        "int64",
        "string",
        "numeric",
    ]
    checked = project.json("check", file)
    assert (checked["rows_loaded"], checked["rows_rejected"]) == (2, 0)
    first = list(checked["rows"][0].values())
    assert first[:5] == ["00420", "1", "1250.5", True, "2021-04-25"]
    assert first[7:] == [None, "a", "1", 4]


def test_draft_says_what_it_could_not_settle(project):
    file = project.write("a.csv", "day;weight\n03/04/2021;1.250\n")
    types, done = draft(project, file)
    assert types == {"day": "string", "weight": "string"}
    for advice in 'format: "%d/%m/%Y"', 'decimal: ","':
        assert advice in done.stdout
        assert advice in done.stderr


def test_draft_heeds_a_value_far_down_the_file(project):
    file = project.write("a.csv", "code,size\n" + "123456789012,1\n" * 400_000 + "007,1.5\n")
    assert draft(project, file)[0] == {"code": "string", "size": "numeric"}


def test_draft_reads_other_formats_and_encodings(project):
    pq.write_table(pa.table({"id": [1], "price": [1.25]}), project.folder / "a.parquet")
    for file, options, expected in (
        (project.folder / "a.parquet", [], {"id": "string", "price": "numeric"}),
        (
            project.write("a.jsonl", '{"userId": 1}\n{"tags": ["x"]}\n'),
            [],
            {"user_id": "string", "tags": "string"},
        ),
        (project.write("a.csv", b"t\ncaf\xe9\n"), ["--encoding", "cp1252"], {"t": "string"}),
        (project.write("b.csv", "1,Asha\n2,Ravi\n"), [], {"column_1": "numeric", "column_2": "string"}),
    ):
        assert draft(project, file, *options)[0] == expected
        assert project.json("check", file)["status"] == "loaded"
    assert "--encoding" in project.dropload("init", "a.csv", expect=1).stderr


@pytest.mark.parametrize(
    ("name", "rows"),
    [("FY09_EDU_Recipients_by_State.csv", 52), ("excel_pasting.csv", 13), ("schwab-checking.csv", 4)],
)
def test_draft_loads_real_exports(project, name, rows):
    draft(project, file := corpus(f"exports/{name}"))
    checked = project.json("check", file)
    assert (checked["rows_loaded"], checked["rows_rejected"]) == (rows, 0)


def test_check_groups_rejects_and_changes_nothing(project):
    project.add_examples()
    file = project.write(
        "x.csv", "customer_id,customer_name,country,spend\n1,a,b,x\n2,a,b,y\n,a,b,1\n3,a,b,1\n"
    )
    checked = project.json("check", file, "--feed", "feeds/customer_spend.yaml", expect=1)
    assert checked["status"] == "refused"
    groups = [(group["column_name"], group["reason"], group["count"]) for group in checked["rejects"]]
    assert groups == [("spend", "not_a_number", 2), ("customer_id", "required", 1)]
    assert not project.home.exists()


@pytest.mark.parametrize("command", ["check", "init"])
def test_no_beam_is_imported(project, command):
    project.add_examples()
    arguments = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "dropload_cli",
        command,
        "samples/customers/spend.csv",
    ]
    done = subprocess.run(arguments, cwd=project.folder, capture_output=True, text=True, check=True)
    assert "pyarrow" in done.stderr
    assert "apache_beam" not in done.stderr


def test_draft_passes_over_a_comment_and_doubts_a_shortened_code(project):
    types, done = draft(project, project.write("in/a.csv", "# made today, by hand\nid,code\n1,6.2134E+17\n"))
    assert list(types) == ["id", "code"]
    assert "last digits" in done.stdout


def test_draft_takes_next_months_file(project):
    header = "Order ID;Postal code;Province;Country;Price;Qty;Paid;Day;Weight\n"
    march = project.write(
        "in/2024-03/a.csv", header + "1;10115;ON;NO;5;1;Y;25/03/2024;1,5\n2;20095;ON;NO;7;2;N;1/3/2024;2\n"
    )
    april = project.write("in/2024-04/b.csv", header + "A-3;01067;QC;SE;1.250;3;Y;03/04/2024;1,250\n")
    done = project.dropload("init", march, "-o", "t")
    assert (done.stdout, "Each file adds its rows" in done.stderr) == ("", True)
    assert project.place.feeds()["t"].write == "append"
    [row] = project.json("check", april, "--strict")["rows"]
    assert list(row.values())[:-1] == ["A-3", "01067", "QC", "SE", "1250", 3, True, "2024-04-03", "1.25"]
    assert "exists" in project.dropload("init", march, "-o", "feeds/t.yaml", expect=2).stderr


def test_samples_add_up_and_a_shared_name_needs_a_write_mode(project):
    samples = (
        project.write("in/x/export.csv", "id,day\n1,03/04/2024,\n2,03/04/2024,\n"),
        project.write("in/y/export.csv", "ID,day,note\n1,25/04/2024,a\n"),
    )
    assert "--write" in project.dropload("init", *samples, expect=2).stderr
    project.dropload("init", *samples, "--write", "upsert", "--key", "id", "-o", "t")
    feed = project.place.feeds()["t"]
    assert (feed.match, feed.column("day").format[:1], feed.column("note").may_be_absent) == (
        ("in/**/*.csv",),
        ("%d/%m/%Y",),
        True,
    )
    assert [result["rows_loaded"] for result in project.json("check", "in")] == [2, 1]


def test_draft_knows_a_manifest(project):
    project.write("in/0000_part_00", "n\n1\n")
    project.write("in/unloadmanifest", "0000_part_00\n")
    assert "loaded 1 row" in project.dropload("init", "in").stderr


def test_check_of_a_folder_without_data_says_so(project):
    project.add_feed(columns=columns(id="int64"))
    marker = project.write("t/_SUCCESS", "")
    assert "no data" in project.dropload("check", marker.parent, "--feed", "t", expect=2).stderr


def test_check_names_each_failing_column_and_what_an_upsert_discards(project):
    declared = columns(id="int64", day="date", pin={"type": "int64", "sensitive": True})
    project.add_feed(columns=declared, write="upsert", key="id", max_rejected=1)
    file = project.write("t/a.csv", "id,day,pin\n1,,4711\n1,,4711\nx,y,4711z\n")
    checked = project.json("check", file)
    assert [group["column_name"] for group in checked["rejects"]] == ["id", "day", "pin"]
    counts = ["rows_read", "rows_loaded", "rows_rejected", "rows_skipped"]
    [loaded] = project.json("run", file)
    assert [checked[key] for key in counts] == [loaded[key] for key in counts] == [3, 1, 1, 1]
    said = project.dropload("check", file, "--strict", expect=1).stdout
    assert ("would discard 1 row" in said, "4711" in said) == (True, False)


def test_feeds_lists_each_and_names_what_is_broken(project):
    project.add_examples()
    assert [row["error"] for row in project.json("feeds")] == [None] * 3
    project.write("feeds/again.yaml", (project.feeds / "customer_spend.yaml").read_text())
    assert "and again.yaml share files" in project.dropload("feeds", expect=2).stderr
    (project.feeds / "again.yaml").unlink()
    (project.feeds / "shop_orders.py").unlink()
    project.write("feeds/x.yaml", "mtach: x")
    done = project.dropload("feeds", expect=2)
    assert (done.stdout.count("broken"), "shop_orders.py" in done.stderr, "'match'" in done.stderr) == (
        2,
        True,
        True,
    )


def test_version_short_help_completion_and_the_module(project):
    module = subprocess.run(
        [sys.executable, "-m", "dropload", "--version"], capture_output=True, text=True, check=True
    )
    assert module.stdout == f"dropload {version('dropload')}\n"
    assert "--strict" in project.dropload("status", "-h").stdout
    project.variables |= {
        "_DROPLOAD_COMPLETE": "complete_bash",
        "COMP_WORDS": "dropload rep",
        "COMP_CWORD": "1",
    }
    assert project.dropload().stdout.split() == ["report", "replay"]


def test_feed_may_be_named_like_one_of_our_variables(project):
    project.dropload("init", file := project.write("log/a.csv", "k,v\na,1\n"), "-o", "log")
    project.dropload("run", file)
    assert project.rows("SELECT v FROM log") == [(1,)]
