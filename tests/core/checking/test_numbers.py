from decimal import Decimal

import pytest

from dropload import limits
from tests.core.dry import read, read_values

LARGEST = "9" * 29 + "." + "9" * 9
CASES = {
    "int64": {
        "9007199254740993": 9007199254740993,
        "9223372036854775807": 2**63 - 1,
        "-9223372036854775808": -(2**63),
        "9223372036854775808": "out_of_range",
        "-9223372036854775809": "out_of_range",
        "1.5": "too_precise",
        "12.0": 12,
        " +007 ": 7,
        "1e3": 1000,
        "": None,
        **dict.fromkeys(["N/A", "0x10", "1_000", "1 2", "5%", "5K$", "--5", "true"], "not_a_number"),
    },
    "numeric": {
        "98765432109876.123456789": Decimal("98765432109876.123456789"),
        "0.1234567891": "too_precise",
        "2.500000000000": Decimal("2.5"),
        "1.25e2": 125,
        LARGEST: Decimal(LARGEST),
        f"-{LARGEST}": Decimal(f"-{LARGEST}"),
        "1e29": "out_of_range",
        "１，２５０．５": Decimal("1250.5"),
        **dict.fromkeys(["1,234,567.5", "12,34,567.5", "1 234 567.5", "1'234'567.5"], Decimal("1234567.5")),
        **dict.fromkeys(["-5.00", "(5.00)", "5.00-", "−5"], -5),
        "€5": "notation",
        "1,23.5": "not_a_number",
    },
    "float64": {
        "0.1": 0.1,
        "1.7976931348623157e308": 1.7976931348623157e308,
        "5e-324": 5e-324,
        **dict.fromkeys(["1e999", "1e-999"], "out_of_range"),
        **dict.fromkeys(["NaN", "inf", "-Infinity"], "not_a_number"),
    },
}


@pytest.mark.parametrize("type", CASES)
def test_number_is_exact_or_rejected(type):
    assert dict(zip(CASES[type], read_values(CASES[type], type), strict=True)) == CASES[type]


@pytest.mark.parametrize(
    ("texts", "type", "delimiter", "values"),
    [
        (["1.250", "12,5"], "numeric", ";", [1250, 12.5]),
        (["1,250", "12.5"], "numeric", ";", [1250, 12.5]),
        (["1,250", "0,125"], "float64", ";", [1.25, 0.125]),
        (["1.250", "1.000.000"], "numeric", ",", [1250, 1_000_000]),
        (["1 250,5 €", "3 €"], "numeric", ";", [1250.5, 3]),
        (["1.250"], "numeric", ",", [1.25]),
        (["1,250"], "int64", ",", [1250]),
        (["1,000", "25"], "int64", ",", [1000, 25]),
        (["1.250"], "int64", ";", [1250]),
        (["€1.250"], "int64", ",", [1250]),
        (["$1,000", "$25"], "int64", ",", [1000, 25]),
        (["$3.459", "$3.45"], "float64", ",", [3.459, 3.45]),
        (["1,5", "2,5", "3.5"], "numeric", ";", [1.5, 2.5, "notation"]),
    ],
)
def test_columns_own_values_settle_its_decimal_mark(texts, type, delimiter, values):
    assert read_values(texts, type, delimiter) == values


def test_other_columns_settle_what_a_column_cannot():
    assert read("a;b\n1.250 €;0,5\n", {"a": "numeric", "b": "numeric"}).rows == [(1250, 0.5)]
    assert read("a;b\n1,250;0,5\n", {"a": "numeric", "b": "numeric"}).rows == [(1.25, 0.5)]
    assert read("a;b\n1.5;0,5\n", {"a": "numeric", "b": "numeric"}).rows == [(1.5, 0.5)]


@pytest.mark.parametrize(
    ("texts", "delimiter", "with_point", "with_comma"),
    [
        (["1.250"], ";", [1.25], [1250]),
        (["1,250"], ",", [1250], [1.25]),
        (["€1.250"], ",", [1.25], [1250]),
        (["1.250"] * 3 + ["2,5"], ",", [1.25] * 3 + ["notation"], [1250] * 3 + [2.5]),
        (["1.5", "2,5"], ";", [1.5, "notation"], ["notation", 2.5]),
    ],
)
def test_unsettled_mark_is_refused_with_advice_that_works(texts, delimiter, with_point, with_comma):
    result = read_values(texts, "numeric", delimiter)
    assert result.refusal == "notation"
    assert 'decimal: "." or decimal: ","' in result.message
    assert read_values(texts, "numeric", delimiter, decimal=".") == with_point
    assert read_values(texts, "numeric", delimiter, decimal=",") == with_comma


