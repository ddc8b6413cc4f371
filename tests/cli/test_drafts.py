"""A draft never loses a column or a record in silence, nor makes a column a string so that junk fits."""

import json

import pytest

from tests.core.formats.test_workbooks import workbook
from tests.support import columns


def drafted(project, data, name="a.csv"):
    """Draft the feed t from a file. Return what init said, and the rows as `check` shows them."""
    file = project.write(f"in/{name}", data)
    said = project.dropload("init", file, "-o", "t").stderr
    checked = project.json("check", file, "--rows", "50", "--strict")
    return said, [list(row.values())[:-1] for row in checked["rows"]]


def types_of(project):
    return [column.type for column in project.place.feeds()["t"].columns]


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (",x,y\nbird,1.5,2\ndog,2.5,3\n", [["bird", "1.5", "2"], ["dog", "2.5", "3"]]),
        (",sport\n1,ball\n2,row\n", [["1", "ball"], ["2", "row"]]),
        ("name,score,score\na,1,2\n", [["a", "1", "2"]]),
        ("no.,%,no.,%\n1,2,3,4\n", [["1", "2", "3", "4"]]),
        ("school,2009-10,2010-11\nA,94.5,93.1\n", [["A", "94.5", "93.1"]]),
        ("0,1,classes\n1.5,2.5,a\n", [["1.5", "2.5", "a"]]),
        ("x,y\nr1,1,2\nr2,3,5\n", [["r1", "1", "2"], ["r2", "3", "5"]]),
        ("site,depth,mass\n,m,kg\na,1.5,7\nb,2.5,8\n", [["a", "1.5", "7"], ["b", "2.5", "8"]]),
        ("site,a,b\nx,1,2\ny,3,5\n\nSource: us,,\n* rounded,,\n", [["x", "1", "2"], ["y", "3", "5"]]),
        ("site,a,b\nx,1,2\ny,3,5\nNauru,,\n", [["x", "1", "2"], ["y", "3", "5"], ["Nauru", None, None]]),
        ("Region,Plan,,Actual,\n,Jan,Feb,Jan,Feb\nN,1,3,4,8\nS,5,2,6,1\n", [["N", *"1348"], ["S", *"5261"]]),
        ("1,2\n3,4\n5,7\n", [["1", "2"], ["3", "4"], ["5", "7"]]),
        ("who,Contact,,size\n,Email,Phone,Response\n7,a,b,c\n9,d,e,f\n", [["7", *"abc"], ["9", *"def"]]),
        ("Title\n1,Asha\n2,Ravi\n", [["1", "Asha"], ["2", "Ravi"]]),
        ("a b c\nx 1 5\ny 2 7\nz 4 1\n", [["x", "1", "5"], ["y", "2", "7"], ["z", "4", "1"]]),
        (
            "town,people,share\nA,12345,5.5%\nB,54321,.\nC,--,1%\n",
            [["A", "12345", "0.055"], ["B", "54321", None], ["C", None, "0.01"]],
        ),
        ("k,price\na,$ 1200.00\nb,85.10\nc,3\n", [["a", "1200"], ["b", "85.1"], ["c", "3"]]),
    ],
)
def test_draft_of_a_csv_file_keeps_every_column_and_row(project, data, rows):
    assert drafted(project, data)[1] == rows
    assert "numeric" in types_of(project)


def test_value_far_down_a_column_without_a_header_is_kept(project):
    said, rows = drafted(project, "k,,n\n" + "a,,1\n" * 200 + "b,late,2\n")
    assert (len(rows[0]), "extra" in said) == (3, False)


def test_junk_is_rejected_and_makes_no_string(project):
    file = project.write("in/a.csv", "k,amount\n" + "".join(f"k{n},{n}.5\n" for n in range(30)) + "x,oops\n")
    said = project.dropload("init", file, "-o", "t").stderr
    assert (types_of(project), "1 row would be rejected" in said) == (["string", "numeric"], True)


