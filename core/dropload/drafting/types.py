"""Chooses each column's type by trying the real checks on the whole file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.arrays import Numbers
from dropload.checking.columns import check_column
from dropload.checking.notation import STANDARD, Notation, settle
from dropload.checking.records import Records
from dropload.errors import Refusal
from dropload.feeds import Column, ColumnType, Feed
from dropload.feeds.base import NUMBERS
from dropload.formats.reader import Reader

_CANDIDATES: tuple[ColumnType, ...] = ("numeric", "float64", "bool", "date", "datetime", "timestamp", "time")
_NULL_WORDS = pa.array(["N/A", "n/a", "NA", "#N/A", "NULL", "null", "None", "NaN", "-", "\\N"])
_CODE = r"^(0[0-9]+$|0[0-9]+[- ]|\+[0-9 ]{7,}$|[0-9]{20,}$|[0-9]+E[0-9]+$)"


@dataclass
class Guess:
    name: str
    type: ColumnType = "string"
    null_values: set[str] = field(default_factory=set)
    whole: bool = True
    assumes_point: bool = False
    note: str | None = None  # What could not be settled.

    def column(self, type: ColumnType | None = None) -> Column:
        return Column(name=self.name, type=type or self.type, null_values=tuple(sorted(self.null_values)))

    def keep_as_text(self, note: str) -> None:
        self.type, self.note = "string", note


def guess_types(feed: Feed, reader: Reader, chunks: Iterator[Records]) -> list[Guess]:
    """The feed declares every column as a string."""
    guesses = [Guess(column.name) for column in feed.columns]
    notations: dict[str, Notation] | None = None
    for records in chunks:
        text = {name: pc.utf8_trim_whitespace(values) for name, values in records.text.items()}
        for guess in guesses:
            guess.null_values |= set(
                pc.unique(text[guess.name].filter(pc.is_in(text[guess.name], _NULL_WORDS))).to_pylist()
            )
        if notations is None:
            for guess in guesses:
                _first_guess(guess, text[guess.name], feed, reader)
            notations = _settled({g.name: g.column() for g in guesses}, text, feed, reader)
        for guess in guesses:
            if guess.type != "string" and len(records.lines):
                _confirm(guess, text[guess.name], records.lines, feed, notations, reader)
    for guess in guesses:
        if guess.type == "numeric" and guess.whole:
            guess.type = "int64"
    return guesses


def _settled(
    columns: Mapping[str, Column], text: Mapping[str, pa.Array], feed: Feed, reader: Reader
) -> dict[str, Notation]:
    sample = {name: text[name] for name in columns if name not in reader.typed}
    return settle(feed.model_copy(update={"columns": tuple(columns.values())}), sample, reader.implies_point)


def _first_guess(guess: Guess, text: pa.Array, feed: Feed, reader: Reader) -> None:
    """The type that fits the most values, if it fits over half of them."""
    text = text.filter(pc.invert(pc.is_in(text, pa.array(["", *guess.null_values]))))
    if not len(text):
        guess.note = "No value to tell its type by."
        return
    fewest = len(text) / 2
    for type in _CANDIDATES:
        column, notations = guess.column(type), None
        try:
            notations = _settled({guess.name: column}, {guess.name: text}, feed, reader)
            _, faults = check_column(
                text, column, feed, notations.get(guess.name, STANDARD), np.zeros(len(text))
            )
        except Refusal as refusal:
            if notations is None:
                guess.keep_as_text(f"Could be {type}. {refusal.message}")
                return
            # Another column may yet settle the notation. For now, either one will do.
            either = Notation(decimal=".", day_first=True)
            _, faults = check_column(text, column, feed, either, np.zeros(len(text)))
        if (bad := np.logical_or.reduce([fault.rows for fault in faults]).sum() if faults else 0) < fewest:
            guess.type, fewest = type, bad
        if not bad:
            return


def _confirm(
    guess: Guess, text: pa.Array, lines: Numbers, feed: Feed, notations: dict[str, Notation], reader: Reader
) -> None:
    notation = notations.get(guess.name, STANDARD)
    if guess.type in NUMBERS and len(codes := text.filter(pc.match_substring_regex(text, _CODE))):
        guess.keep_as_text(f"Text, since {codes[0].as_py()!r} is a code that a number would change.")
        return
    try:
        values, faults = check_column(text, guess.column(), feed, notation, lines)
    except Refusal as refusal:
        if guess.type == "numeric" and reader.implies_point and notation.decimal is None:
            guess.assumes_point = True
            notations[guess.name] = Notation(".", currency=notation.currency)
            _confirm(guess, text, lines, feed, notations, reader)
        else:
            guess.keep_as_text(f"Could be {guess.type}. {refusal.message}")
        return
    for fault in faults:
        if fault.rows.any():
            row = int(fault.rows.argmax())
            value = text[row].as_py()[:40]
            guess.keep_as_text(
                f"Could be {guess.type}, but {value!r} on line {lines[row]} {fault.complaint}."
            )
            return
    if guess.type == "numeric" and guess.whole:
        fractional = pc.match_substring_regex(text, f"[eE{notation.decimal or '.'}]")
        guess.whole = not pc.any(fractional).as_py() and (pc.max(pc.abs(values)).as_py() or 0) < 2**63
