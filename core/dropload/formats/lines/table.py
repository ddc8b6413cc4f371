"""What the rules for lines see of a file: its columns, and each chunk's records split into cells."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, holding_a_match, to_mask
from dropload.feeds import Feed


@dataclass(frozen=True)
class Columns:
    """A file's columns. Without a header, `cells` are the feed's names and `line` is None."""

    cells: tuple[str, ...]  # The header's.
    positions: dict[str, int]  # By declared column.
    line: int | None
    _: KW_ONLY
    rows: tuple[tuple[str, ...], ...] = ()  # The header as it was sent, in trimmed cells.
    unpivoted: dict[int, str] = field(default_factory=dict)  # By position: the name that `unpivot` gives.

    @property
    def named(self) -> int:
        """The number of fields up to and including the last one that has a name."""
        return max(position for position, cell in enumerate(self.cells) if cell.strip()) + 1

    def label(self, position: int, feed: Feed) -> str:
        """Return what messages call a field: its header, unless the feed hides the file's names."""
        declared = {at: name for name, at in self.positions.items()}
        name = declared.get(position) if feed.hides_names else self.cells[position].strip()[:60]
        return name or f"field {position + 1}"


class Table(ABC):
    """A chunk's records. Each array has an entry for each. `rows` are their indexes, in ascending order."""

    lines: Numbers
    widths: Numbers

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def raw(self, rows: Numbers) -> pa.Array:
        """Return the records as they were sent."""

    @abstractmethod
    def column(self, position: int, rows: Numbers) -> pa.Array:
        """Return each record's field at this position, or the empty text where a record is too short."""

    @abstractmethod
    def cells(self, rows: Numbers) -> pa.ListArray:
        """Return each record's cells, as trimmed text."""

    def text(self, rows: Numbers) -> pa.Array:
        """Return the records as `skip_lines` sees them."""
        return self.raw(rows)

    def skipped(self, rows: Numbers, feed: Feed) -> Mask:
        """Mark the records in which the feed's `skip_lines` is found."""
        if not feed.skip_lines:
            return np.zeros(len(rows), np.bool_)
        return to_mask(pc.match_substring_regex(self.text(rows), feed.skip_pattern))

    def matching(self, pattern: str, rows: Numbers) -> Mask:
        """Mark the records whose text, as sent, holds a match of this RE2 expression."""
        return to_mask(pc.match_substring_regex(self.raw(rows), pattern))

    # A format may do the rest more quickly.

    def trimmed_row(self, index: int) -> list[str]:
        return list(self.cells(np.array([index]))[0].as_py())

    def raw_row(self, index: int) -> str:
        return str(self.raw(np.array([index]))[0].as_py())

    def blank(self) -> Mask:
        return self.matching(r"^[\s\pZ]*$", np.arange(len(self)))

    def starting_with(self, text: str) -> Mask:
        return to_mask(pc.starts_with(self.raw(np.arange(len(self))), text))

    def holding(self, words: Sequence[str]) -> Numbers:
        """Return the indexes of the records that hold one of these words, in any letter case."""
        return np.flatnonzero(self.matching(f"(?i){'|'.join(words)}", np.arange(len(self))))

    def starts_with_digit(self, position: int, rows: Numbers) -> Mask:
        return to_mask(pc.match_substring_regex(self.column(position, rows), r"^\s*[0-9]"))


class Flat:
    """Some records' cells in one array, so that a test runs on all of them at once."""

    def __init__(self, table: Table, rows: Numbers) -> None:
        listed = table.cells(rows)
        self.text: pa.Array = listed.flatten()
        self.filled = to_mask(pc.not_equal(self.text, ""))
        self._owners, self._records = listed.value_parent_indices().to_numpy(), len(rows)

    def matching(self, pattern: str) -> Mask:
        return holding_a_match(self.text, pattern)

    def count(self, cells: Mask) -> Numbers:
        """Count the marked cells in each record."""
        return np.bincount(self._owners[cells], minlength=self._records)


def skip_lines_for(records: pa.Array, feed: Feed) -> pa.Array:
    """Return, for each record, the line of YAML that skips it and its like in later files."""
    if feed.sensitive_columns:
        return pa.repeat("skip_lines", len(records))
    # A record is likely the same in the next file up to its last letter, and the sign after that.
    start = pc.replace_substring_regex(pc.utf8_slice_codeunits(records, 0, 60), r"(?s)^(.*\pL\PN?).*", r"\1")
    escaped = pc.replace_substring_regex(start, r"[\\.+*?()|\[\]{}^$]", r"\\\0")
    escaped = pc.replace_substring_regex(escaped, "[0-9]+", r"\\d+")
    for plain, written in ("'", "''"), ("\t", r"\t"), ("\n", r"\n"), ("\r", r"\r"), ("\f", r"\f"):
        escaped = pc.replace_substring(escaped, plain, written)
    end = pc.if_else(pc.equal(start, records), "$'", "'")
    return pc.binary_join_element_wise("skip_lines: '^", escaped, end, "")
