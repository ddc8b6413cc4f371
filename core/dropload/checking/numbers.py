"""Turns text into int64, numeric and float64, and says why a text is no such number."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2

from dropload.checking.arrays import ARROW_TYPES, Mask, offsets_of, to_mask
from dropload.checking.currencies import CURRENCY_SIGN
from dropload.checking.digits import MOST_DIGITS, Digits
from dropload.checking.number_marks import digit_clues, number_clues
from dropload.checking.number_spellings import Spelled
from dropload.checking.parsed import MAY_BE_NULL, MAY_ROUND, Fault, Notation, Parsed
from dropload.checking.shapes import Shapes
from dropload.feeds import Column

_OTHER_MARK = 'If the other mark is the decimal one, set decimal: "." or decimal: ","'
_DIGITS_LOST = (
    "has lost digits to its exponent, as when a spreadsheet shortens a long number. Have it sent in "
    "full, or make the column float64"
)


def parse_numbers(text: pa.Array, column: Column, notation: Notation, native: Mask | None = None) -> Parsed:
    """Parse text as the column's number type, with a fault for each value that can't be loaded.

    `native` marks the values that are real numbers in the file, as JSON's are. Those have a decimal point,
    whatever the notation says.
    """
    if column.type == "int64" and _are_short_digits(text):
        values = text.cast(pa.int64())
        return Parsed(values, clues=digit_clues(values.to_numpy()))
    sent, text = text, without_own_currency(text, column)
    had_own_sign = text is not sent and to_mask(pc.not_equal(text, sent))
    shapes = Shapes(text)
    by_mark = {mark: Spelled(shapes, mark, notation.thousands) for mark in ".,"}
    spelled = by_mark[notation.decimal]
    if native is not None and notation.decimal == ",":
        with_commas = pc.if_else(native, pc.replace_substring(text, ".", ","), text)
        spelled = Spelled(Shapes(with_commas), ",", notation.thousands)
    digits = Digits(spelled, column.negative, column.percent == "fraction")
    parsed = _floats(digits) if column.type == "float64" else _exact(digits, column)
    either_mark = by_mark["."].valid | by_mark[","].valid
    faults = _spelling_faults(spelled, either_mark, notation) + _sign_faults(spelled, column, notation)
    return Parsed(parsed.values, faults + parsed.faults, number_clues(by_mark, native, had_own_sign))


def without_own_currency(text: pa.Array, column: Column) -> pa.Array:
    """Drop the column's `currency` from before or after each number, if it is none of the usual signs."""
    if not column.currency or column.currency == "any" or CURRENCY_SIGN.fullmatch(column.currency):
        return text
    sign = re2.escape(column.currency)
    return pc.replace_substring_regex(text, rf"^([-+(\s]*){sign}|([0-9]\s*){sign}([-+)]?)$", r"\1\2\3")


def _are_short_digits(text: pa.Array) -> bool:
    return bool(pc.all(pc.ascii_is_decimal(text)).as_py()) and np.diff(offsets_of(text)).max() < MOST_DIGITS


def _spelling_faults(spelled: Spelled, either_mark: Mask, notation: Notation) -> list[Fault]:
    shapes, invalid = spelled.shapes, ~spelled.valid
    unlike = f"doesn't fit this file's numbers, whose decimal mark is '{notation.decimal}'. {_OTHER_MARK}"
    wordy = shapes.where(["0" not in shape for shape in shapes.distinct])
    faults = [
        Fault(invalid & either_mark, "notation", unlike),
        Fault(invalid & wordy, "not_a_number", f"is not a number. {MAY_BE_NULL}"),
    ]
    if any(signed := [re.fullmatch(r"[^\W\d]{1,3}\.? ?0[0.,]*", shape) for shape in shapes.distinct]):
        complaint = "is not a number. If it begins with a currency's sign, give that as the column's currency"
        faults.append(Fault(invalid & shapes.where(signed), "not_a_number", complaint))
    if notation.thousands is not None:
        grouped = invalid & Spelled(shapes, notation.decimal, None).valid
        faults.append(Fault(grouped, "not_a_number", "has a mark that the feed's thousands doesn't allow"))
    return [*faults, Fault(invalid, "not_a_number", "is not a number")]


def _sign_faults(spelled: Spelled, column: Column, notation: Notation) -> list[Fault]:
    signs = {s.currency for s in spelled.spellings if s} - {"", notation.currency}
    faults = [
        _foreign(sign, spelled, column, notation.currency or "")
        for sign in sorted(signs)
        if notation.currency is not None
    ]
    if not notation.has_signs_after:
        open_ended = spelled.where(lambda s: s.sign_after == "+" and s.places < 2)
        complaint = "may mean that number or more. Make the column a string, and compute a number from it"
        faults.append(Fault(open_ended, "not_a_number", complaint))
    if not column.percent:
        complaint = "is a percentage. Add percent: fraction to the column if 5% is 0.05, or percent: number"
        faults.append(Fault(spelled.where(lambda s: s.percent), "not_a_number", complaint))
    if not column.negative:
        complaint = (
            "is a debit or credit. Add negative: DR or negative: CR to the column to say which is below zero"
        )
        faults.append(Fault(spelled.where(lambda s: s.side), "not_a_number", complaint))
    return faults


def _foreign(sign: str, spelled: Spelled, column: Column, usual: str) -> Fault:
    cure = "If another column says which currency a row has, set currency: any on this one"
    if column.currency or usual:
        complaint = f"has another sign than this column's, {column.currency or usual}. {cure}"
    else:
        complaint = f'has a sign that most values lack. If all are in it, add currency: "{sign}". {cure}'
    return Fault(spelled.where(lambda s: s.currency == sign), "notation", complaint)


def _exact(digits: Digits, column: Column) -> Parsed:
    places = 9 if column.type == "numeric" else 0
    scaled = digits.scaled(places)
    words, too_large = scaled.as_numeric() if places else scaled.as_int64()
    values = pa.Array.from_buffers(ARROW_TYPES[column.type], len(words), [None, pa.py_buffer(words)])
    faults = [
        Fault(too_large, "out_of_range", f"is out of range for {column.type}"),
        Fault(digits.padded_by_exponent(), "digits_lost", _DIGITS_LOST),
    ]
    if not column.round:
        complaint = "has more than 9 decimal places" if places else "is not a whole number"
        two_way = digits.spelled.where(lambda s: s.places == 3 and s.grouped_at < 0)
        faults += [
            Fault(scaled.rounded & two_way, "too_precise", f"{complaint}. {MAY_ROUND}. {_OTHER_MARK}"),
            Fault(scaled.rounded, "too_precise", f"{complaint}. {MAY_ROUND}"),
        ]
    return Parsed(values, faults)


def _floats(digits: Digits) -> Parsed:
    values, vanished = digits.floats()
    beyond = Fault(np.isinf(values) | vanished, "out_of_range", "is out of range for float64")
    return Parsed(pa.array(values), [beyond])
