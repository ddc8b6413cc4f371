"""Makes up a small file for a feed, and proves by the real reader that its rows load."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any
from xml.etree import ElementTree

from dropload.codes import Status
from dropload.feeds import Feed, names
from dropload.loads import Delivery
from dropload.places import scratch_store
from dropload.steps.dry_run import dry_run
from dropload_cli.exporting.values import made_up, text_that_fits

_CANDIDATES, _ROWS = 60, 2
AS_TEXT = ("csv", "fixed", "json", "jsonl", "xml")
# A sample shows the rows. It can't meet what is asked of a whole file, or of other tables.
_ROWS_ALONE = {
    **{"min_rows": 0, "max_rejected": "100%", "trailer": False, "totals": False, "summaries": ()},
    **{"decrypt": None, "signed_by": None, "transform": None, "parts": None, "encoding": "utf-8"},
}

Record = Mapping[str, str]  # By column.


@dataclass(frozen=True)
class Sample:
    name: str
    format: str  # That of the real files. The text is CSV if no text has that format.
    text: str


def sample_for(feed: Feed) -> Sample | None:
    """Return a sample whose rows all load, or None if none was found."""
    random = Random(0)
    name = _name_for(feed, random)
    format = feed.format_of(name)
    checks = tuple(check for check in feed.checks if check.rule or check.unique)
    columns = tuple(column for column in feed.columns if not column.needs_transform)
    keys = {
        "checks": checks,
        "columns": columns,
        "format": format if format in AS_TEXT else "csv",
        "sheet": None,
    }
    reader = feed.model_copy(update=_ROWS_ALONE | keys)
    candidates = [
        {c.name: made_up(c, feed, n + 1, random) for c in feed.file_columns} for n in range(_CANDIDATES)
    ]
    good: list[Record] = []
    for candidate in candidates:
        if len(good) < _ROWS and _loads_whole(name, [*good, candidate], reader):
            good.append(candidate)
    return Sample(name, format, _written(good, reader)) if good else None


def _name_for(feed: Feed, random: Random) -> str:
    """Return a name that the feed matches, with the values that it takes from names if possible."""
    glob, wanted = feed.match[0], [column.from_path for column in feed.columns if column.from_path]
    ending = (
        "" if names.extension(glob)[1:].isalnum() else f".{feed.format or 'csv'}".replace("excel", "xlsx")
    )
    fillings = ["2024-03-31", "20240331", *(text_that_fits(one, random) or "" for one in wanted)]
    stem = re.sub(r"\[!?([^]])[^]]*]", r"\1", glob.replace("**/", "").replace("?", "1"))
    options = [filling.join(re.split(r"\*+", stem)) for filling in fillings] + fillings[2:]
    matching = [name for option in options for name in (option + ending, option) if feed.matches(name)]
    options = matching or [stem]
    return next((name for name in options if all(re.search(one, name) for one in wanted)), options[0])


def _loads_whole(name: str, records: Sequence[Record], feed: Feed) -> bool:
    with scratch_store() as store, tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "sample")).write_text(_written(records, feed), encoding="utf-8")
        stored = store.deliver(file, name.removesuffix(".zip"))
        findings = dry_run(store, Delivery.of(stored), feed, Path(folder)).findings
    return findings.status == Status.LOADED and not findings.rows_rejected and not findings.warnings


def _written(records: Sequence[Record], feed: Feed) -> str:
    if feed.format in ("csv", "fixed"):
        titles = (text_that_fits(str(column.from_text), Random(0)) for column in feed.text_columns)
        table = _as_csv(records, feed) if feed.format == "csv" else _as_fixed(records, feed)
        return "".join(f"{title}\n" for title in titles) + table + "End of file\n" * feed.skip_footer
    objects = [_as_object(record, feed) for record in records]
    if feed.format == "jsonl" and not feed.records:
        return "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in objects)
    path = feed.records or ("rows.row" if feed.format == "xml" else "")
    document: Any = objects
    for step in reversed(path.split(".") if path else ()):
        is_holder = step.endswith("[]") and document is not objects
        document = {step.removesuffix("[]"): [document] if is_holder else document}
    return (
        _as_xml(document)
        if feed.format == "xml"
        else json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    )


def _fields_of(record: Record, feed: Feed) -> dict[str, str]:
    """Return a record's values by header."""
    fields = {column.header: record[column.name] for column in feed.table_columns}
    if feed.unpivot:
        fields[text_that_fits(feed.unpivot.headers, Random(0)) or ""] = record[feed.unpivot.value]
    return fields


def _as_csv(records: Sequence[Record], feed: Feed) -> str:
    headers = [column.header for column in feed.table_columns if not column.position]
    for column in sorted((c for c in feed.table_columns if c.position), key=lambda c: c.position or 0):
        headers += [""] * ((column.position or 1) - 1 - len(headers))
        headers.insert((column.position or 1) - 1, column.header)
    rows = [_fields_of(record, feed) for record in records]
    headers += [header for header in rows[0] if header not in headers]
    above = [*[headers] * feed.has_header, *[["-"] * len(headers)] * feed.skip_after_header]
    delimiter = feed.delimiter or (";" if feed.decimal == "," else ",")
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\0" if len(delimiter) > 1 else delimiter, lineterminator="\n")
    writer.writerows([*above, *([row.get(header, "") for header in headers] for row in rows)])
    return text.getvalue().replace("\0", delimiter)


def _as_fixed(records: Sequence[Record], feed: Feed) -> str:
    lines = []
    for record in [*[{c.name: c.name for c in feed.columns}] * feed.has_header, *records]:
        line = ""
        for first, last, name in sorted(
            (*column.at, column.name) for column in feed.table_columns if column.at
        ):
            line = line.ljust(first - 1) + record[name][: last - first + 1].ljust(last - first + 1)
        lines.append(f"{line}\n")
    return "".join(lines)


def _as_object(record: Record, feed: Feed) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for header, value in _fields_of(record, feed).items():
        *holders, key = header.split(".")
        inner = whole
        for holder in holders:
            inner = inner.setdefault(holder, {})
        inner[key] = value
    return whole


def _as_xml(document: Mapping[str, Any]) -> str:
    def add(parent: ElementTree.Element, members: Mapping[str, Any]) -> None:
        for name, values in members.items():
            for value in values if isinstance(values, list) else [values]:
                child = ElementTree.SubElement(parent, name)
                if isinstance(value, dict):
                    add(child, value)
                else:
                    child.text = value

    add(root := ElementTree.Element("top"), document)
    ElementTree.indent(root[0])
    return ElementTree.tostring(root[0], encoding="unicode") + "\n"
