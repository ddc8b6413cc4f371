"""Chooses each column's type and notation, by trying the real checks on all of the samples."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import to_mask
from dropload.checking.columns import check_column
from dropload.checking.date_order import OPEN
from dropload.checking.evidence import Evidence
from dropload.checking.likeness import ANY_NOTATION, NO_VALUE
from dropload.checking.notation import declared, settle_notations
from dropload.checking.number_marks import CURRENCY, ONLY, TWO_WAY, are_amounts_for_people, usual_currency
from dropload.checking.parsed import Notation, Parsed
from dropload.checking.records import Records
from dropload.checking.time_spellings import as_format, spell_time
from dropload.checking.typed import plain, shown
from dropload.feeds import Column, ColumnType, Feed
from dropload.feeds.base import NUMBERS
from dropload.wording import count
from dropload_cli.drafting.meanings import meaning_of

_CANDIDATES: tuple[ColumnType, ...] = ("numeric", "float64", "bool", "date", "datetime", "timestamp", "time")
_WITHOUT_DIGITS: tuple[ColumnType, ...] = ("bool",)
ERROR_CELLS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
_WIDER: dict[str, ColumnType] = {"numeric": "float64", "date": "datetime"}
_JUNK = ("not_a_number", "not_a_time")  # The reasons of values that are none of their type.
_MOST_JUNK = 0.03  # Where more values than this share don't fit a type, they are what the column holds.
_MOST_TYPOS = 3
_ISO = {"date": ("%F",), "datetime": ("%F", "%F %T", "%FT%T"), "timestamp": ("%F %T%z", "%FT%T%z")}
_PAIRS = ({"true"}, {"false"}, {"true", "false"}, {"yes", "no"}, {"y", "n"}, {"t", "f"}, {"on", "off"})
_CODE = r"^(0[0-9]+$|0[0-9]+[- ]|\+[0-9 ]{7,}$|[0-9]{20,}$|[0-9]+E[0-9]+$)"
_CUT_CODE = r"^[0-9][.,][0-9]{1,5}E\+(1[1-9]|2[0-9])$"
_SHAPES_KEPT = 100


@dataclass
class Guess:
    name: str
    type: ColumnType = "string"
    null_values: set[str] = field(default_factory=set)
    formats: tuple[str, ...] = ()
    decimal: str | None = None
    percent: str | None = None
    currency: str | None = None
    may_be_a_code: bool = False
    is_empty: bool = False
    note: str | None = None  # What a person still has to decide about the column.
    # What the samples showed.
    examples: dict[str, str] = field(default_factory=dict)  # One value by shape (its digits made 0).
    evidence: Evidence = field(default_factory=Evidence)
    values: int = 0
    misfits: int = 0
    is_unique_id: bool = False  # It is named like an id, and the first chunk has no value twice.

    def column(self, type: ColumnType | None = None) -> Column:
        given: dict[str, Any] = {"name": self.name, "type": type or self.type, "format": self.formats}
        given |= {"percent": self.percent} if given["type"] in NUMBERS else {}
        return Column(**given, null_values=tuple(sorted(self.null_values)))

    def keep_as_text(self, note: str | None) -> None:
        self.type, self.formats, self.note = "string", (), note
        self.decimal = self.percent = self.currency = None


def guess_types(
    feed: Feed, chunks: Callable[[], Iterator[Records]], implies_point: bool, year: int
) -> list[Guess]:
    """Guess the type and notation of each column of `feed`, which must declare every column as a string.

    `chunks` is called twice: once to choose the types, and once to confirm that every value fits.
    """
    guesses = [Guess(column.name) for column in feed.columns]
    for records in chunks():
        for guess in (guess for guess in guesses if guess.name in records.columns):
            _look(guess, records, feed)
    notations = _settled(guesses, feed, implies_point, year)
    for records in chunks():
        for guess in (guess for guess in guesses if guess.type != "string" and guess.name in records.columns):
            _confirm(guess, records, feed, notations[guess.name])
    for guess in guesses:
        _allow_for_next_month(guess)
    return guesses


def _text(records: Records, guess: Guess) -> pa.Array:
    return pc.utf8_trim_whitespace(shown(records.columns[guess.name]))


def _check(records: Records, column: Column, feed: Feed, notation: Notation) -> tuple[Parsed, Evidence]:
    sent = plain(records.columns[column.name])
    return check_column(sent, column, feed, notation, records.lines, records.native.get(column.name))


def _look(guess: Guess, records: Records, feed: Feed) -> None:
    """Add one chunk's null words, examples and evidence to the guess. The first values choose its type."""
    text = _text(records, guess)
    short = pc.unique(text.filter(pc.less(pc.binary_length(text), 15)))
    guess.null_values |= set(short.filter(pc.match_substring_regex(short, f"^{NO_VALUE}$")).to_pylist())
    present = text.filter(pc.invert(pc.is_in(text, pa.array(["", *guess.null_values]))))
    if not len(present):
        return
    guess.values += len(present)
    if not guess.examples:
        is_id = meaning_of(guess.name) == "identifier" and re.search(
            "(^|_)(id|no|nr|number|key|ref|reference)$", guess.name
        )
        guess.is_unique_id = bool(is_id) and len(pc.unique(present)) == len(text) > 1
        guess.percent = "fraction" if pc.mean(pc.ends_with(present, "%")).as_py() > 0.5 else None
        guess.type = _best_type(guess, records, feed, present)
    shapes = pc.replace_substring_regex(present, "[0-9]", "0") if guess.type != "string" else present[:1]
    for shape in pc.unique(shapes)[: max(_SHAPES_KEPT - len(guess.examples), 0)]:
        guess.examples.setdefault(shape.as_py(), present[pc.index(shapes, shape).as_py()].as_py())
    guess.evidence += _check(records, guess.column(), feed, Notation())[1]


