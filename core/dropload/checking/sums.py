"""Exact sums, which don't depend on the order of the values or on how they are split into chunks."""

import math
from dataclasses import dataclass
from fractions import Fraction

import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class SumAsRead:
    """The sum of a column before `where` and `compute`, and how many of its values couldn't be read."""

    total: Fraction = Fraction()
    unreadable: int = 0

    def __add__(self, other: "SumAsRead") -> "SumAsRead":
        return SumAsRead(self.total + other.total, self.unreadable + other.unreadable)


def exact_sum(values: pa.Array) -> Fraction:
    """Add up integers, decimals or finite floats, passing over NULLs."""
    if pa.types.is_floating(values.type):
        return sum(map(Fraction, fewer_terms(values.drop_null().to_pylist())), Fraction())
    wide = values.cast(pa.decimal256(76, getattr(values.type, "scale", 0)))
    return Fraction(pc.sum(wide, min_count=0).as_py())


def rough_sum(values: pa.Array | pa.ChunkedArray) -> float:
    """Add up numbers quickly, and near enough to recognise a total."""
    wide = values.cast(pa.float64(), safe=False) if pa.types.is_integer(values.type) else values
    total = float(pc.sum(wide, min_count=0).as_py())
    return min(max(total, -1e300), 1e300)  # So that no later sum overflows.


def fewer_terms(terms: list[float]) -> list[float]:
    """Return a short list of floats that has exactly the same sum as `terms`."""
    if len(terms) <= 4:
        return terms
    kept: list[float] = []
    try:
        while rest := math.fsum(terms + [-term for term in kept]):
            kept.append(rest)
    except OverflowError:
        return terms
    return kept


def as_decimal_text(number: Fraction) -> str:
    """Write a sum of exact values with all of its digits, and no zero at the end of its fraction."""
    places = next(places for places in range(40) if (number * 10**places).denominator == 1)
    digits = f"{abs(int(number * 10**places)):0{places + 1}}"
    text = f"{digits[:-places]}.{digits[-places:]}" if places else digits
    return f"-{text}" if number < 0 else text
