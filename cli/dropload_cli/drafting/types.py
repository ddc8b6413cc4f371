"""Chooses each column's type by trying the real checks on the whole file."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.columns import check_column
from dropload.checking.evidence import Evidence
from dropload.checking.likeness import ANY_NOTATION
from dropload.checking.notation import declared, settle
from dropload.checking.number_marks import ONLY, usual_currency
from dropload.checking.parsed import Notation, Parsed
from dropload.checking.records import Records
from dropload.checking.typed import plain, shown
from dropload.feeds import Column, ColumnType, Feed
from dropload.feeds.base import NUMBERS

_CANDIDATES: tuple[ColumnType, ...] = ("numeric", "float64", "bool", "date", "datetime", "timestamp", "time")
_NULL_WORDS = pa.array(["N/A", "n/a", "NA", "#N/A", "NULL", "null", "None", "NaN", "-", "\\N"])
_NO_VALUE = "No value to tell its type by."
_CODE = r"^(0[0-9]+$|0[0-9]+[- ]|\+[0-9 ]{7,}$|[0-9]{20,}$|[0-9]+E[0-9]+$)"
_CUT_CODE = r"^[0-9][.,][0-9]{1,5}E\+(1[1-9]|2[0-9])$"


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


def guess_types(feed: Feed, chunks: Iterator[Records], implies_point: bool, this_year: int) -> list[Guess]:
    """The feed declares every column as a string."""
    guesses = [Guess(column.name) for column in feed.columns]
    notations: dict[str, Notation] = {}
    for records in (records for records in chunks if len(records.lines)):
        for guess in guesses:
            text = _text(records, guess)
            guess.null_values |= set(pc.unique(text.filter(pc.is_in(text, _NULL_WORDS))).to_pylist())
        if not notations:
            for guess in guesses:
                _first_guess(guess, records, feed)
            notations = _settled(guesses, records, feed, implies_point, this_year)
        for guess in guesses:
            if guess.type != "string":
                _confirm(guess, records, feed, notations[guess.name])
    for guess in guesses:
        if guess.type == "numeric" and guess.whole:
            guess.type = "int64"
        if not notations:
            guess.note = _NO_VALUE
    return guesses


def _text(records: Records, guess: Guess) -> pa.Array:
    return pc.utf8_trim_whitespace(shown(records.columns[guess.name]))


def _check(records: Records, column: Column, feed: Feed, notation: Notation) -> tuple[Parsed, Evidence]:
    sent = plain(records.columns[column.name])
    return check_column(sent, column, feed, notation, records.lines, records.native.get(column.name))


def _first_guess(guess: Guess, records: Records, feed: Feed) -> None:
    """The type that fits the most values in some notation, if it fits over half of them."""
    text = _text(records, guess)
    present = len(text.filter(pc.invert(pc.is_in(text, pa.array(["", *guess.null_values])))))
    if not present:
        guess.note = _NO_VALUE
        return
    fewest = present / 2
    for type in _CANDIDATES:
        faulty = [_check(records, guess.column(type), feed, notation)[0].faulty for notation in ANY_NOTATION]
        if (bad := int(np.logical_and.reduce(faulty).sum())) < fewest:
            guess.type, fewest = type, bad
        if not bad:
            return


def _settled(
    guesses: list[Guess], records: Records, feed: Feed, implies_point: bool, this_year: int
) -> dict[str, Notation]:
    typed = feed.model_copy(update={"columns": tuple(guess.column() for guess in guesses)})
    evidence = {column.name: _check(records, column, feed, Notation())[1] for column in typed.columns}
    notations, doubts = settle(declared(typed, this_year), evidence, typed, implies_point)
    for guess in (guess for guess in guesses if guess.name in doubts):
        if guess.type == "numeric" and implies_point and not evidence[guess.name].count(ONLY[","]):
            guess.assumes_point = True
            notations[guess.name] = Notation(".", currency=usual_currency(evidence[guess.name]) or "")
        else:
            guess.keep_as_text(f"Could be {guess.type}. {doubts[guess.name].message}")
    return notations


def _confirm(guess: Guess, records: Records, feed: Feed, notation: Notation) -> None:
    text = _text(records, guess)
    if guess.type in NUMBERS and len(codes := text.filter(pc.match_substring_regex(text, _CODE))):
        guess.keep_as_text(f"Text, since {codes[0].as_py()!r} is a code that a number would change.")
        return
    if guess.type == "float64" and len(codes := text.filter(pc.match_substring_regex(text, _CUT_CODE))):
        guess.note = f"{codes[0].as_py()!r} may be a long code whose last digits a spreadsheet has dropped."
    parsed, _ = _check(records, guess.column(), feed, notation)
    for fault in parsed.faults:
        if fault.rows.any():
            row = int(fault.rows.argmax())
            value, line = text[row].as_py()[:40], records.lines[row]
            guess.keep_as_text(f"Could be {guess.type}, but {value!r} on line {line} {fault.complaint}.")
            return
    if guess.type == "numeric" and guess.whole:
        fractional = pc.match_substring_regex(text, f"[eE{notation.decimal}]")
        guess.whole = not pc.any(fractional).as_py() and (pc.max(pc.abs(parsed.values)).as_py() or 0) < 2**63