def test_draft_of_a_workbook_takes_all_like_sheets_and_names_the_others(project):
    def month(n):
        return [["Item", "Sold", None], [None, "qty", "eur"], ["a", n, 2.5], ["b", "#N/A", 3.5]]

    def merge(book):
        for name in "Jan", "Feb":
            book[name].merge_cells("B1:C1")

    said, rows = drafted(project, workbook(merge, Jan=month(1), Notes=[["x"]], Feb=month(7)), "a.xlsx")
    assert rows == [
        ["a", 1, "2.5", "Jan"],
        ["b", None, "3.5", "Jan"],
        ["a", 7, "2.5", "Feb"],
        ["b", None, "3.5", "Feb"],
    ]
    assert "Left out 'Notes'" in said


@pytest.mark.parametrize(
    ("document", "rows", "said"),
    [
        ({"data": {"items": [{"a": 1}, {"a": 2}]}, "page": 1}, [["1"], ["2"]], "'../../page'"),
        ({"nodes": [{"a": 1}, {"a": 2}, {"a": 4}], "links": [{"b": 1}]}, [["1"], ["2"], ["4"]], "'links'"),
        ([{"a": {"b": {"c": 1}}, "d": [{"e": 1}]}], [["1", '[{"e":1}]']], "../"),
        ([{"a": {"b": 1}}, {"a": "x"}], [['{"b":1}'], ["x"]], ""),
        (
            {"about": "x", "words": ["alpha", "beta", "gamma", "delta"]},
            [["alpha"], ["beta"], ["gamma"], ["delta"]],
            "about",
        ),
        ({"NO": {"a": 1}, "SE": {"a": 2}}, [["NO", "1"], ["SE", "2"]], ""),
        ([["name", "size"], ["a", 1], ["b", 2]], [["a", "1"], ["b", "2"]], "header"),
        ({"a": 1, "tags": ["x"], "b": "a long enough text"}, [["1", '["x"]', "a long enough text"]], ""),
    ],
)
def test_draft_of_a_json_document_finds_its_records_and_names_the_rest(project, document, rows, said):
    told, found = drafted(project, json.dumps(document), "a.json")
    assert found == rows and said in told


@pytest.mark.parametrize(
    ("name", "data", "rows"),
    [
        ("a.xml", '<s v="1"><os><o id="7"><price cur="EUR">1.5</price></o></os></s>', [["7", "1.5", "EUR"]]),
        ("a.xml", "<s><h><d>x</d></h><o><k>a</k></o><o><k>b</k></o></s>", [["a"], ["b"]]),
        ("a.xls", "<h1>Title</h1><table><tr><th>k<th>size<tr><td>a<td>1.5</table>", [["a", "1.5"]]),
    ],
)
def test_draft_of_markup(project, name, data, rows):
    assert drafted(project, data, name)[1] == rows


def test_fixed_width_text_without_blanks_keeps_its_first_record(project):
    said, rows = drafted(project, "A001000012550\nA002000000725\n", "a.txt")
    assert (len(rows), "sender's layout" in said) == (2, True)


def test_file_that_is_not_one_table_is_shown_with_its_line_numbers(project):
    prose = project.write(
        "a.txt", "Dear Sir,\nwe send, as agreed, today, all\nthe rest\na, b, c, d, e\nyours, truly, us\n"
    )
    assert "   2  we send" in project.dropload("init", prose, expect=None).stderr
    two = project.write("b.csv", "k,size\n" + "a,1.5\n" * 60 + "\ncity,people\nOslo,7\n")
    assert "may not be one table" in project.dropload("init", two).stderr


def test_dates_may_later_come_as_iso_and_a_name_gives_one_where_the_rows_have_none(project):
    drafted(project, "k,at\na,1/22/2020 17:00\n", "a_2020-01-22.csv")
    later = project.write("in/b.csv", "k,at\na,2020-02-02T23:43:02\nb,3/4/20 9:00\n")
    assert [row["at"] for row in project.json("check", later, "--strict")["rows"]] == [
        "2020-02-02T23:43:02",
        "2020-03-04T09:00:00",
    ]
    (project.feeds / "t.yaml").unlink()
    assert drafted(project, "k\na\n", "stock_2024-03-01.csv")[1] == [["a", "2024-03-01"]]


