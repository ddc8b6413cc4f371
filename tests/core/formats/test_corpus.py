"""Public files with known answers."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.core.dry import read
from tests.support import corpus


def _read(name, types, **keys):
    result = read(corpus(name).read_bytes(), types, **keys)
    assert not result.rejects
    return result


def test_covid_series_gives_its_daily_maxima():
    summary = {
        "table": "s",
        "group_by": "date",
        "columns": [{"name": "most", "type": "int64", "max": "deaths"}],
    }
    types = {"date": "date", "recovered": "int64", "deaths": "int64"}
    result = _read("covid/time-series-19-covid-combined.csv", types, summaries=[summary], chunk_bytes=500_000)
    assert (len(result.rows), result.column(1).count(None), sum(result.column(2))) == (
        84_552,
        4_992,
        169_188_903,
    )
    maxima = [most for _, most in result.summaries["s"]]
    assert (len(maxima), min(maxima), max(maxima), sum(maxima)) == (312, 17, 266_047, 36_847_139)


def test_dates_with_day_before_month_do_not_pass_for_iso():
    name = "covid/countries-aggregated.2020-09-01.csv"
    refused = _read(name, {"date": "date"})
    assert refused.refusal == "notation"
    assert 'format: "%Y-%d-%m"' in refused.message
    assert len(_read(name, {"date": {"type": "date", "format": "%Y-%d-%m"}}).rows) == 41_924


@pytest.mark.parametrize(
    ("day", "rows", "confirmed"), [("01-22", 38, 555), ("03-01", 125, 88_371), ("03-22", 3_417, 337_122)]
)
def test_one_feed_takes_reports_whose_headers_and_times_drift(day, rows, confirmed):
    latitude = {"type": "float64", "from": "Lat", "may_be_absent": True}
    types = {
        "confirmed": "int64",
        "last_update": "datetime",
        "country_region": "string",
        "latitude": latitude,
    }
    result = _read(f"daily-reports/{day}-2020.csv", types)
    assert (len(result.rows), sum(filter(None, result.column()))) == (rows, confirmed)
    assert f"{max(result.column(1)):%Y-%m-%d}" == f"2020-{day}"


def test_government_export_keeps_its_codes_and_thousands():
    result = _read("exports/FY09_EDU_Recipients_by_State.csv", {"total": "int64", "code": "string"})
    assert (len(result.rows), sum(result.column())) == (52, 506_914)
    assert sum(code.startswith("0") for code in filter(None, result.column(1))) == 7


def test_pasted_sheet_loses_its_titles_total_and_notes():
    result = _read(
        "exports/excel_pasting.csv", {"first": {"type": "int64", "from": "2000"}, "year": "string"}
    )
    assert (len(result.rows), sum(result.column())) == (13, 120_522)


def test_bank_statement_has_dollars_and_month_first():
    result = _read("exports/schwab-checking.csv", {"running_balance": "numeric", "date": "date"})
    assert (sum(result.column()), [day.month for day in result.column(1)]) == (Decimal("3734.88"), [8] * 4)


def test_sparks_int96_is_exact_or_rejected():
    result = read(
        corpus("parquet/int96_from_spark.parquet").read_bytes(), {"a": "timestamp"}, name="a.parquet"
    )
    moments = [(2024, 1, 1, 20, 34, 56, 123456), (2024, 1, 1, 1), (9999, 12, 31, 3), (2024, 12, 30, 23)]
    assert result.column() == [*(datetime(*moment, tzinfo=UTC) for moment in moments), None]
    assert result.faults == [(6, "out_of_range")]


def test_hive_export_has_its_two_unquoted_commas_rejected():
    (part,) = corpus("parts/flight-data-hive").glob("part-*")
    result = read(part.read_bytes(), {"to": "string", "origin": "string", "n": "int64"}, header=False)
    assert (sum(result.column(2)), result.faults) == (453_199, [(162, "field_count"), (255, "field_count")])


def test_csv_spectrum_equals_its_json():
    answers = sorted(corpus("csv-spectrum/json").iterdir())
    assert answers
    for answer in answers:
        records = json.loads(answer.read_bytes())
        result = _read(f"csv-spectrum/csvs/{answer.stem}.csv", dict.fromkeys(records[0], "string"))
        assert result.rows == [tuple(value or None for value in record.values()) for record in records]
