import re
from datetime import UTC, date, datetime, time

import pytest

from dropload import limits
from tests.core.dry import read, read_values

APRIL_3 = date(2021, 4, 3)
NOON = datetime(2021, 4, 3, 12, tzinfo=UTC)
CASES = {
    "date": {
        **dict.fromkeys(
            ["2021-04-03", "2021/4/3", "20210403", "3 Apr 2021", "03-APR-21", "2021年4月3日"], APRIL_3
        ),
        **dict.fromkeys(["April 3rd, 2021", "Sat, 3 April 2021", "2021-04-03 00:00:00"], APRIL_3),
        **dict.fromkeys(["2021-02-31", "2100-02-29", "0000-01-01", "10000-01-01", "44289"], "not_a_time"),
        "0001-01-01": date.min,
        "9999-12-31": date.max,
        "2021-04-03 10:00": "too_precise",
    },
    "time": {
        **dict.fromkeys(["14:30", "14:30:00", "2:30 PM", "2:30\u202fp.m."], time(14, 30)),
        **dict.fromkeys(["24:00", "12:60", "23:59:60", "13:00 PM", "14"], "not_a_time"),
        **dict.fromkeys(["00:00:00.0000001", "14:30Z"], "too_precise"),
        "12 am": time.min,
        "23:59:59.999999000": time.max,
    },
    "datetime": {
        **dict.fromkeys(
            ["2021-04-03T12:00", "20210403120000", "Apr 3, 2021 at 12 PM"], datetime(2021, 4, 3, 12)
        ),
        "2021-04-03": datetime(2021, 4, 3),
        "9999-12-31 23:59:59.999999": datetime.max,
        "2021-04-03T12:00:00+02:00": "too_precise",
    },
    "timestamp": {
        **dict.fromkeys(["2021-04-03T12:00:00Z", "2021-04-03 12:00 UTC", "2021-04-03 12:00"], NOON),
        **dict.fromkeys(["2021-04-03T17:30+05:30", "Sat, 03 Apr 2021 08:00:00 -0400"], NOON),
        **dict.fromkeys(["0001-01-01T00:00+01", "9999-12-31T23:30-01"], "out_of_range"),
        "2021-04-03 12:00 CST": "not_a_time",
    },
}


@pytest.mark.parametrize("type", CASES)
def test_time_is_exact_or_rejected(type):
    assert dict(zip(CASES[type], read_values(CASES[type], type), strict=True)) == CASES[type]


def test_one_clear_date_settles_day_and_month():
    assert read_values(["03/04/2021", "25/04/2021"], "date")[0] == APRIL_3
    assert read_values(["04/03/2021", "04/25/2021"], "date")[0] == APRIL_3
    assert read("a,b\n03/04/2021,25/04/2021\n", {"a": "date", "b": "date"}).column() == [APRIL_3]


@pytest.mark.parametrize(
    "texts",
    [
        ["03/04/2021"],
        ["3.4.21"],
        ["Sat, 03-04-2021 at 12:00:00.5 p.m. +02:00"],
        ["03/04/2021", "25/04/2021", "04/25/2021"],
        ["03.04.21 10:00", "25.04.21 10:00", "04.25.21 10:00"],
        ["03/04/2021", "04/13/2021", "05/04/2021", "06/04/2021"],
        ["2021-03-04", "2021-13-04", "2021-14-04", "2021-15-04"],
        ["2021/03/04", "2021/13/04", "2021/14/04", "2021/15/04"],
    ],
)
def test_unsettled_order_is_refused_with_advice_that_works(texts):
    result = read_values(texts, "timestamp")
    assert result.refusal == "notation"
    advised = re.findall('format: "([^"]+)"', result.message)
    days = [read_values(texts, {"type": "timestamp", "format": format})[0].date() for format in advised]
    assert days in ([APRIL_3], [APRIL_3, date(2021, 3, 4)])