def test_comma_between_fields_does_not_settle_the_point_in_a_columns_own_currency():
    column = {"type": "numeric", "currency": "Rp"}
    assert read_values(["Rp 10.000", "Rp 25.500"], column, ",").refusal == "notation"
    assert read_values(["Rp 10.000", "Rp 1.025.500"], column, ",") == [10_000, 1_025_500]


@pytest.mark.parametrize("currency", ["$", "Rp", "any"])
def test_declared_currency_does_not_change_how_bare_numbers_are_read(currency):
    assert read_values(["3.459", "3.519"], {"type": "float64", "currency": currency}, ",") == [3.459, 3.519]
    assert read_values(["3.459", "3"], {"type": "int64", "currency": currency}, ",") == ["too_precise", 3]


def test_thousands_setting_allows_that_mark_alone():
    assert read_values(["1.250", "1 250"], "numeric", thousands=".") == [1250, "not_a_number"]
    assert read_values(["1'250", "7"], "numeric", thousands="") == ["not_a_number", 7]


def _beyond_the_head(first, last):
    filler = f"{'x' * 1000};1\n" * (limits.HEAD_BYTES // 1000)
    return read(f"t;v\n{first}\n{filler}z;{last}\n", {"t": "string", "v": "numeric"}, chunk_bytes=300_000)


def test_rare_contradiction_is_rejected_not_reinterpreted():
    assert [reason for _, reason in _beyond_the_head("a;12,5\nb;7,5", "12.5").faults] == ["notation"]
    assert _beyond_the_head("a;12,5", "1.250").rows[-1] == ("z", 1250)


def test_mark_first_met_beyond_the_head_is_not_guessed():
    assert _beyond_the_head("a;1", "1.250").refusal == "notation"


def test_stray_quote_does_not_hide_the_evidence_below_it():
    result = _beyond_the_head('"a;1\nb;12,5', "1.250")
    assert (result.rows[-1], result.faults) == (("z", 1250), [(2, "bad_quotes")])


def test_column_that_is_empty_in_the_head_takes_the_files_currency():
    rows = f"{'x' * 1000},$1,\n" * (limits.HEAD_BYTES // 1000)
    result = read(f"t,paid,refund\n{rows}y,,$2\nz,,€2\n", {"paid": "numeric", "refund": "numeric"})
    assert (result.rows[-1], [reason for _, reason in result.faults]) == ((None, 2), ["notation"])


@pytest.mark.parametrize("type", ["int64", "numeric"])
def test_exponent_may_not_supply_the_last_digits_of_a_long_number(type):
    texts = ["6.2134E+17", "1E+11", "1e+05", "9e10", "1.23456789012E+11", "0e20"]
    assert read_values(texts, type) == ["digits_lost"] * 2 + [100_000, 9 * 10**10, 123456789012, 0]
    assert read_values(texts, "float64")[0] == 6.2134e17


@pytest.mark.parametrize("texts", [["1.000", "250", "1.250"], ["1.000", "250"], ["1.000", "1.250"]])
def test_whole_number_that_may_be_a_thousand_stops(texts):
    assert "decimal" in read_values(texts, "int64").message
    assert read_values(texts, {"type": "int64", "decimal": ","})[0] == 1000
    assert read_values(texts, "int64", decimal=".")[0] == 1


def test_three_places_are_decimals_where_the_column_shows_it():
    assert read_values(["1.000", "1200.000"], "int64") == [1, 1200]
    assert read_values(["1.000", "250.000", "0"], "int64") == [1, 250, 0]
    assert read_values(["1.000", "2.500", "250"], "numeric") == [1, 2.5, 250]
    assert read('{"v": 1.000}\n{"v": 250}\n', {"v": "int64"}, name="a.jsonl").column() == [1, 250]


def test_another_column_never_overrules_the_standard_spelling():
    data, types = "lat;fee\n52.520;1,5\n48.137;2,25\n", {"lat": "float64", "fee": "numeric"}
    assert (read(data, types).refusal, "decimal" in read(data, types).message) == ("notation", True)
    assert read(data, types | {"lat": {"type": "float64", "decimal": "."}}).rows[0] == (52.52, 1.5)


@pytest.mark.parametrize(("delimiter", "first"), [(";", 1250), (",", None)])
def test_late_evidence_counts_like_any_other(delimiter, first):
    result = read(
        f"t{delimiter}v\n" + f"some text{delimiter}1.250\n" * 80_000 + f'x{delimiter}"1.250,5"\n' * 500,
        {"v": "float64"},
        chunk_bytes=300_000,
    )
    assert (set(result.column()[:80_000]), result.refusal) == (
        ({first}, None) if first else (set(), "notation")
    )


def test_split_evidence_settles_no_value_that_could_be_read_both_ways():
    assert read_values(["1,5", "2,5", "3.5", "1.250"], "numeric", ";").refusal == "notation"
    assert read_values(["1,5"] * 20 + ["3.5", "1.250"], "numeric", ";")[-2:] == ["notation", 1250]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["10.50", "12.00", "9.5", "¥500"], [10.5, 12, 9.5, "notation"]),
        (["$1", "-$5.00", "$-5", "($5.00)", "€5", "7"], [1, -5, -5, -5, "notation", 7]),
        (["$5", "0", "0", "0.00"], [5, 0, 0, 0]),
        (["$5", "€5", "5"], ["notation", "notation", 5]),
    ],
)
def test_value_in_another_currency_than_most_is_rejected(texts, values):
    assert read_values(texts, "numeric") == values