def _best_type(guess: Guess, records: Records, feed: Feed, present: pa.Array) -> ColumnType:
    """Return the type that fits the most values in some notation, or "string" if none fits over half."""
    best: ColumnType = "string"
    fewest, has_digits = len(present) / 2, pc.mean(pc.match_substring_regex(present, "[0-9]")).as_py() > 0.5
    for type in _CANDIDATES if has_digits else _WITHOUT_DIGITS:
        faulty = [_check(records, guess.column(type), feed, notation)[0].faulty for notation in ANY_NOTATION]
        if (bad := int(np.logical_and.reduce(faulty).sum())) < fewest:
            best, fewest = type, bad
        if not bad:
            break
    return best


def _settled(guesses: list[Guess], feed: Feed, implies_point: bool, year: int) -> dict[str, Notation]:
    """Return each column's notation, and update the guesses with their marks, formats and doubts."""
    typed = feed.model_copy(update={"columns": tuple(guess.column() for guess in guesses)})
    evidence = {guess.name: guess.evidence for guess in guesses}
    notations, doubts = settle_notations(declared(typed, year), evidence, typed, implies_point)
    for guess in guesses:
        seen, doubt = guess.evidence, doubts.get(guess.name)
        may_guess = implies_point and not seen.count(ONLY[","]) and not are_amounts_for_people(seen)
        if doubt and guess.type == "numeric" and may_guess:
            guess.note = 'A guess: decimal: "." reads 1,250 as 1250. If that means 1.25, write "," instead.'
            notations[guess.name] = Notation(".", currency=usual_currency(seen) or "")
        elif doubt:
            guess.keep_as_text(f"Could be {guess.type}. {doubt.message} Then set type: {guess.type}.")
        signs = [
            kind.removeprefix(CURRENCY)
            for kind in seen.tallies
            if kind.startswith(CURRENCY) and kind != CURRENCY
        ]
        if guess.type in NUMBERS and len(signs) == 1 and not notations[guess.name].currency:
            guess.currency = signs[0]
            notations[guess.name] = replace(notations[guess.name], currency=signs[0])
        if guess.type in NUMBERS and any(map(seen.count, [*ONLY.values(), *TWO_WAY.values()])):
            guess.decimal = notations[guess.name].decimal
            if not guess.note and implies_point and not any(map(seen.count, ONLY.values())):
                guess.note = "A guess: values like 1.250 can be read two ways. Check the decimal mark."
        elif guess.type != "string" and seen.count(OPEN):
            _write_down_dates(guess, notations[guess.name].day_first)
    return notations