@pytest.mark.parametrize("chunk_bytes", [12, 1_000])
def test_one_date_against_the_run_of_the_others_does_not_settle_the_order(chunk_bytes):
    result = read(
        "d\n01/04/2021\n02/04/2021\n04/13/2021\n03/04/2021\n", {"d": "date"}, chunk_bytes=chunk_bytes
    )
    assert (result.refusal, "'04/13/2021' may have its day and month swapped" in result.message) == (
        "notation",
        True,
    )


@pytest.mark.parametrize(
    "texts",
    [
        ["03/04/2021", "01/04/2021", "02/04/2021", "13/04/2021"],
        ["03/04/2021", "01/11/2021", "07/02/2021", "13/04/2021"],
        ["03/04/2021", "03/05/2021", "03/06/2021", "13/04/2021", "13/05/2021", "13/06/2021"],
    ],
)
def test_dates_that_fit_the_others_settle_the_order(texts):
    assert read_values(texts, "date")[0] == APRIL_3


def test_other_column_may_bear_an_odd_date_out_but_never_overrules_it():
    def beside(other):
        sent = ["03/04/2021", "01/04/2021", "02/04/2021", "04/13/2021"]
        return read("d,e\n" + "".join(f"{day},{other}\n" for day in sent), {"d": "date", "e": "date"})

    assert beside("04/25/2021").column()[0] == date(2021, 3, 4)
    assert beside("25/04/2021").refusal == "notation"


@pytest.mark.parametrize("odd", ["06/17/2024", "01/31/2024", "12/20/2024", "01/13/2025"])
def test_one_other_date_among_monthly_ones_settles_the_order(odd):
    starts = ["01/01/2024", "02/01/2024", "03/01/2024", "04/01/2024"]
    assert read_values([*starts, odd], "date")[1] == date(2024, 2, 1)


def test_date_that_means_no_value_neither_proves_an_order_nor_bears_a_slip_out():
    sent = ["01/04/2021", "02/04/2021", "03/04/2021", "04/13/2021", *["12/31/9999"] * 3]
    assert read_values(sent, {"type": "date", "null_values": ["12/31/9999"]}).refusal == "notation"


