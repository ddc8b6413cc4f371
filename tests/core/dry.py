"""Reads bytes with the real steps and no warehouse."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from dropload import limits
from dropload.feeds import Feed
from dropload.steps.dry_run import dry_run, scratch_copy
from tests.support import columns


@dataclass
class Result:
    status: str
    reason: str | None
    message: str
    read: int
    skipped: int
    rows: list[tuple]
    lines: list[int]
    rejects: list[dict]
    summaries: dict[str, list[tuple]]

    @property
    def faults(self):
        return [(reject["line"], reject["reason"]) for reject in self.rejects]

    @property
    def refusal(self):
        return self.reason if self.status == "refused" else None

    def column(self, position=0):
        return [row[position] for row in self.rows]


def read(data, types, *, name="a.csv", chunk_bytes=limits.CHUNK_BYTES, folder=None, **keys):
    """read("id\\n1\\n", {"id": "int64"}). An unforeseen exception in a step is raised."""
    given = {"name": "t", "match": "**", "write": "append", "max_rejected": "100%", **keys}
    feed = Feed.model_validate({**given, "columns": columns(**types)})
    with tempfile.TemporaryDirectory() as home:
        file = Path(home, "upload")
        file.write_bytes(data.encode() if isinstance(data, str) else data)
        with scratch_copy(file, name) as scratch:
            findings = dry_run(scratch, feed, folder or Path(home), chunk_bytes)
            staged = {
                table: [row for part in parts for row in pq.ParquetFile(part).read().to_pylist()]
                for table, parts in findings.staged.items()
            }
    rows, rejects = staged.pop("t", []), staged.pop("_rejects", [])
    if findings.status == "loaded":
        assert findings.rows_read == len(rows) + len(rejects) + findings.rows_skipped
        assert (findings.rows_loaded, findings.rows_rejected) == (len(rows), len(rejects))
    return Result(
        findings.status,
        findings.reason,
        findings.message or "",
        findings.rows_read,
        findings.rows_skipped,
        [tuple(row[name] for name in types) for row in rows],
        [row["_source_line"] for row in rows],
        rejects,
        {table: sorted((tuple(row.values()) for row in found), key=repr) for table, found in staged.items()},
    )


def read_values(texts, column, delimiter=",", **keys):
    """Each text's value, or the reason for its reject. A refusal of the whole file is returned as it is."""
    lines = "".join(f'{n}{delimiter}"{text}"\n' for n, text in enumerate(texts))
    result = read(f"n{delimiter}v\n{lines}", {"n": "int64", "v": column}, **keys)
    if result.status != "loaded" and not result.rejects:
        return result
    by_line = dict(zip(result.lines, result.column(1), strict=True)) | dict(result.faults)
    return [by_line[line] for line in sorted(by_line)]
