"""Decides a column's decimal mark, and which currency sign its values may have.

`12.5` and `1,250.5` can be read only with a decimal point, so they prove that mark. `1.250` and `1,250` are
"two-way": they can be read with either mark, and are loaded only where something else settles which.
"""

import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, to_mask
from dropload.checking.evidence import Clues, Evidence
from dropload.checking.number_spellings import Spelled
from dropload.codes import Reason
from dropload.errors import Refusal
from dropload.feeds import Column

# The kinds of value that `Evidence` counts. The dictionaries are keyed by the mark.
ONLY = {".": "only with a decimal point", ",": "only with a decimal comma"}
TWO_WAY = {".": "like 1.250", ",": "like 1,250"}
ROUND = {".": "like 1.000", ",": "like 1,000"}  # Two-way values that are whole either way.
STANDARD = "two-way, and plain to any program"  # 1.250, but not 1.250 €.
MONEY = "like 1.250 €"
UNMARKED = "like 250"
MINUS_AFTER = "like 725-"
CURRENCY = "currency "  # Followed by the sign, if there is one.

_OTHER = {".": ",", ",": "."}
# One mark must outnumber the other by this factor for the minority to be mere bad rows. The larger factor
# applies where the mark also decides what two-way values mean.
_ODDS, _ODDS_TO_DECIDE = 2, 20
_ADVICE = 'Add decimal: "." or decimal: "," to the feed or the column.'


def number_clues(by_mark: dict[str, Spelled], native: Mask | None, had_own_sign: Mask | bool) -> Clues:
    """Mark each value by what it shows about the column's decimal mark and currency.

    `by_mark` is the column as read with each decimal mark. `native` marks the values that are real numbers in
    the file, and so are never two-way. `had_own_sign` marks those from which the column's `currency` was cut.
    """
    point, comma = by_mark["."], by_mark[","]
    shapes = point.shapes
    kinds = {ONLY["."]: point.valid & ~comma.valid, ONLY[","]: comma.valid & ~point.valid}
    either = point.valid & comma.valid
    for mark in ".,":
        two_way = either & shapes.where([mark in shape for shape in shapes.distinct])
        if native is not None:
            two_way &= ~native
        if two_way.any():
            kinds[TWO_WAY[mark]] = two_way
            kinds[ROUND[mark]] = two_way & to_mask(pc.match_substring(shapes.text, f"{mark}000"))
    if TWO_WAY["."] in kinds:
        kinds[MONEY] = kinds[TWO_WAY["."]] & (point.where(lambda s: s.currency) | had_own_sign)
        kinds[STANDARD] = kinds[TWO_WAY["."]] & point.where(lambda s: s.plain) & ~kinds[MONEY]
    # A zero is often written bare, whatever the other values carry.
    not_zero = (point.valid | comma.valid) & ~shapes.all_zeros()
    kinds[UNMARKED] = not_zero & point.where(lambda s: not s.marked)
    kinds[MINUS_AFTER] = point.where(lambda s: s.sign_after == "-") | comma.where(
        lambda s: s.sign_after == "-"
    )
    spellings = [a or b for a, b in zip(point.spellings, comma.spellings, strict=True)]
    signs = [spelling.currency if spelling else "" for spelling in spellings]
    for sign in set(signs):
        signed = shapes.where([other == sign for other in signs])
        kinds[CURRENCY + sign] = signed if sign else signed & not_zero
    return Clues(kinds)


def digit_clues(values: Numbers) -> Clues:
    """Return what `number_clues` would for a column whose values are nothing but digits."""
    return Clues(dict.fromkeys([UNMARKED, CURRENCY], values != 0))


def proved_mark(seen: Evidence, implies_point: bool) -> str | None:
    """Return the decimal mark that the column's own values prove, or None."""
    points, commas = seen.count(ONLY["."]), seen.count(ONLY[","])
    odds = _ODDS_TO_DECIDE if _has_two_way(seen) else _ODDS
    # One mistyped 12,5 mustn't turn a comma-separated column of 1.250s into thousands.
    outvoted = implies_point and seen.count(STANDARD) > _ODDS * commas
    if commas and commas >= odds * points and not outvoted:
        return ","
    if points and (points >= odds * commas or (implies_point and not _has_two_way(seen))):
        return "."
    return None


