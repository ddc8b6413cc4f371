"""Tests whether lines would pass for rows. Readers use it on what may be a title, heading or note."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dropload.checking.arrays import Mask, holding_a_match
from dropload.checking.columns import is_missing, parse, trimmed
from dropload.checking.parsed import Notation
from dropload.checking.shapes import narrowed
from dropload.feeds import Feed

ANY_NOTATION = (Notation(".", currency=None, day_first=False), Notation(",", currency=None, day_first=True))
# The usual marks for no value.
NO_VALUE = (
    r"(?i:#[a-z/0]+[!?]|[#(<]?n[./]?[ad]\.?[)>]?|\\N|null|nil|none|nan|nat|unknown|missing|tb[acd]"
    r"|not (?:available|applicable|reported)|no data|\([dxz]\)|[-–—.…:?*_]{1,4})"
)


@dataclass(frozen=True)
class Likeness:
    """What each of some lines holds in the columns that aren't strings."""

    has_value: Mask  # Some field can be read as its column's type, in some notation.
    has_fault: Mask  # Some filled field can't be.
    has_word: Mask  # Some field that can't be read is not just a usual mark for no value, such as N/A.

    @property
    def like_a_row(self) -> Mask:
        return self.has_value & ~self.has_fault

    @property
    def like_a_heading(self) -> Mask:
        return self.has_word & ~self.has_value


def likeness(text: Mapping[str, pa.Array], count: int, feed: Feed) -> Likeness:
    """Test whether the fields of `count` lines can be read as their columns' types, in any notation.

    `text` holds the lines' fields, by declared column.
    """
    has_value, has_fault, has_word = np.zeros((3, count), np.bool_)
    for column in feed.file_columns:
        if column.type == "string" or column.name not in text or not count:
            continue
        cells = narrowed(trimmed(text[column.name]))
        present, readable = ~is_missing(cells, column), np.zeros(count, np.bool_)
        # No number, date or time is without a digit, so most words needn't be parsed.
        hopeful = present if column.type == "bool" else present & holding_a_match(cells, "[0-9]")
        for notation in ANY_NOTATION:
            if (hopeful & ~readable).any():
                readable |= ~parse(cells, column, feed, notation).faulty
        has_value |= present & readable
        has_fault |= present & ~readable
        if (present & ~readable).any():
            has_word |= present & ~readable & ~holding_a_match(cells, f"^{NO_VALUE}$")
    return Likeness(has_value, has_fault, has_word)
