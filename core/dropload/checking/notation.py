"""Settles how a file writes its numbers and dates: by the feed, or by what the file's values prove."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from dropload.checking.date_order import proved_order, settled_order
from dropload.checking.evidence import Evidence
from dropload.checking.number_marks import MINUS_AFTER, proved_mark, settled_mark, usual_currency
from dropload.checking.parsed import Notation
from dropload.errors import Refusal
from dropload.feeds import Column, Feed
from dropload.feeds.base import NUMBERS, TIMES

T = TypeVar("T")

_YEARS_AHEAD = 10


def declared_mark(column: Column, feed: Feed) -> str | None:
    return column.decimal or feed.decimal or {",": ".", ".": ","}.get(feed.thousands or "")


def declared(feed: Feed, this_year: int) -> dict[str, Notation]:
    """Return each column's notation as the feed declares it, before any value has been seen."""
    return {
        column.name: Notation(
            decimal=declared_mark(column, feed) or ".",
            thousands=None if feed.thousands == column.decimal else feed.thousands,
            currency=None if column.currency == "any" else column.currency or "",
            latest_year=min(max(this_year + _YEARS_AHEAD, 1999), 2068),
        )
        for column in feed.columns
    }


def settle_notations(
    notations: Mapping[str, Notation], evidence: Mapping[str, Evidence], feed: Feed, implies_point: bool
) -> tuple[dict[str, Notation], dict[str, Refusal]]:
    """Return each column's notation, and a refusal for each column that the evidence leaves in doubt.

    A column's own values count first. Where they leave a doubt, the other columns' values count if those
    columns agree. `implies_point` says that the format suggests a decimal point, as a comma between fields
    does.
    """
    seen = [(column, evidence[column.name]) for column in feed.columns if column.name in evidence]
    undeclared = [own for column, own in seen if column.type in NUMBERS and not declared_mark(column, feed)]
    shared_mark = _agreed(proved_mark(own, implies_point) for own in undeclared)
    shared_currency = _agreed(usual_currency(own) for _, own in seen)
    shared_order = _agreed(proved_order(own) for _, own in seen)

    settled, doubts = dict(notations), {}
    for column, own in seen:
        notation = settled[column.name]
        try:
            if column.type in NUMBERS:
                mark = declared_mark(column, feed) or settled_mark(column, own, shared_mark, implies_point)
                notation = replace(notation, decimal=mark, has_signs_after=bool(own.count(MINUS_AFTER)))
                if not column.currency:
                    notation = replace(notation, currency=usual_currency(own, shared_currency) or "")
            elif column.type in TIMES:
                notation = replace(notation, day_first=settled_order(column, own, shared_order))
        except Refusal as doubt:
            doubts[column.name] = _without_digits(doubt, column.name) if feed.sensitive_columns else doubt
        settled[column.name] = notation
    return settled, doubts


def _without_digits(doubt: Refusal, name: str) -> Refusal:
    """Replace the digits in a refusal's message with #, except in the column's name.

    The quoted examples keep their shape, which is all that the message's advice depends on.
    """
    return Refusal(
        doubt.reason,
        re.sub("[0-9]", "#", doubt.message).replace(re.sub("[0-9]", "#", name), name),
        doubt.line,
    )


def _agreed(opinions: Iterable[T | None]) -> T | None:
    given = {opinion for opinion in opinions if opinion is not None}
    return given.pop() if len(given) == 1 else None
