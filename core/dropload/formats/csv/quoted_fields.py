"""Finds the quoted fields of framed CSV, in which quotes come in pairs. The work grows with the quotes."""

import numpy as np

from dropload.checking.arrays import Mask, Numbers
from dropload.formats.csv.framing import QUOTE
from dropload.formats.text.lines import CR, LF


class QuotedFields:
    """The fields in quotes. A doubled quote ends one pair of quotes and begins another in the same field."""

    def __init__(self, marks: Numbers, kinds: Numbers) -> None:
        """Take the offset of each delimiter, line end and quote, and the byte that stands there."""
        self.is_outside: Mask = kinds != QUOTE  # For each mark: whether it ends a field.
        quotes = np.flatnonzero(~self.is_outside)
        first, last = quotes[0::2], quotes[1::2]  # Each pair's two marks.
        counts = last - first + 1
        enclosed = _between(first[counts > 2], last[counts > 2])
        self.is_outside[enclosed] = False
        self.has_breaks = bool(np.isin(kinds.take(enclosed), (LF, CR)).any())

        # A pair's field has as many fields before it as there are marks outside quotes before it.
        fields = last + 1 - np.cumsum(counts)
        goes_on = fields[1:] == fields[:-1]
        self.with_doubled_quotes: Numbers = fields[1:][goes_on]
        if goes_on.any():
            opens, closes = np.append(True, ~goes_on), np.append(~goes_on, True)
            fields, first, last = fields[opens], first[opens], last[closes]
        # For each quoted field: its index among all fields, and the offsets of its outer quotes.
        self.fields: Numbers = fields
        self.opening: Numbers = marks.take(first)
        self.closing: Numbers = marks.take(last)


def _between(lows: Numbers, highs: Numbers) -> Numbers:
    """Return every whole number that lies between a low one and its high one."""
    counts = highs - lows - 1
    return np.asarray(np.repeat(highs - np.cumsum(counts), counts) + np.arange(counts.sum()))