def settled_mark(column: Column, seen: Evidence, shared: str | None, implies_point: bool) -> str:
    """Return the column's decimal mark, or refuse the file if the mark is in doubt.

    `shared` is the mark that the file's other columns prove.
    """
    if mark := proved_mark(seen, implies_point):
        return mark
    if seen.count(ONLY[","]):
        one, other = seen.first(ONLY["."], TWO_WAY["."], TWO_WAY[","]), seen.first(ONLY[","])
        message = f"Column {column.name} has both {one.example!r} and {other.example!r}."
        raise Refusal(Reason.NOTATION, f"{message} {_ADVICE}", max(one.line, other.line))
    if not _has_two_way(seen):
        return "."
    suggested = shared or ("." if implies_point and not are_amounts_for_people(seen) else None)
    is_whole = column.type == "int64" and not column.round
    mark = _mark_of_whole_numbers(seen, shared, suggested) if is_whole else None
    mark = mark or _mark_from_outside(seen, shared, suggested)
    if mark is None or (is_whole and _may_be_thousands(seen, mark, shared)):
        doubt = seen.first(*TWO_WAY.values())
        message = (
            f"{doubt.example!r} could have a decimal mark or a thousands mark, and nothing settles which."
        )
        raise Refusal(Reason.NOTATION, f"Column {column.name}: {message} {_ADVICE}", doubt.line)
    return mark


def are_amounts_for_people(seen: Evidence) -> bool:
    """Say whether most values like 1.250 have a currency's sign. No file format says how to read those."""
    return 2 * seen.count(MONEY) > seen.count(TWO_WAY["."])


def _has_two_way(seen: Evidence) -> bool:
    return any(seen.count(kind) for kind in TWO_WAY.values())


def _has_fractions(seen: Evidence, mark: str) -> bool:
    """Return whether some two-way value has a fraction when `mark` is read as the decimal mark."""
    return seen.count(TWO_WAY[mark]) > seen.count(ROUND[mark])


def _mark_of_whole_numbers(seen: Evidence, shared: str | None, suggested: str | None) -> str | None:
    """Return the decimal mark that follows from a column's holding only whole numbers, or None.

    In such a column 1,250 can only be 1250, unless the rest of the file suggests a decimal comma. 1,000 is
    whole either way, so it is a thousand only beside a bare 250 and where a decimal point is suggested.
    """
    for thousands, mark in _OTHER.items():
        if _has_fractions(seen, thousands) and thousands not in (shared, suggested):
            return mark
        if seen.count(ROUND[thousands]) and seen.count(UNMARKED) and suggested == mark:
            return mark
    return None


def _mark_from_outside(seen: Evidence, shared: str | None, suggested: str | None) -> str | None:
    """Return the decimal mark that the other columns or the format give a two-way column, or None.

    Other columns' decimal comma never overrules a plain 1.250. The format vouches only for that standard
    spelling, so it can't settle 1,250.
    """
    if shared:
        return None if shared == "," and seen.count(STANDARD) else shared
    return None if seen.count(TWO_WAY[","]) else suggested


def _may_be_thousands(seen: Evidence, mark: str, shared: str | None) -> bool:
    """Return whether values like 1.000 in a whole-number column may be thousands, despite `mark`.

    A writer that puts 1.000 for one wouldn't put a bare 250 beside it, nor 1.250 among whole numbers.
    """
    unlike = seen.count(UNMARKED) or (_has_fractions(seen, mark) and not shared)
    return bool(seen.count(ROUND[mark]) and unlike)


def usual_currency(seen: Evidence, shared: str | None = None) -> str | None:
    """Return the one currency sign that the column's values may have, or None.

    That is the commonest sign, unless it ties with another or values without a sign outnumber it. Then a sign
    is allowed only if it is `shared`, the one that the file's other columns use.
    """
    counts = {kind.removeprefix(CURRENCY): seen.count(kind) for kind in seen.tallies if CURRENCY in kind}
    bare, most = counts.pop("", 0), max(counts.values(), default=0)
    leaders = [sign for sign, count in counts.items() if count == most]
    if len(leaders) == 1 and most >= bare:
        return leaders[0]
    return shared if shared in counts else None