def _write_down_dates(guess: Guess, day_first: bool | None) -> None:
    """Give the guess the date formats that the samples show, or else a note that asks for a format.

    The feed needs a format, since the next file's dates may all be like 03/04/2021, and so not show whether
    the day or the month comes first.
    """
    shapes = {shape: one for shape, one in guess.examples.items() if spell_time(shape, False, None, None)}
    if day_first is None or any(re.search(r"[^\W\d]{3}", shape) for shape in shapes):
        guess.note = (
            'Add its format, such as "%d/%m/%Y", or a file that proves no order of day and month is refused.'
        )
    else:
        is_iso = re.compile("[0-9]{4}").match
        own = [as_format(example, day_first and not is_iso(example)) for example in shapes.values()]
        # A sender may come to write the year otherwise, or change to ISO dates. Neither is ambiguous.
        years = (
            format.translate({ord("y"): "Y", ord("Y"): "y"})
            for format in own
            if "-" not in format and format[:2] != "%Y"
        )
        guess.formats = tuple(dict.fromkeys([*own, *years, *_ISO[guess.type]]))


def _confirm(guess: Guess, records: Records, feed: Feed, notation: Notation) -> None:
    """Make the guess a string if this chunk has codes such as 007, or values that are no mere junk."""
    text = _text(records, guess)
    if guess.type in NUMBERS and len(codes := text.filter(pc.match_substring_regex(text, _CODE))):
        guess.keep_as_text(f"Text, since {codes[0].as_py()!r} is a code that a number would change.")
        return
    if guess.type == "float64" and len(codes := text.filter(pc.match_substring_regex(text, _CUT_CODE))):
        guess.note = f"{codes[0].as_py()!r} may be a long code whose last digits a spreadsheet has dropped."
    parsed = _check(records, guess.column(), feed, notation)[0]
    if not (fault := next((fault for fault in parsed.faults if fault.rows.any()), None)):
        return
    if fault.reason == "too_precise" and guess.type in _WIDER and not guess.formats:
        guess.type = _WIDER[guess.type]
        _confirm(guess, records, feed, notation)
        return
    row, meaning = int(fault.rows.argmax()), meaning_of(guess.name)
    misfit = f"{text[row].as_py()[:40]!r} on line {records.lines[row]} {fault.complaint}"
    guess.misfits += int(parsed.faulty.sum())
    # Beside numbers, 12a or 1990-91 is a value of its own. Only amounts and dates have a few such by mistake.
    misfits = pc.unique(text.filter(parsed.faulty))
    with_digits = int(to_mask(pc.match_substring_regex(misfits, "[0-9]")).sum())
    most_typos = _MOST_TYPOS if meaning == "amount" or guess.type not in NUMBERS else 0
    is_junk = fault.reason in _JUNK and meaning != "identifier" and with_digits <= most_typos
    if is_junk and guess.misfits <= max(_MOST_JUNK * guess.values, 1):
        guess.note = f"{count(guess.misfits, 'row')} would be rejected: {misfit}. Or make it a string."
    else:
        guess.keep_as_text(f"Could be {guess.type}, but {misfit}.")


def _allow_for_next_month(guess: Guess) -> None:
    """Adjust a guess by the column's name and the shapes of its values, so that later files fit too.

    A type that fits the samples may be too narrow for the next file.
    """
    meaning = meaning_of(guess.name)
    shapes = [shape for shape in guess.examples if "0" in shape or guess.type not in NUMBERS]
    is_whole = all(re.fullmatch("-?0{1,18}", shape) for shape in shapes)
    if not shapes:
        guess.is_empty = True
    elif guess.type == "bool" and {shape.lower() for shape in shapes} not in _PAIRS:
        guess.keep_as_text(None)
    elif guess.type != "numeric":
        return
    elif meaning == "identifier" and all(re.fullmatch("-?0+", shape) for shape in shapes):
        guess.keep_as_text(None)
    elif meaning == "count" and is_whole:
        guess.type = "int64"
    elif not meaning and is_whole and len(shapes) == 1 and len(next(iter(shapes))) >= 11:
        guess.keep_as_text(
            "Text, since long values of one length are usually codes. If not, make it numeric."
        )
    elif not meaning and is_whole:
        guess.may_be_a_code = True
    elif meaning != "amount" and any(re.search("[.,]0{7}", shape) for shape in shapes):
        guess.type = "float64"  # Numeric holds nine decimal places.
