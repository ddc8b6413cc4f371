"""Fuzzes whole files: JSON Lines against Python's json, and damaged CSV, JSON Lines and Parquet."""

import bz2
import gzip
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from tests.core.dry import read

EVERY_TYPE = {
    "string": "Zoë",
    "int64": 1200,
    "float64": 0.5,
    "numeric": Decimal("1250.50"),
    "bool": True,
    "date": date(2024, 3, 25),
    "time": time(14, 30),
    "datetime": datetime(2024, 3, 31, 2, 30),
    "timestamp": datetime(2024, 10, 27, 1, tzinfo=UTC),
}
_SPLICES = [
    *(bytes([byte]) for byte in b'"\n\r,;\t\0\\-.:e9 {}[]\xff'),
    *(text.encode() for text in ("\ufeff", "Total", "99999", "25/04/21", "04/25/2021", "1,250", "\\ud800")),
]
_SUMMARY = {"table": "s", "group_by": "date", "columns": [{"name": "m", "type": "numeric", "sum": "numeric"}]}


def parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def _samples():
    row = ",".join(f'"{value}"' for value in EVERY_TYPE.values())
    german = "Zoë;1.200;0,5;1.250,50 €;yes;25.03.2024;2:30 PM;31.03.24 02:30;27 Oct 2024 01:00"
    table = pa.Table.from_pylist([EVERY_TYPE] * 4)
    nested = table.set_column(0, "string", pa.array([[EVERY_TYPE]] * 4))
    return [
        ("a.csv", "\n".join([",".join(EVERY_TYPE), *[row] * 4]).encode()),
        ("a.csv", "\r\n".join(["Title", ";".join(EVERY_TYPE), *[german] * 4, "Total;4.800"]).encode()),
        ("a.jsonl", "\n".join([json.dumps(EVERY_TYPE, default=str)] * 4).encode()),
        *(("a.parquet", parquet(t, compression="none", store_schema=False)) for t in (table, nested)),
        ("a.parquet", parquet(table.set_column(0, "string", table["string"].dictionary_encode()))),
    ]


_SAMPLES = _samples()


def _damage(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        at = random.randrange(len(data) + 1)
        if random.random() < 0.5:
            data[at : at + 1] = random.randbytes(1) if random.random() < 0.5 else b"%d" % random.randint(0, 9)
        else:
            data[at : at + random.choice([0, 1, 1, 5])] = random.choice([b"", *_SPLICES])
    return bytes(data)


def damaged_files(random):
    name, data = random.choice(_SAMPLES)
    if random.random() < 0.15:
        data = random.choice([gzip.compress, bz2.compress, lambda d: pa.compress(d, "zstd", True)])(data)
    data = _damage(random, data)
    keys = {"timezone": "Europe/Berlin", "summaries": [_SUMMARY]}
    options = {"header": False, "escape": "\\", "skip_footer": 2, "encoding": "cp1252", "decimal": ","}
    keys |= {key: value for key, value in options.items() if random.random() < 0.1}
    result = read(data, {type: type for type in EVERY_TYPE}, name=name, **keys)
    assert result.status in ("loaded", "refused", "empty", "held"), (data, keys)
    return 1


def _json_value(random, depth=0):
    text = "".join(random.choices('a é"\\\n\u2028😀{[', k=random.randint(0, 4)))
    if depth < 3 and random.random() < 0.3:
        return random.choice([[_json_value(random, depth + 1)], {text: _json_value(random, depth + 1)}])
    return random.choice([text, text, None, True, random.randint(-(10**25), 10**25), random.random()])


def json_lines_against_json(random):
    lines = ['{"v": "first"}']
    for _ in range(50):
        line = json.dumps({"v": _json_value(random)}, ensure_ascii=random.random() < 0.5)
        at = random.randint(5, len(line))
        lines.append(line[:at] + line[at + 1 :] if random.random() < 0.2 else line)
    types, size = {"v": {"type": "string", "trim": False}}, random.randint(200, 2_000)
    result = read(random.choice(["\n", "\r\n"]).join(lines), types, name="a.jsonl", chunk_bytes=size)
    found = dict(zip(result.lines, result.column(), strict=True))
    assert result.read == len(lines), lines
    for number, line in enumerate(lines, 1):
        try:
            value = json.loads(line)["v"]
            json.dumps(value, ensure_ascii=False).encode()
        except ValueError:
            assert number not in found, line
            continue
        if value is None or isinstance(value, str):
            assert found[number] == (value or None), line
        else:
            assert json.loads(found[number]) == value, line
    return len(lines)