def test_later_date_in_the_other_order_is_rejected():
    rows = f"{'x' * 1000},25/04/2021\n" * (limits.HEAD_BYTES // 1000)
    result = read(f"t,d\n{rows}y,04/25/2021\nz,03/04/2021\n", {"t": "string", "d": "date"})
    assert (result.rows[-1], [reason for _, reason in result.faults]) == (("z", APRIL_3), ["notation"])


def test_doubtful_date_among_plain_ones_is_only_a_bad_row():
    assert read_values(["2021-04-03", "2021-04-03", "03/04/2021"], "date") == [APRIL_3, APRIL_3, "notation"]


def test_format_is_the_only_spelling_accepted():
    column = {"type": "date", "format": ["%d/%m/%Y", "%b %d %Y"]}
    assert read_values(["3/4/2021", "Apr 3 2021", "2021-04-03"], column) == [APRIL_3, APRIL_3, "not_a_time"]


def test_touching_numbers_are_not_split_by_guess():
    assert read_values(["1122024"], {"type": "date", "format": "%d%m%Y"}) == [date(2024, 12, 1)]
    assert read_values(["2024111"], {"type": "date", "format": "%Y%m%d"}) == ["not_a_time"]


@pytest.mark.parametrize("formats", [["%d/%m/%Y", "%m/%d/%Y"], ["%Y%m%d", "%d%m%Y"]])
def test_formats_that_could_read_one_value_two_ways_are_a_wrong_feed(formats):
    with pytest.raises(ValueError, match="either way"):
        read("", {"d": {"type": "date", "format": formats}})


def test_message_says_once_how_two_digit_years_were_read():
    result = read("d\n3 Apr 2021\n3 Apr 21\n3 Apr 69\n", {"d": "date"}, chunk_bytes=4)
    assert [day.year for day in result.column()] == [2021, 2021, 1969]
    assert result.message == f"Read the two-digit years in column d as 1969 to {datetime.now(UTC).year + 10}."
    assert read("d\n3 Apr 2021\n", {"d": "date"}).message == ""


def test_timezone_applies_where_a_value_has_none_and_clock_changes_are_not_guessed():
    cases = {
        "2021-04-03 14:00": NOON,
        "2021-04-03 12:00Z": NOON,
        "2021-01-03 13:00": NOON.replace(month=1),
        "2050-04-03 14:00": NOON.replace(year=2050),
        "2021-03-28 02:30": "ambiguous_time",
        "2021-10-31 02:30": "ambiguous_time",
        "2021-10-31 02:30+02:00": datetime(2021, 10, 31, 0, 30, tzinfo=UTC),
        "2021-10-31 03:00": datetime(2021, 10, 31, 2, tzinfo=UTC),
    }
    assert read_values(cases, "timestamp", timezone="Europe/Berlin") == list(cases.values())


def test_short_year_that_may_stand_first_is_not_taken_for_a_day():
    texts = ["21-04-03", "21-04-25", "21-11-14"]
    result = read_values(texts, "date")
    assert result.refusal == "notation"
    assert 'format: "%y-%m-%d" or format: "%d-%m-%y"' in result.message
    assert read_values(texts, {"type": "date", "format": "%y-%m-%d"})[0] == APRIL_3
    assert read_values(["03/04/21", "25/04/21", "14/11/05"], "date")[0] == APRIL_3


def test_short_date_with_hyphens_needs_a_format():
    assert '"%y-%m-%d"' in read("d\n24-03-25\n24-03-26\n", {"d": "date"}).message
    assert read("d\n24-03-95\n", {"d": "date"}).column()[0].year == 1995


def test_two_digit_year_far_ahead_needs_a_first_year():
    near = (datetime.now(UTC).year + 10) % 100
    texts = ["25/03/69", "25/03/99", f"25/03/{near}", f"25/03/{near + 1}", "25/03/55"]
    assert read_values(texts, "date")[:3] == [date(year, 3, 25) for year in (1969, 1999, 2000 + near)]
    assert read_values(texts, "date")[3:] == ["ambiguous_time"] * 2
    assert read_values(["25/03/55", "25/03/29"], {"type": "date", "first_year": 1930}) == [
        date(1955, 3, 25),
        date(2029, 3, 25),
    ]
    assert read_values(["550325"], {"type": "date", "format": "%y%m%d"}) == ["ambiguous_time"]


def test_order_that_only_the_last_row_proves_is_that_of_all():
    rows = f"{'x' * 1000},03/04/2021\n" * (limits.HEAD_BYTES // 500)
    result = read(f"t,d\n{rows}y,25/04/2021\n", {"d": "date"}, chunk_bytes=300_000)
    assert (set(result.column()), result.rejects) == ({APRIL_3, date(2021, 4, 25)}, [])


def test_end_of_a_day_is_the_start_of_the_next():
    texts = ["2024-03-31 24:00:00", "2024-03-31T24:00", "2024-03-31 24:00:01", "9999-12-31 24:00"]
    assert read_values(texts, "datetime") == [datetime(2024, 4, 1)] * 2 + ["not_a_time", "out_of_range"]
    assert read_values(texts[:1], "timestamp", timezone="Europe/Berlin") == [
        datetime(2024, 3, 31, 22, tzinfo=UTC)
    ]


@pytest.mark.parametrize(
    ("unit", "cases"),
    [
        ("epoch_s", {"1700000000.123": 123_000, "1700000000123": "out_of_range", "1.7E+09": 0}),
        ("epoch_ms", {"1700000000123": 123_000, "1.7E+12": "out_of_range", "soon": "not_a_time"}),
        ("epoch_us", {"1700000000000005": 5, "1700000000000005.5": "too_precise"}),
    ],
)
def test_epoch_counts_from_1970_in_utc(unit, cases):
    expected = [
        datetime(2023, 11, 14, 22, 13, 20, case, tzinfo=UTC) if isinstance(case, int) else case
        for case in cases.values()
    ]
    assert read_values(cases, {"type": "timestamp", "format": unit}, timezone="Asia/Tokyo") == expected


def test_epoch_may_be_negative_and_stand_beside_another_format():
    column = {"type": "date", "format": ["epoch_s", "%Y-%m-%d"]}
    assert read_values(["-86400", "2021-04-03", "5"], column) == [date(1969, 12, 31), APRIL_3, "too_precise"]


def test_fraction_finer_than_a_microsecond_is_rounded_on_request():
    texts = ["10:00:00.1234564", "10:00:00.1234565", "10:00:00.123457500000", "23:59:59.9999999"]
    micros = [time(10, 0, 0, 123456)] * 2 + [time(10, 0, 0, 123458)]
    assert read_values(texts, {"type": "time", "round": True}) == [*micros, "out_of_range"]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("de", ["3. März 2024", "03-MÄR-24", "3. Mrz 2024", "Sonntag, 3. März 2024", "3 March 2024"]),
        ("fr", ["3 mars 2024", "dim. 3 mars 2024"]),
        ("pt-BR", ["3 de março de 2024", "3 de mar. de 2024", "3 marco 2024"]),
        ("ru", ["3 марта 2024 г.", "3 мар. 2024"]),
        ("hu", ["2024. március 3."]),
    ],
)
def test_month_names_are_read_in_the_feeds_language(language, texts):
    assert read_values(texts, "date", language=language) == [date(2024, 3, 3)] * len(texts)


