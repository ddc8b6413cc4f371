"""Texts, booleans, a column's rules, and the rules for a whole file."""

import gzip
from datetime import date

import pytest

from tests.core.dry import read, read_values


def test_text_is_kept_as_sent():
    texts = ["00420", "NA", "None", "null", "1e5", "=1+1", "e\u0301", "a  b"]
    assert read_values(texts, "string") == texts


def test_text_is_trimmed_unless_the_feed_says_not():
    assert read_values([" a\u00a0", " ", ""], "string") == ["a", None, None]
    assert read_values([" a ", " ", ""], {"type": "string", "trim": False}) == [" a ", " ", None]


def test_usual_booleans_are_read():
    assert read_values(["true", "T", "Yes", "y", "ON", "1"], "bool") == [True] * 6
    assert read_values(["FALSE", "f", "no", "N", "off", "0"], "bool") == [False] * 6
    assert read_values(["2", "maybe", ""], "bool") == ["not_a_bool", "not_a_bool", None]


@pytest.mark.parametrize(
    ("type", "rules", "cases"),
    [
        ("int64", {"null_values": ["N/A", -1]}, {"N/A": None, "": None, "-1": None, "n/a": "not_a_number"}),
        ("int64", {"required": True, "null_values": "-"}, {"": "required", "-": "required", "0": 0}),
        ("int64", {"min": 0, "max": 9}, {"-1": "below_min", "0": 0, "9": 9, "10": "above_max", "": None}),
        ("numeric", {"max": "0.5"}, {"0.5": 0.5, "0.500000001": "above_max"}),
        ("float64", {"min": 0.1}, {"0.1": 0.1, "0.09": "below_min"}),
        ("date", {"min": "2021-01-01"}, {"1 Jan 2021": date(2021, 1, 1), "2020-12-31": "below_min"}),
        ("time", {"max": "17:00"}, {"5:01 pm": "above_max"}),
        ("datetime", {"max": "2021-01-01"}, {"2021-01-01 00:01": "above_max"}),
        ("string", {"pattern": "[A-Z]{2}|x"}, {"AU": "AU", "AUS": "pattern", "AU\nx": "pattern", "": None}),
        ("string", {"pattern": r"\Qa.\E"}, {"a.": "a.", "ab": "pattern"}),
        ("string", {"one_of": ["é", "b"]}, {"e\u0301": "e\u0301", "B": "not_one_of", "": None}),
        ("int64", {"one_of": [1, 2]}, {"01": 1, "3": "not_one_of"}),
    ],
)
def test_rule_rejects_what_breaks_it_and_lets_null_pass(type, rules, cases):
    assert read_values(cases, {"type": type, **rules}) == list(cases.values())


def test_bound_of_a_timestamp_is_in_the_feeds_zone():
    column = {"type": "timestamp", "min": "2021-01-01"}
    early, on_time = read_values(["2020-12-31 14:59Z", "2020-12-31 15:00Z"], column, timezone="Asia/Tokyo")
    assert (early, on_time.hour) == ("below_min", 15)


@pytest.mark.parametrize(
    ("keys", "refusal"),
    [
        ({"max_rejected": "25%"}, None),
        ({"max_rejected": "24.9%"}, "too_many_rejects"),
        ({"max_rejected": 1}, None),
        ({"max_rejected": 0}, "too_many_rejects"),
        ({"min_rows": 3}, None),
        ({"min_rows": 4}, "too_few_rows"),
    ],
)
def test_file_is_refused_just_beyond_its_bounds(keys, refusal):
    assert read("n\n1\n2\n3\nx\n", {"n": "int64"}, **keys).refusal == refusal


def test_file_without_a_valid_row_is_refused():
    assert read("n\nx\n", {"n": "int64"}).refusal == "no_valid_rows"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\r\n \n", gzip.compress(b"", mtime=0)])
def test_file_without_rows_is_empty(data, name):
    assert read(data, {"n": "int64"}, name=name).status == "empty"
    assert read(data, {"n": "int64"}, name=name, min_rows=1).refusal == "too_few_rows"


@pytest.mark.parametrize("data", ["n", "n\n", "n\r\n,\r\n"])
def test_header_alone_is_empty(data):
    assert read(data, {"n": "int64"}).status == "empty"


def test_value_from_the_path_is_checked_like_any_other():
    types = {"n": "int64", "day": {"type": "date", "from_path": r"_([-\d]+)\.csv"}}
    assert read("n\n1\n2\n", types, name="in/x_20210403.csv").column(1) == [date(2021, 4, 3)] * 2
    assert read("n\n1\n", types, name="in/x_20210231.csv").faults == [(2, "not_a_time")]
    assert read("n\n1\n", types, name="in/x_03-04-2021.csv").refusal == "notation"
    assert read("n\n1\n", types, name="in/x.csv").refusal == "from_path"
    types["day"]["may_be_absent"] = True
    assert read("n\n1\n", types, name="in/x.csv").rows == [(1, None)]