@pytest.mark.parametrize(
    ("keys", "cases"),
    [
        ({"percent": "fraction"}, {"5%": Decimal("0.05"), "(12.5 %)": Decimal("-0.125"), "0.25": 0.25}),
        ({"percent": "number"}, {"5%": 5, "-0.5%": -0.5, "$5%": "not_a_number"}),
        (
            {"negative": "DR"},
            {"12.50 DR": -12.5, "12.50CR": 12.5, "Dr 3": -3, "4": 4, "-5 DR": "not_a_number"},
        ),
        ({"negative": "CR"}, {"12.50 DR": 12.5, "12.50 cr": -12.5}),
    ],
)
@pytest.mark.parametrize("type", ["numeric", "float64"])
def test_percent_and_debit_marks_are_read_as_the_column_says(type, keys, cases):
    expected = [float(v) if type == "float64" and isinstance(v, Decimal) else v for v in cases.values()]
    assert read_values(cases, {"type": type, **keys}) == expected


def test_rounding_is_half_to_even_and_only_on_request():
    assert read_values(["0.5", "1.5", "2.5", "-2.51", "1e-30"], {"type": "int64", "round": True}) == [
        0,
        2,
        2,
        -3,
        0,
    ]
    texts = ["0.0000000005", "0.0000000015", "1" * 20 + ".0000000025001"]
    rounded = [0, Decimal("2e-9"), Decimal("1" * 20 + ".000000003")]
    assert read_values(texts, {"type": "numeric", "round": True}) == rounded


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("5%", "percent"),
        ("12.50 DR", "negative"),
        ("N/A", "null_values"),
        ("1.5", "round"),
        ("1.250", "decimal"),
    ],
)
def test_reject_names_the_key_that_would_cure_it(text, key):
    assert key in read(f"v\n1\n{text}\n", {"v": "int64"}).rejects[0]["message"]


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["125.50+", "7.25-"], [125.5, -7.25]),
        (["125+", "7-"], [125, -7]),
        (["65+", "7"], ["not_a_number", 7]),
    ],
)
def test_closing_plus_is_a_sign_unless_it_may_mean_or_more(texts, values):
    assert read_values(texts, "numeric") == values


@pytest.mark.parametrize(
    ("sign", "values"), [("€", ["notation", 7, 1, "not_a_number"]), ("Rp", ["notation"] * 2 + [1, 9])]
)
def test_currency_is_the_only_sign_that_a_column_takes(sign, values):
    assert read_values(["$5", "€7", "1", "Rp 9"], {"type": "numeric", "currency": sign}) == values


def test_columns_own_currency_stands_only_beside_a_number():
    column = {"type": "int64", "currency": "R", "negative": "DR"}
    assert read_values(["-R 5", "7 R", "1R5", "5 DR"], column) == [-5, 7, "not_a_number", -5]
