"""Finds the quoted fields of framed CSV, in which quotes come in pairs. The work grows with the quotes."""

import numpy as np

from dropload.checking.arrays import Mask, Numbers
from dropload.formats.csv.framing import QUOTE
from dropload.formats.text.lines import CR, LF


class QuotedFields:
    """The fields in quotes. A doubled quote ends one pair of quotes and begins another in the same field."""

    def __init__(self, marks: Numbers, kinds: Numbers) -> None:
        """Take the offset of each delimiter, line end and quote, and the byte that stands there."""
        self.ends_field: Mask = kinds != QUOTE  # For each mark.
        quotes = np.flatnonzero(~self.ends_field)
        opening, closing = quotes[0::2], quotes[1::2]  # Each pair's two places among the marks.
        counts = closing - opening + 1
        enclosed = _between(opening[counts > 2], closing[counts > 2])
        self.ends_field[enclosed] = False
        self.has_breaks = bool(np.isin(kinds.take(enclosed), (LF, CR)).any())

        # A pair's field has as many fields before it as there are marks outside quotes before it.
        fields = closing + 1 - np.cumsum(counts)
        shares_a_field = fields[1:] == fields[:-1]  # For each pair and the next.
        self.with_doubled_quotes: Numbers = fields[1:][shares_a_field]
        if shares_a_field.any():
            opens, closes = np.append(True, ~shares_a_field), np.append(~shares_a_field, True)
            fields, opening, closing = fields[opens], opening[opens], closing[closes]
        # For each quoted field: its index among all fields, and the offsets of its outer quotes.
        self.fields: Numbers = fields
        self.opening: Numbers = marks.take(opening)
        self.closing: Numbers = marks.take(closing)


def _between(lows: Numbers, highs: Numbers) -> Numbers:
    """Return every whole number that lies between a low one and its high one."""
    counts = highs - lows - 1
    return np.asarray(np.repeat(highs - np.cumsum(counts), counts) + np.arange(counts.sum()))
