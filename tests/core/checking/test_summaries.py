import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from random import Random

import pytest

from tests.core.dry import read


def _summarise(rows, type, measures, group_by=(), key="string", **keys):
    columns = [{"name": f"m{n}", "type": t, operation: of} for n, (operation, of, t) in enumerate(measures)]
    data = "id,k,v\n" + "".join(f"1,{k},{v}\n" for k, v in rows)
    summary = {"table": "s", "group_by": group_by, "columns": columns}
    return read(data, {"k": key, "v": type}, summaries=[summary], **keys)


@pytest.mark.parametrize("chunk_bytes", [1, 1000])
@pytest.mark.parametrize(
    ("type", "low", "high"),
    [
        ("string", "Z", "a"),
        ("int64", -(2**63), 2**63 - 1),
        ("float64", -0.5, 1e300),
        ("numeric", Decimal("-0.000000001"), Decimal("9" * 29)),
        ("bool", False, True),
        ("date", date.min, date.max),
        ("time", time.min, time.max),
        ("datetime", datetime.min, datetime.max),
        ("timestamp", datetime(1969, 1, 1, tzinfo=UTC), datetime(2050, 1, 1, tzinfo=UTC)),
    ],
)
def test_every_type_has_a_least_a_greatest_and_a_count_and_can_group(type, low, high, chunk_bytes):
    rows = [("a", high), ("a", ""), ("a", low), ("b", ""), ("", low)]
    measures = [("min", "v", type), ("max", "v", type), ("count", "v", "int64"), ("count", "*", "int64")]
    found = _summarise(rows, type, measures, "k", chunk_bytes=chunk_bytes).summaries["s"]
    assert found == [("a", low, high, 2, 3), ("b", None, None, 0, 1), (None, low, low, 1, 1)]
    groups = _summarise(rows, type, measures[-1:], "v", chunk_bytes=chunk_bytes).summaries["s"]
    assert dict(groups) == {low: 2, high: 1, None: 2}


@pytest.mark.parametrize(
    ("type", "sum_type", "mean_type", "mean"),
    [
        ("int64", "int64", "float64", -5 / 3),
        ("int64", "numeric", "numeric", Decimal("-1.666666667")),
        ("numeric", "numeric", "numeric", Decimal("-1.666666667")),
        ("numeric", "numeric", "float64", -5 / 3),
        ("float64", "float64", "float64", -5 / 3),
    ],
)
def test_sum_and_mean_leave_out_nulls_and_rejects(type, sum_type, mean_type, mean):
    rows = [("a", -1), ("a", -2), ("a", -2), ("a", ""), ("a", "x"), ("b", "")]
    measures = [("sum", "v", sum_type), ("mean", "v", mean_type)]
    assert _summarise(rows, type, measures, "k").summaries["s"] == [("a", -5, mean), ("b", None, None)]
    assert _summarise(rows, type, measures, chunk_bytes=1).summaries["s"] == [(-5, mean)]


def test_groups_compare_in_nfc_while_rows_keep_their_spelling():
    result = _summarise([("é", 1), ("e\u0301", 2)], "int64", [("sum", "v", "int64")], "k")
    assert (result.summaries["s"], result.column()) == ([("é", 3)], ["é", "e\u0301"])


@pytest.mark.parametrize("chunk_bytes", [1, 1000])
@pytest.mark.parametrize(
    ("type", "most"), [("int64", 2**63 - 1), ("numeric", 10**29 - 1), ("float64", 1e308)]
)
def test_only_the_final_sum_must_be_in_range(type, most, chunk_bytes):
    def total(*values):
        return _summarise([("a", v) for v in values], type, [("sum", "v", type)], chunk_bytes=chunk_bytes)

    assert total(most, most).refusal == "out_of_range"
    assert total(most, most, -most).summaries["s"] == [(most,)]


@pytest.mark.parametrize("chunk_bytes", [50, 333, 100_000])
def test_float_sum_is_correctly_rounded_for_every_chunk_size(chunk_bytes):
    random = Random(1)
    values = [random.uniform(-1, 1) * 10 ** random.randint(-20, 20) for _ in range(100)]
    rows = [("a", value) for value in values]
    result = _summarise(rows, "float64", [("sum", "v", "float64")], chunk_bytes=chunk_bytes)
    assert result.summaries["s"] == [(math.fsum(values),)]


def test_many_groups_add_up_across_shards_that_wait_in_the_store():
    measures = [{"name": "total", "type": "numeric", "sum": "v"}]
    summaries = [{"table": "s", "group_by": ["k", "day"], "columns": measures}]
    data = "k,day,v\n" + "".join(f"{n % 9_000 or ''},2024-01-0{n % 2 + 1},1\n" for n in range(45_000))
    types = {"k": "string", "day": "date", "v": "numeric"}
    groups = read(data, types, summaries=summaries, chunk_bytes=150_000).summaries["s"]
    assert (len(groups), {total for _, _, total in groups}) == (9_000, {5})
