"""CSV that is safe to open in a spreadsheet, and to print."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from dropload_cli.terminal import plain, safe, to_json

# Where a formula could begin: at the start, and wherever another locale's spreadsheet would split.
_FORMULA = re.compile(
    r"^(?=\s*[=+\-@＝＋－＠]|[\t\r])|(?<=[;\t\r\n])(?=[ \"]*(?:[=@]|[+-](?![0-9.,]+(?:;|$))))"
)


def write_csv(stream: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        if value.isprintable() and ";" not in value and not _FORMULA.match(value):
            return value
        return _FORMULA.sub("'", safe(value, keep="\t\r\n").replace("\r\n", "\n").replace("\r", "\\r"))
    return to_json(value) if isinstance(value, bool | list | dict) else plain(value)