def test_name_that_could_be_two_months_is_rejected():
    assert read_values(["3 mar 2024", "3 marras 2024"], "date", language="fi") == [
        "not_a_time",
        date(2024, 11, 3),
    ]
    assert read_values(["3 jui 2024", "3 juil. 2024"], "date", language="fr") == [
        "not_a_time",
        date(2024, 7, 3),
    ]
    assert read_values(["Okt 2024"], {"type": "date", "format": "%b %Y"}, language="de") == [
        date(2024, 10, 1)
    ]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("25032024", "format"),
        ("1700000000123", "epoch_ms"),
        ("3. März 2024", "language"),
        ("N/A", "null_values"),
        ("25/03/55", "first_year"),
        ("2021-04-03 10:00:00.1234564", "round"),
    ],
)
def test_reject_names_the_key_that_would_cure_it(text, key):
    assert key in read(f"v\n2021-04-03\n{text}\n", {"v": "datetime"}).rejects[0]["message"]


def test_zones_name_is_read_where_the_feeds_timezone_has_it():
    texts = [
        "Mar 25, 2024 1:02:03 PM PDT",
        "2024-11-03 01:30 PDT",
        "2024-11-03 01:30 PST",
        "2024-07-01 12:00 PST",
    ]
    moments = [(3, 25, 20, 2, 3), (11, 3, 8, 30), (11, 3, 9, 30)]
    expected = [*(datetime(2024, *parts, tzinfo=UTC) for parts in moments), "not_a_time"]
    assert read_values(texts, "timestamp", timezone="America/Los_Angeles") == expected
    assert read_values(texts, "timestamp", timezone="Europe/Paris") == ["not_a_time"] * 4


def test_spreadsheets_serial_is_a_local_time_from_march_1900_on():
    column = {"type": "timestamp", "format": "serial"}
    expected = [datetime(2024, 3, 25, 11, tzinfo=UTC), "out_of_range", "out_of_range"]
    assert read_values(["45376.5", "60", "1e300"], column, timezone="Europe/Paris") == expected


def test_date_that_does_not_fit_its_format_is_not_told_to_get_one():
    result = read("v\n2024-03-25\n25/13/2024\n", {"v": {"type": "date", "format": "%d/%m/%Y"}})
    assert [reject["message"].split(". ")[-1] for reject in result.rejects] == [
        "Add its spelling to the column's list under format.",
        "Check the order of day and month in the column's format.",
    ]
