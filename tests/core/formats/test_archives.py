import gzip
import io
import warnings
import zipfile
from decimal import Decimal

import pytest

from dropload import limits
from tests.core.dry import read
from tests.core.formats.test_workbooks import workbook
from tests.support import columns, corpus

N = {"n": "int64"}


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    with (
        zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive,
        warnings.catch_warnings(action="ignore"),
    ):
        for name, content in members:
            archive.writestr(name, content)
    return data.getvalue()


def read_zip(data, types=N, **keys):
    return read(data, types, name="a.zip", **keys)


def test_each_member_is_read_by_its_own_format_and_what_is_no_data_is_passed_over():
    data = zipped(
        ("x/", ""),
        ("x/a.csv", "n\n1\n"),
        ("licenses.json", '[{"n": 2}]'),
        ("c.csv.gz", gzip.compress(b"n\n3\n")),
        ("d.xlsx", workbook(s=[["n"], [4]])),
        *((name, "junk") for name in ("__MACOSX/x/._a.csv", ".DS_Store", "README.txt", "_SUCCESS")),
    )
    assert sorted(read_zip(data).column()) == [1, 2, 3, 4]
    assert "Passed over the members 'README.txt'" in read_zip(data).message
    assert read_zip(data, members="*.csv").column() == [3, 1]


ONE = zipped(("a.csv", "n\n" + "1\n" * 100))
ENCRYPTED = ONE.replace(b"PK\x01\x02\x14\x03\x14\x00\x00", b"PK\x01\x02\x14\x03\x14\x00\x01")


@pytest.mark.parametrize(
    ("data", "keys", "reason", "named"),
    [
        (ONE[:-30], {}, "damaged", "cut short"),
        (ONE[:38] + b"\xff\x00" + ONE[40:], {}, "damaged", "a.csv"),
        (ENCRYPTED, {}, "encrypted", "a.csv"),
        (zipped(("in.zip", ONE)), {}, "unsupported_format", "in.zip"),
        (zipped(("a.csv", "n\n1\n"), method=zipfile.ZIP_LZMA), {}, "unsupported_format", "deflate"),
        (zipped(("a.csv", "n\n1\n"), ("a.csv", "n\n2\n")), {}, "members", "a.csv"),
        (ONE, {"members": "b.csv"}, "members", "a.csv"),
        (zipped(("a.csv", "n\n1\n"), ("b.csv", "other\n2\n")), {}, "missing_column", "b.csv"),
        (zipped(("a.csv", "n\n1\n"), ("b.csv", "n\nx\ny\n")), {}, "no_valid_rows", "b.csv"),
        (zipped(*((f"{n}.csv", "") for n in range(limits.MEMBERS + 1))), {}, "too_many_members", "10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archive_is_refused_with_its_cause(data, keys, reason, named):
    result = read_zip(data, **keys)
    assert (result.refusal, named in result.message, result.rows) == (reason, True, [])


def test_members_share_the_limit_on_expansion(monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1_000)
    monkeypatch.setattr(limits, "EXPANSION", 1)
    assert read_zip(zipped(*((f"{n}.csv", "n\n" + "1\n" * 400) for n in range(2)))).refusal == "too_large"


def test_archive_is_one_file_to_the_write_modes_and_its_rows_name_their_members(anywhere):
    anywhere.add_feed(columns=columns(**N), write="replace_file")
    anywhere.load(zipped(("a.csv", "n\n1\n"), ("b.csv", "n\n2\n")), "t/x.zip")
    anywhere.load(zipped(("é.csv", "n\n3\n")), "t/x.zip")
    assert anywhere.rows("SELECT n, _source_file FROM t") == [(3, "t/x.zip/é.csv")]
    assert anywhere.load(zipped(("other.csv", "n\n3\n")), "t/y.zip").status == "duplicate"


def test_real_archives():
    cars = read_zip(corpus("zip/mtcars.csv.zip").read_bytes(), {"mpg": "numeric"})
    assert (len(cars.rows), sum(cars.column())) == (32, Decimal("642.9"))
    types = {"stop_lat": "numeric", "stop_name": "string"}
    stops = read_zip(corpus("zip/spo_gtfs.zip").read_bytes(), types, members="stops.txt")
    assert (len(stops.rows), sum(stops.column()), stops.rows[0][1]) == (
        654,
        Decimal("-15403.661055"),
        "Clínicas",
    )


@pytest.mark.parametrize("other", ["README.html", "SHA256SUMS", "README_FIRST.txt", ".backup/a.csv"])
def test_what_lies_beside_the_data_is_passed_over(other):
    assert read(zipped(("a.csv", "n\n1\n"), (other, "n\n2\n")), {"n": "int64"}, name="a.zip").column() == [1]
