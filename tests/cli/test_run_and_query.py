from dropload.control.tickets import Tickets
from tests.support import Project, columns

SPEND = "samples/customers/spend.csv"


def test_customer_file_gives_three_rows_and_one_reject(project):
    project.add_examples()
    assert "loaded 3 rows, rejected 1" in project.dropload("run", SPEND).stdout
    assert project.json(
        "query", "SELECT customer_id, spend, _source_line FROM customer_spend ORDER BY 1"
    ) == [
        {"customer_id": 1, "spend": "125.5", "_source_line": 2},
        {"customer_id": 2, "spend": "88.1", "_source_line": 3},
        {"customer_id": 3, "spend": "210", "_source_line": 4},
    ]
    assert project.rows("SELECT line, column_name, raw FROM _rejects") == [
        (5, "spend", "4,Leo,SG,not_available")
    ]
    assert "duplicate" in project.dropload("run", SPEND).stdout
    assert project.rows("SELECT COUNT(*) FROM customer_spend") == [(3,)]
    assert not Tickets(project.place.store).open.ids()


def test_refused_file_exits_1_and_holds_back_no_other(project):
    project.add_feed(columns=columns(v="int64"), write="replace_file")
    files = [
        project.write(name, data)
        for name, data in {"a/x.csv": "v\n1\n", "b/x.csv": "v\n2\n", "c/x.csv": "v\nx\n"}.items()
    ]
    done = project.dropload("run", *files, "--feed", "t", "--direct_num_workers=1", expect=1)
    assert "c/x.csv -> t: refused" in done.stdout
    assert project.rows("SELECT _source_file, v FROM t ORDER BY v") == [("a/x.csv", 1), ("b/x.csv", 2)]


def test_wrong_usage_exits_2_and_says_why(project):
    project.add_examples()
    stray = project.write("stray.csv", "a\n1\n")
    for arguments, words in (
        (["run", "missing.csv"], "no file missing.csv"),
        (["run", stray], "--feed"),
        (["run", stray, "--feed", "nope"], "no feed named 'nope'"),
        (["run", SPEND, "--fed=x"], "knows --fed"),
        (["query", "DELETE FROM _loads"], "only reads"),
        (["query", "SELECT * FROM nope"], "nope"),
        (["status", "--since", "soon"], "--since"),
        (["status", "--feeds", "nowhere"], "no feeds folder"),
        (["replay", "nope"], "No load"),
        (["rejects", "nope.csv"], "No file or load"),
    ):
        assert words in project.dropload(*arguments, expect=2).stderr
    assert project.rows("SELECT * FROM _loads") == []


def test_query_prints_exact_values(project):
    sql = """SELECT 98765432109876.123456789::DECIMAL(38,9) AS d, 0.000000001::DECIMAL(38,9) AS small,
        DATE '2024-01-31' AS day, TIMESTAMPTZ '2024-01-31 10:00:00+02' AS moment, NULL AS nothing, -5 AS n"""
    expected = [
        "98765432109876.123456789",
        "0.000000001",
        "2024-01-31",
        "2024-01-31T08:00:00+00:00",
        None,
        -5,
    ]
    assert list(project.json("query", sql)[0].values()) == expected
    last_line = project.dropload("query", sql, "--format", "csv").stdout.splitlines()[1]
    assert last_line == ",".join(str(value or "") for value in expected)
    assert project.json("query", "SELECT 1 WHERE false") == []


def test_demo_leaves_someones_own_rows_alone(project):
    project.add_examples()
    project.load(
        "Date,Country,Confirmed,Recovered,Deaths\n2021-01-01,Mine,1,1,1\n", "covid/mine.csv", "covid_cases"
    )
    assert project.dropload("demo").stdout.endswith("Open the report: .dropload/demo/report.html\n")
    assert project.rows("SELECT country FROM covid_cases") == [("Mine",)]


def test_names_and_text_survive_an_ascii_locale(tmp_path):
    project = Project(tmp_path / "köln [1]", {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    project.add_feed(columns=columns(v="string"))
    project.dropload("run", project.write("t/é.csv", "v\nZoë\n"))
    assert project.json("query", "SELECT _source_file FROM t WHERE v = 'Zoë'") == [
        {"_source_file": "t/é.csv"}
    ]
