"""A term is a part of an expression that has been checked: its SQL for DuckDB, and its type."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

DIGITS, PLACES = 38, 9  # Those of a numeric column.
MOST_PLACES = 27  # This leaves 11 digits before the point.
_MOST_DEPTH, _MOST_SQL = 100, 200_000

NUMBERS = ("int64", "numeric", "float64")  # Each can be turned into those after it.
MOMENTS = ("date", "datetime", "timestamp")  # Likewise.
_SQL_TYPES = {
    "string": "VARCHAR",
    "int64": "BIGINT",
    "float64": "DOUBLE",
    "bool": "BOOLEAN",
    "date": "DATE",
    "time": "TIME",
    "datetime": "TIMESTAMP",
    "timestamp": "TIMESTAMPTZ",
    "interval": "INTERVAL",
}

# The inputs that are no columns. Their names have a space, so that no column can have one of them.
ARRIVAL_DATE, USUAL_ROWS = "arrival date", "usual rows"


class Misfit(Exception):
    """Something in an expression is wrong. `at` is its index in the text, where that is known."""

    def __init__(self, fault: str, at: int | None = None) -> None:
        super().__init__(fault)
        self.at = at


@dataclass(frozen=True)
class Figure:
    """One number about all of a file's good rows, such as `sum(debit)`."""

    text: str  # As the feed spells it.
    operation: str  # count, sum, min or max.
    of: "Term"


@dataclass(frozen=True)
class Term:
    sql: str
    type: str  # A column's type, or "interval", or "null" for the word NULL.
    places: int = 0  # A numeric's digits after the point.
    literal: str | Decimal | None = None  # Its value, if it is a text or a number as written.
    # What it reads, by the name that its SQL has for each.
    columns: Mapping[str, int] = field(default_factory=dict)  # With the index of the first mention.
    figures: Mapping[str, Figure] = field(default_factory=dict)
    facts: frozenset[str] = frozenset()  # ARRIVAL_DATE and USUAL_ROWS.
    may_fail: bool = False  # Working it out may raise an error, as an overflow does.
    depth: int = 0

    def __str__(self) -> str:
        return "NULL" if self.type == "null" else f"{'an' if self.type[0] == 'i' else 'a'} {self.type}"


NULL = Term("NULL", "null")


def sql_type(type: str, places: int = PLACES) -> str:
    return f"DECIMAL({DIGITS}, {places})" if type == "numeric" else _SQL_TYPES[type]


def made_of(parts: Sequence[Term], sql: str, type: str, places: int = 0, may_fail: bool = False) -> Term:
    """Make the term for some SQL that holds the SQL of these parts."""
    depth = 1 + max((part.depth for part in parts), default=0)
    if depth > _MOST_DEPTH or len(sql) > _MOST_SQL:
        raise Misfit("it is too deeply nested. Split it into several")
    columns: dict[str, int] = {}
    for part in parts:
        columns |= {name: at for name, at in part.columns.items() if name not in columns}
    return Term(
        f"CAST({sql} AS {sql_type(type, places)})" if type == "numeric" else f"({sql})",
        type,
        places if type == "numeric" else 0,
        columns=columns,
        figures={name: figure for part in parts for name, figure in part.figures.items()},
        facts=frozenset().union(*(part.facts for part in parts)),
        may_fail=may_fail or any(part.may_fail for part in parts),
        depth=depth,
    )


def text_term(text: str) -> Term:
    return Term("'" + text.replace("'", "''") + "'", "string", literal=text)


def number_term(number: Decimal, is_whole: bool = False) -> Term:
    """Make the term for a number, exactly. One that `is_whole` as written is an int64, if it fits."""
    if is_whole and -(2**63) <= number < 2**63:
        return Term(f"CAST({number} AS BIGINT)", "int64", literal=number)
    whole, _, fraction = f"{number:f}".partition(".")
    places = len(fraction.rstrip("0"))
    if places > MOST_PLACES or len(whole.lstrip("-")) + places > DIGITS:
        raise Misfit(f"a number may have {DIGITS} digits, {MOST_PLACES} of them after the point")
    return Term(f"CAST('{number:f}' AS {sql_type('numeric', places)})", "numeric", places, number)


def as_type(term: Term, type: str, places: int = 0) -> Term:
    """Turn a term into a type that is at least as wide, or a text as written into a date or time."""
    if (term.type, term.places) == (type, places):
        return term
    if isinstance(term.literal, str):
        term = text_term(_standard_moment(term.literal, type))
    may_fail = type == "numeric" and term.literal is None
    converted = made_of([term], f"CAST({term.sql} AS {sql_type(type, places)})", type, places, may_fail)
    return replace(converted, depth=term.depth)


def _standard_moment(text: str, type: str) -> str:
    kinds: dict[str, Any] = {"date": date, "time": time}
    try:
        value = kinds.get(type, datetime).fromisoformat(text)
        if type != "timestamp" and getattr(value, "tzinfo", None):
            raise ValueError(text)
    except ValueError:
        example = {"date": "2024-03-25", "time": "09:30:00"}.get(type, "2024-03-25 09:30:00")
        raise Misfit(f"{text!r} is no {type}: write it like '{example}'") from None
    return str(value.isoformat())


def alike(terms: Iterable[Term]) -> list[Term]:
    """Give terms one type, the widest of theirs, or raise Misfit if they have none in common."""
    terms = list(terms)
    typed = [term for term in terms if term.type != "null"]
    if any(term.type in (*MOMENTS, "time") for term in typed):
        typed = [term for term in typed if not isinstance(term.literal, str)]
    if not typed:
        return terms
    family = next((types for types in (NUMBERS, MOMENTS) if typed[0].type in types), (typed[0].type,))
    for other in (term for term in typed if term.type not in family):
        raise Misfit(f"{typed[0]} and {other} don't go together. {_cure(typed[0], other)}")
    type = max((term.type for term in typed), key=family.index)
    places = max(term.places for term in typed) if type == "numeric" else 0
    return [as_type(term, type, places) for term in terms]


def _cure(one: Term, other: Term) -> str:
    if any(term.type in NUMBERS and not term.columns and not term.figures for term in (one, other)):
        return "Put a text, date or time in single quotes"
    return "Use CAST on one of them"


def exactly_alike(terms: Sequence[Term]) -> list[Term]:
    """Give terms one type as `alike` does, but never turn an exact value from the file into a float."""
    is_exact = any(term.type == "numeric" and (term.columns or term.figures) for term in terms)
    if is_exact and any(term.type == "float64" for term in terms):
        raise Misfit("a float64 would make the numeric inexact. Use CAST on one of them")
    return alike(terms)


def expect(term: Term, *types: str) -> Term:
    """Return a term if it has one of these types. NULL gets the first of them."""
    if term.type == "null":
        return as_type(term, types[0])
    if term.type not in types:
        raise Misfit(f"it needs {' or '.join(types)} here, and has {term}")
    return term


def written_name(column: str) -> str:
    """Return a column's name as an expression must write it: in backticks, if it is a keyword."""
    return f"`{column}`" if column.upper() in ("NOT", "CASE", "NULL", "TRUE", "FALSE") else column
