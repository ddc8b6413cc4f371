import pytest

from tests.core.dry import read

PAIR = {"order_id": "int64", "note": "string"}


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "above", ["", "Orders; June, 2024\n\n", "Note\n,,\n", '"Big" orders\n', "sep={}\r\n"]
)
def test_header_reveals_the_delimiter_below_any_title(delimiter, above):
    result = read(f'{above}order_id{{}}note\n1{{}}"a,b;c|d"\n'.replace("{}", delimiter), PAIR)
    assert (result.rows, result.lines) == ([(1, "a,b;c|d")], [above.count("\n") + 2])
    assert ("above the header" in result.message) == (above not in ("", "sep={}\r\n"))


@pytest.mark.parametrize(
    "header", ["Order ID", " ORDER-ID ", '"Order\nId"', "orderId", "Ｏｒｄｅｒ\u00a0ID:"]
)
def test_header_matches_whatever_its_case_spacing_or_punctuation(header):
    assert read(f"{header},note\n1,a\n", PAIR).rows == [(1, "a")]


def test_other_delimiter_comes_from_the_feed_or_a_sep_line():
    assert read("order_id~note\n1~a\n", PAIR, delimiter="~").rows == [(1, "a")]
    assert read("sep=~\norder_id~note\n1~a\n", PAIR).rows == [(1, "a")]


def test_columns_are_matched_by_name_not_by_order():
    assert read("high,low\n9,1\n", {"low": "int64", "high": "int64"}).rows == [(1, 9)]


def test_bom_before_a_quoted_header_is_dropped():
    assert read(b'\xef\xbb\xbf"sku","qty"\r\n"A1",3\r\n', {"sku": "string", "qty": "int64"}).rows == [
        ("A1", 3)
    ]


def test_extra_columns_are_ignored_and_named():
    result = read("colour,order_id,note\nred,1,a\n", PAIR)
    assert (result.rows, result.message) == ([(1, "a")], "Ignored the extra columns 'colour'.")


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("order_id,x,y", "missing_column"),
        ("x,y,z", "missing_column"),
        ("order_id,note,Note", "doubled_column"),
    ],
)
def test_missing_or_doubled_column_is_refused_by_name(header, reason):
    result = read(f"{header}\n1,a,b\n", PAIR)
    assert result.refusal == reason
    assert "'note'" in result.message


def test_column_may_have_another_name_or_be_absent():
    types = {"id": {"type": "int64", "from": ["Nr."]}, "note": {"type": "string", "may_be_absent": True}}
    assert read("nr\n1\n", types).rows == [(1, None)]


def test_absent_key_column_loads_no_null_keys():
    types = {"id": {"type": "int64", "may_be_absent": True}, "note": "string"}
    assert read("note\na\n", types, write="upsert", key="id").faults == [(2, "required")]


def test_from_picks_one_of_two_headers_that_fold_alike():
    assert read("Growth %,Growth\n5,70\n", {"growth": {"type": "int64", "from": "Growth"}}).rows == [(70,)]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_headerless_file_is_read_by_position(delimiter):
    result = read(f"1{delimiter}a\n2{delimiter}b\n", PAIR, header=False)
    assert (result.rows, result.lines) == ([(1, "a"), (2, "b")], [1, 2])


def test_headerless_file_that_two_delimiters_fit_is_refused_with_advice():
    data, types = "x;1,5\ny;2,5\n", {"a": "string", "v": "float64"}
    assert 'delimiter: ";"' in read(data, types, header=False).message
    for keys in {"delimiter": ";"}, {"decimal": ","}:
        assert read(data, types, header=False, **keys).rows == [("x", 1.5), ("y", 2.5)]


@pytest.mark.parametrize("may_be_absent", [False, True])
@pytest.mark.parametrize(
    ("name", "data"), [("a.csv", "id,fee %\n1,5\n"), ("a.jsonl", '{"id": 1, "fee %": 5}')]
)
def test_share_is_not_taken_for_the_amount_of_its_name(name, data, may_be_absent):
    fee = {"type": "int64", "may_be_absent": may_be_absent}
    result = read(data, {"id": "int64", "fee": fee}, name=name)
    assert result.refusal == "missing_column"
    assert 'from: ["fee %"]' in result.message
    assert read(data, {"fee": fee | {"from": "Fee (%)"}}, name=name).rows == [(5,)]


def test_amount_is_found_beside_its_share():
    assert read("Growth %,Growth\n5,70\n", {"growth": "int64"}).rows == [(70,)]
