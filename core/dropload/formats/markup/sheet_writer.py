"""Writes a table whose cells may span rows and columns as a sheet's text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dropload import limits
from dropload.checking.records import record_too_long
from dropload.codes import Reason
from dropload.errors import Refusal
from dropload.formats.excel.cells import as_line, merged_below


def check_row_width(width: int) -> None:
    if width > limits.COLUMNS:
        raise Refusal(Reason.TOO_MANY_COLUMNS, f"A row is over the limit of {limits.COLUMNS:,} columns.")


class SheetWriter:
    def __init__(self, file: Path, check_size: Callable[[int], None]) -> None:
        """Prepare to write a file. `check_size` refuses it once it has too many characters."""
        self._check_size, self._size, self._size_of_row = check_size, 0, 0
        self._file = file.open("w", encoding="utf-8", newline="")
        self.rows = self._written = 0
        self._cells: list[Any] = []
        # By column: a merged cell's last row, and what it gives.
        self._spans: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any, across: int = 1, down: int = 1, column: int = 0) -> None:
        """Add a cell in the next free place, from `column` on, which counts from 0."""
        self._fill(column)
        while len(self._cells) in self._spans:
            self._fill(len(self._cells) + 1)
        at = len(self._cells)
        self._cells.append(value)
        self._size_of_row += len(value) if isinstance(value, str) else 0
        if self._size_of_row > limits.RECORD_BYTES:
            raise record_too_long(self.rows + 1)
        self._fill(at + across)
        for spanned in range(at, at + across) if down > 1 else ():
            self._spans[spanned] = self.rows + down - 1, merged_below(value, at == 0) if spanned == at else ""

    def _fill(self, width: int) -> None:
        check_row_width(width)
        self._cells += (self._spans.get(at, (0, ""))[1] for at in range(len(self._cells), width))

    def end_row(self) -> None:
        self._fill(max(self._spans, default=-1) + 1 if self._cells else 0)
        self._written += len(self._cells) + 1
        if self._written > limits.SHEET_CELLS:
            raise Refusal(Reason.TOO_LARGE, f"A table has over {limits.SHEET_CELLS:,} cells, the limit.")
        self._size += self._file.write(as_line(self._cells))
        self._check_size(self._size)
        self._cells, self._size_of_row, self.rows = [], 0, self.rows + 1
        self._spans = {at: span for at, span in self._spans.items() if span[0] >= self.rows}

    def end_spans(self) -> None:
        self._spans = {}

    def close(self) -> None:
        self._file.close()
