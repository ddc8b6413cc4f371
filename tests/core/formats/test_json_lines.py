import gzip
import json
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core import dry

read = partial(dry.read, name="a.jsonl")


def _lines(*values):
    return "".join(f'{{"v": {value}}}\n' for value in values)


def test_numbers_never_pass_through_a_float():
    data = _lines("98765432109876.123456789", "0.1234567891", "2.500000000000", "1.25e2", "1.250", "NaN")
    result = read(data, {"v": "numeric"})
    assert result.column() == [Decimal("98765432109876.123456789"), 2.5, 125, 1.25]
    assert result.faults == [(2, "too_precise"), (6, "not_a_number")]
    assert read(_lines("9007199254740993"), {"v": "int64"}).column() == [9007199254740993]


def test_decimal_comma_applies_to_strings_and_never_to_json_numbers():
    assert read(_lines('"1.250"', "1.250", '"0,5"'), {"v": "numeric"}, decimal=",").column() == [
        1250,
        1.25,
        0.5,
    ]
    assert read(_lines("1.250", '"0,5"'), {"v": "numeric"}).column() == [1.25, 0.5]


def test_any_value_fits_a_string_column():
    data = _lines("1.50", "true", "null", '{"a": [1.0, "é"]}', '"a\u2028b"')
    assert read(data, {"v": "string"}).column() == ["1.50", "true", None, '{"a":[1.0,"é"]}', "a\u2028b"]


@pytest.mark.parametrize("chunk_bytes", [5, 1000])
def test_keys_match_like_headers_and_may_be_left_out(chunk_bytes):
    data = '\ufeff{"a": 1, "b": 2}\r\n\r\n{"B": 4, "x": 0, "A": 3}\n{"a": 5}'
    result = read(data, {"a": "int64", "b": "int64"}, chunk_bytes=chunk_bytes)
    assert (result.rows, result.lines) == ([(1, 2), (3, 4), (5, None)], [1, 3, 4])
    assert result.message == "Ignored the extra columns 'x'. Left out line 2: blank."


@pytest.mark.parametrize("data", ['{"a": 1}', '{"x": 1}'])
def test_column_that_no_record_has_is_refused(data):
    assert read(data, {"a": "int64", "b": "int64"}).refusal == "missing_column"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        *((line, "bad_json") for line in ('{"v": 1', "[1]", "7", '{"v": 1}{"v": 2}', '{"v": "\\ud800"}')),
        ('{"v": 1, "v": 2}', "doubled_key"),
        ('{"count": 2}', "unknown_keys"),
        ('{"v": [1]}', "not_a_number"),
    ],
)
def test_bad_line_is_rejected_alone(line, reason):
    result = read(f'{{"v": 1}}\n{line}\n{{"v": 3}}\n', {"v": "int64"})
    assert (result.column(), result.faults, result.rejects[0]["raw"]) == ([1, 3], [(2, reason)], line)


def test_format_comes_from_the_name_or_the_feed():
    assert read(gzip.compress(b'{"v": 1}'), {"v": "int64"}, name="a.NDJSON.gz").rows == [(1,)]
    assert read('{"v": 1}', {"v": "int64"}, name="a.txt", format="jsonl").rows == [(1,)]


_TEXTS = st.text('ab ,:{}"\\é', max_size=6).map(partial(json.dumps, ensure_ascii=False))
_ODD = [
    '"null"',
    "null",
    "true",
    "-0",
    "01",
    "1.50",
    "1e3",
    "1.",
    "[1]",
    '{"b":1}',
    '",\\"b\\":"',
    '"\t"',
    "",
]
_VALUES = _TEXTS | st.sampled_from(_ODD)


@given(st.lists(st.tuples(_VALUES, _VALUES), max_size=12), st.sampled_from(["", " "]))
def test_lines_written_like_the_first_read_as_any_other(pairs, space):
    lines = "".join(f'{{"a":{space}{a},{space}"b":{space}{b}}}\n' for a, b in [("1", "2"), *pairs])
    columns = {"a": {"type": "string", "trim": False}, "b": "numeric"}
    # Only a file that begins with an object gets the shortcut.
    shortcut, general = read(lines + "\n", columns), read("\n" + lines, columns)
    assert (shortcut.status, shortcut.rows) == (general.status, general.rows)
    assert [reject | {"line": reject["line"] + 1} for reject in shortcut.rejects] == general.rejects