def test_init_ends_with_the_first_rows_and_says_each_thing_once(project):
    header = "order_id,email,a,b,2021,2022,2023"
    said, _ = drafted(
        project, f"Account: 0042\n\n{header}\n7,a@example.com,1,2,5,3,1\n9,b@example.com,3,5,1,1,4\n"
    )
    rows, _, decisions = said.partition("Left to decide")
    assert "a@example.com" in rows and said.count("007") == 1
    for advice in "{unique: order_id}", "sensitive: true to email", "unpivot: {", "from_text: ":
        assert advice in decisions


def test_two_feeds_from_one_folder_each_get_their_own_files(project):
    files = project.write("orders_01.csv", "id,size\n1,2\n"), project.write("people.csv", "name,town\na,b\n")
    for name, file in zip(["orders", "people"], files, strict=True):
        project.dropload("init", file, "-o", name)
    assert [row["match"] for row in project.json("feeds")] == [["orders*.csv"], ["people*.csv"]]


def test_files_of_one_table_share_a_match_whatever_their_names(project):
    project.write("in/south.csv", "k,size\nb,2\n")
    drafted(project, "k,size\na,1\n", "north.csv")
    assert project.place.feeds()["t"].match == ("in/*.csv",)


def test_projects_own_folder_routes_no_file(project):
    for name in project.folder.name, "long":
        project.add_feed(
            "long" if name == "long" else "outer", match=f"{name}/**", columns=columns(n="int64")
        )
    assert project.json("check", project.write("long/a.csv", "n\n1\n"))["feed"] == "long"
    assert "matches no feed" in project.dropload("check", project.write("x/a.csv", "n\n1\n"), expect=2).stderr


def test_feeds_names_globs_that_overlap_and_a_feed_in_a_subfolder(project):
    project.add_feed("a", match="in/*.csv", columns=columns(n="int64"))
    project.add_feed("b", match="in/*.json", columns=columns(n="int64"))
    project.dropload("feeds")
    project.add_feed("b", match="in/orders_*", columns=columns(n="int64"))
    project.write("feeds/finance/ledger.yaml", "match: ledger/*")
    said = project.dropload("feeds", expect=2).stderr
    assert "in/*.csv and in/orders_*" in said and "finance/ledger.yaml is in a subfolder" in said


@pytest.mark.parametrize(
    ("key", "said"),
    [
        ("delimeter", "'delimiter'"),
        ("sep", "'delimiter'"),
        ("required", "key of a column"),
        ("banana", "keys here are"),
    ],
)
def test_unknown_key_gets_only_a_fitting_suggestion(project, key, said):
    project.add_feed(columns=columns(n="int64"), **{key: 1})
    assert said in project.dropload("feeds", expect=2).stderr


def test_skipped_notes_fit_next_months_file_and_none_of_its_rows(project):
    drafted(project, "k,a,b\nx,1,2\ny,3,5\n\nConfidential,,\nGenerated 2024-03-01 by us,,\n")
    later = project.write("in/b.csv", "k,a,b\nConfidential client,1,2\n\nGenerated 2024-04-01 by us,,\n")
    assert project.json("check", later, "--strict")["rows_loaded"] == 1


def test_suggested_expression_keeps_a_titles_sign_and_commas(project):
    said, _ = drafted(project, 'Balance:,"-1,250.75"\n\nk,a,b\nx,1,2\n')
    key = said[said.index("from_text: ") :].splitlines()[0].removesuffix(".")
    with (project.feeds / "t.yaml").open("a") as feed:
        feed.write(f"  - {{name: balance, type: numeric, {key}}}\n")
    assert project.json("check", "in/a.csv")["rows"][0]["balance"] == "-1250.75"


def test_sheet_that_lacks_a_later_column_is_taken_too(project):
    data = workbook(Jan=[["k", "a"], ["x", 1]], Feb=[["k", "a", "note"], ["y", 2, "z"]])
    assert drafted(project, data, "a.xlsx")[1] == [["x", "1", None, "Jan"], ["y", "2", "z", "Feb"]]


def test_amounts_that_can_be_read_two_ways_are_drafted_as_text_with_the_cure(project):
    said, rows = drafted(project, "k,a\nx,€1.250\ny,€980\n")
    assert (rows[0], "Then set type: numeric." in said) == (["x", "€1.250"], True)
