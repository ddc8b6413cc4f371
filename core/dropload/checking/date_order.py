"""Decides whether a column's dates have the day or the month first.

`25/04/2021` can be read only one way, so it proves the order, unless it may be a slip of the pen.
`03/04/2021` is loaded only where something else settles the order.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, to_mask
from dropload.checking.evidence import Clues, Evidence
from dropload.checking.time_spellings import TimeParts, as_format
from dropload.codes import Reason
from dropload.errors import Refusal
from dropload.feeds import Column

# The kinds of value that `Evidence` counts.
DAY_FIRST = "like 25/04/2021"
MONTH_FIRST = "like 04/25/2021"
TWO_WAY = "like 03/04/2021"
OPEN = "any of those, or like 04/04/2021"
PLAIN = "like 2021-04-03 or 3 Apr 2021"
DAY_LAST = "like 2021-04-25"
MONTH_LAST = "like 2021-25-04"
MONTHS_END = "like 28/04/2021 or 04/30/2021"
ONE_WAY = "like 25/04/2021 or 04/25/2021"
SHORT = "like 21/04/25"
SHORT_YEAR = "with a year of two digits"
EARLY_CELL = "a workbook's date cell up to the 12th, whose day and month differ"
LATE_CELL = "a workbook's date cell after the 12th"
LATE_TEXT = "with the year last and the day after the 12th"
EARLY_TEXT = "with the year last and the day up to the 12th"

_ODDS = 20  # One order must outnumber the other by this factor for the minority to be mere bad rows.
_MORE_THAN_A_SLIP = 3  # Fewer values than this may all be mistyped.
_RUN = 3  # So many dates within one month are a run of days.


def date_clues(parts: TimeParts, column: Column) -> Clues:
    """Mark each value by what it shows about the order of day, month and year."""
    is_open, short_year = parts.length("first") > 0, parts.length("year") == 2
    if column.format or column.type == "time":
        return Clues({SHORT_YEAR: short_year} | _year_last_clues(parts))
    kinds = _year_last_clues(parts) | {
        OPEN: is_open,
        PLAIN: parts.shapes.where(parts.spellings) & ~is_open,
        SHORT_YEAR: short_year,
    }
    numbers = {}
    if is_open.any():
        first, second = parts.number("first"), parts.number("next")
        kinds[DAY_FIRST] = _only_a_day(first) & _may_be_a_month(second)
        kinds[MONTH_FIRST] = _only_a_day(second) & _may_be_a_month(first)
        kinds[TWO_WAY] = _may_be_a_month(first) & _may_be_a_month(second) & (first != second)
        kinds[SHORT] = short = (parts.length("first") == 2) & short_year
        year = parts.number("year", 1970)
        numbers = {"first": (first, short), "last": (year, short)}
        one_way, later = kinds[DAY_FIRST] | kinds[MONTH_FIRST], np.maximum(first, second)
        kinds[MONTHS_END] = one_way & (later >= 28)
        numbers[ONE_WAY] = year * 100 + np.minimum(first, second), one_way  # Months, like 202104.
        numbers[TWO_WAY] = year * 10_000 + first * 100 + second, kinds[TWO_WAY]  # 03/04/2021 is 20210304.
    if (year_first := parts.length("month") > 0).any():
        month, day = parts.number("month", 1), parts.number("day", 1)
        kinds[DAY_LAST] = year_first & (day > 12)
        kinds[MONTH_LAST] = swapped = year_first & _only_a_day(month) & _may_be_a_month(day)
        numbers[MONTH_LAST] = month * 100 + day, swapped
    return Clues(kinds, numbers)


def _year_last_clues(parts: TimeParts) -> dict[str, Mask]:
    spans = (s and s.spans for s in parts.spellings)
    numeric = [
        own and ("first" in own or (own.get("day", ()) and own.get("month", ()) and own["year"] > own["day"]))
        for own in spans
    ]
    if not any(numeric):
        return {}
    rows = parts.shapes.where(numeric)
    is_late = np.max([parts.number(part, 1) for part in ("first", "next", "day")], axis=0) > 12
    return {LATE_TEXT: rows & is_late, EARLY_TEXT: rows & ~is_late}


def with_date_cells(clues: Clues, text: pa.Array, native: Mask) -> Clues:
    """Add what a workbook's date cells show. `native` marks them, and `text` has them in ISO spelling."""
    month, day = (pc.utf8_slice_codeunits(text, start, start + 2) for start in (5, 8))
    is_late = to_mask(pc.greater(day, "12"))
    cells = {LATE_CELL: native & is_late, EARLY_CELL: native & ~is_late & to_mask(pc.not_equal(month, day))}
    return Clues({**clues.kinds, **cells}, clues.numbers)


def _only_a_day(numbers: Numbers) -> Mask:
    return (numbers > 12) & (numbers <= 31)


def _may_be_a_month(numbers: Numbers) -> Mask:
    return (numbers >= 1) & (numbers <= 12)


def proved_order(seen: Evidence) -> bool | None:
    """Return True if the column's own values prove day first, False if month first, and otherwise None."""
    days, months = seen.count(DAY_FIRST), seen.count(MONTH_FIRST)
    is_clear = max(days, months) >= max(_ODDS * min(days, months), 1)
    return days > months if is_clear and not _may_be_a_slip(seen) else None


