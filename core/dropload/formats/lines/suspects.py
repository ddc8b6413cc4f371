"""Picks out the "suspects": rows with a word for a total, and a figure. Only sums can tell what they are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dropload.checking.sum_evidence import TOTAL, looks_like_a_date_or_code
from dropload.formats.lines.sieve import Sieve
from dropload.formats.lines.table import Flat

_WORDS = ("total", "sum", "gesamt", "totaal", "result", "ergebnis", "合計", "合计", "小計", "小计", "итого")
_LIKE_A_LABEL = (
    rf"(?i)^[^\pL\pN]*{TOTAL}(?:[^\pL\pN]|$)|(?:^|[^\pL\pN]){TOTAL}[^\pL\pN]*$|\S (?:result|ergebnis)$"
)
# A label's word for a total. Such words as `amount` and `(2 rows)` add nothing to it.
_WORD = re.compile(
    rf"(?i)(?<![^\W_])(?:{TOTAL}(?: (?:général|general|amount|count|rows|records|all|result)\b)?"
    r"(?:\s*\((?:[^()]*[0-9][^()]*|\W|(?-i:[A-Z]{3}))\))?|(?<=\S )(?:result|ergebnis)$)(?![^\W_])"
)
_PLAINLY_A_LABEL = re.compile(rf"(?i)\W*{TOTAL}(?: for .*|: .*|\s*\([^()]*\))\W*")
# What may stand beside a label and is no text of the row's: an amount, a currency, or a mark for no value.
_SIGN, _UNIT = r"[A-Z]{3}|[A-Z][a-z]?\.? (?=\d)", r"[eE][-+]?\d+|[A-Z]{2,3}|kr|zł|Kč|rows?|records?|items?"
_NO_TEXT = re.compile(rf"(?:{_SIGN})?[\W\d_]*(?:{_UNIT})?|n/?a|N/?A|NULL")


@dataclass(frozen=True)
class Suspect:
    line: int
    cells: list[str]
    label_at: int
    other_words: list[str]  # The rest of its label, and its other cells of text.
    is_only_a_label: bool  # It has nothing but a label, such as `Total` or `Total for June`, and figures.

    @property
    def has_bare_label(self) -> bool:
        """Whether its label is just a word for a total, with at most dates and codes beside it."""
        beside = self.cells[: self.label_at] + self.cells[self.label_at + 1 :]
        return all(word in beside and looks_like_a_date_or_code(word) for word in self.other_words)

    @property
    def says_all(self) -> bool:
        """Whether its label is pandas' `All`, which is too common a value to leave a row out for."""
        return self.cells[self.label_at] == "All"

    @property
    def figure_positions(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if at != self.label_at and re.search("[0-9]", cell)]


def suspects_in(sieve: Sieve, last_line: int) -> Iterator[tuple[int, Suspect]]:
    """Yield each suspect among a chunk's remaining records, with its index. A last row `All` is one."""
    table = sieve.table
    rows = table.holding(_WORDS)
    if len(last := sieve.on([last_line])) and table.trimmed_row(last[0])[0] == "All":
        rows = np.union1d(rows, last)
    if not len(rows := rows[sieve.remaining[rows]]):
        return
    flat = Flat(table, rows)
    rows = rows[(flat.count(flat.matching(_LIKE_A_LABEL)) > 0) | (table.lines[rows] == last_line)]
    for row, cells in zip(rows.tolist(), table.cells(rows).to_pylist(), strict=True):
        if (suspect := _as_suspect(int(table.lines[row]), cells)) and suspect.figure_positions:
            yield row, suspect


def _as_suspect(line: int, cells: list[str]) -> Suspect | None:
    labels = (at for at, cell in enumerate(cells) if _WORD.search(cell[:200]) or (at, cell) == (0, "All"))
    if (label_at := next(labels, None)) is None:
        return None
    label, beside = cells[label_at][:200], [*cells[:label_at], *cells[label_at + 1 :]]
    rest = [word for word in re.split(_WORD, label, maxsplit=1) if re.search(r"[^\W_]", word)]
    texts = [cell for cell in beside if not _NO_TEXT.fullmatch(cell[:200])]
    is_plain = not rest or bool(_PLAINLY_A_LABEL.fullmatch(label))
    is_only_a_label = is_plain and not texts and not any(cells[:label_at])
    return Suspect(line, cells, label_at, [*map(bare, rest), *texts], is_only_a_label)


def bare(text: str) -> str:
    return re.sub(r"^\W+|\W+$", "", text[:200])