def _may_be_a_slip(seen: Evidence) -> bool:
    """Say whether only a date or two show the order, and seem to be swapped days of the others' month.

    So it is with 04/13/2024 among 01/04/2024, 02/04/2024 and 03/04/2024, which may all be days of April.
    A month's end is no slip, since it often stands among dates that are a month apart.
    """
    days, months, others = seen.count(DAY_FIRST), seen.count(MONTH_FIRST), seen.numbers.get(TWO_WAY, ())
    if bool(days) == bool(months) or days + months >= _MORE_THAN_A_SLIP or len(others) < _RUN:
        return False
    # Each of the others' year and month, if the odd date is the one that is swapped.
    their_months = {date // 100 if days else date // 10_000 * 100 + date % 100 for date in others}
    return len(their_months | seen.numbers[ONE_WAY]) == 1 and not seen.count(MONTHS_END)


def settled_order(column: Column, seen: Evidence, shared: bool | None) -> bool | None:
    """Return whether the column's dates have the day first, or refuse the file if that is in doubt.

    `shared` is the order that the file's other columns prove. None is returned if no date depends on the
    order, or if the few that do are outnumbered by plain dates and can be rejected one by one.
    """
    _refuse_swapped_cells(column, seen)
    _refuse_day_before_month(column, seen)
    day_first = proved_order(seen)
    if day_first:
        _refuse_year_before_day(column, seen)
    if day_first is not None:
        return day_first
    if _may_be_a_slip(seen):
        if shared != bool(seen.count(DAY_FIRST)):  # The other columns don't bear the odd date out.
            raise _possible_slip(column, seen)
        return shared
    if seen.count(DAY_FIRST):
        one, other = seen.first(DAY_FIRST).example, seen.first(MONTH_FIRST).example
        raise Refusal(
            Reason.NOTATION,
            f"Column {column.name} has both {one!r}, day first, and {other!r}, month first. "
            f'Have the file written one way, or add format: "{as_format(one, True)}" or '
            f'format: "{as_format(other, False)}" to the column.',
        )
    if not seen.count(TWO_WAY):
        return None
    if shared is None and seen.count(PLAIN) <= seen.count(OPEN):
        doubt = seen.first(TWO_WAY)
        raise Refusal(
            Reason.NOTATION,
            f"Column {column.name}: {doubt.example!r} has day and month in an order that no other value "
            f'settles. Add format: "{as_format(doubt.example, True)}" or '
            f'format: "{as_format(doubt.example, False)}" to the column.',
            doubt.line,
        )
    return shared


def _possible_slip(column: Column, seen: Evidence) -> Refusal:
    odd, usual = seen.first(DAY_FIRST, MONTH_FIRST), seen.first(TWO_WAY).example
    as_shown, swapped = (as_format(usual, bool(seen.count(kind))) for kind in (DAY_FIRST, MONTH_FIRST))
    return Refusal(
        Reason.NOTATION,
        f"Column {column.name}: {odd.example!r} may have its day and month swapped, since the other dates, "
        f'such as {usual!r}, may all be days of its month. If so, add format: "{swapped}" to the column. '
        f'If it is right, and they are months apart, add format: "{as_shown}".',
        odd.line,
    )


def _refuse_swapped_cells(column: Column, seen: Evidence) -> None:
    """Refuse a column whose dates are date cells up to the 12th, and text after it.

    A spreadsheet program does that to a CSV file that has the other order, and swaps what it can.
    """
    is_split = seen.count(LATE_TEXT) and not seen.count(EARLY_TEXT) and not seen.count(LATE_CELL)
    if not is_split or not seen.count(EARLY_CELL) or column.compute or column.type == "time":
        return
    name, cell = column.name, seen.first(EARLY_CELL)
    swapped = f"if(day({name}) > 12, {name}, make_date(year({name}), day({name}), month({name})))"
    cure = f' To swap them back, add compute: "{swapped}" to the column.' if column.type == "date" else ""
    raise Refusal(
        Reason.NOTATION,
        f"Column {name} has date cells up to the 12th, such as {cell.example!r}, and text for later days, "
        f"such as {seen.first(LATE_TEXT).example!r}. A spreadsheet program has likely swapped the cells' "
        f"day and month, so have the file sent as CSV.{cure} If the cells are right, add compute: {name}.",
        cell.line,
    )


def _refuse_day_before_month(column: Column, seen: Evidence) -> None:
    """Refuse a column that has several dates like 2020-22-01, and none like 2020-01-22.

    Its other dates, such as 2020-03-01, would otherwise be misread as ISO dates.
    """
    if len(seen.numbers.get(MONTH_LAST, ())) >= _MORE_THAN_A_SLIP and not seen.count(DAY_LAST):
        example = seen.first(MONTH_LAST).example
        raise Refusal(
            Reason.NOTATION,
            f"Column {column.name} has dates like {example!r}, with day before month. "
            f'If that is meant, add format: "{as_format(example, True)}" to the column.',
        )


def _refuse_year_before_day(column: Column, seen: Evidence) -> None:
    """Refuse a column of dates like 24-03-25 that seem to be day first, but may be year first.

    With hyphens, it is enough that the last numbers could all be days. With other separators, the supposed
    days must also barely vary while the supposed years vary widely.
    """
    if not seen.count(SHORT):
        return
    first, last, example = seen.numbers["first"], seen.numbers["last"], seen.first(SHORT).example
    last_could_be_days = min(last) >= 1 and max(last) <= 31
    roams = max(first) - min(first) <= 2 and max(last) - min(last) > 10
    if last_could_be_days and (roams or re.search(r"\d-\d+-", example)):
        year_last = as_format(example, True)
        year_first = year_last.replace("%y", "%d").replace("%d", "%y", 1)
        raise Refusal(
            Reason.NOTATION,
            f"Column {column.name} has dates like {example!r}, whose year could be first or last. "
            f'Add format: "{year_first}" or format: "{year_last}" to the column.',
        )
