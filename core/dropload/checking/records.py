"""The records that every format's reader hands to the checks, and helpers that build rejects."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload.checking.arrays import Mask, Numbers, arrow_schema
from dropload.codes import Reason
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.limits import MIB, RECORD_BYTES
from dropload.tables import REJECTS, lineage_of, staged_fields

QUOTED_CHARACTERS = 80
REJECT_SCHEMA = arrow_schema(
    [field for field in staged_fields(REJECTS) if field.name not in lineage_of(REJECTS)]
)
_NO_REJECTS = REJECT_SCHEMA.empty_table()


@dataclass
class Records:
    lines: Numbers
    columns: dict[str, pa.Array]  # By declared column. In text, a missing value is the empty text.
    raw: Callable[[Numbers], pa.Array]  # Returns the records at some indexes, as they were sent.
    rejects: list[pa.Table] = field(default_factory=list)  # Records too malformed to be split into columns.
    typed: bool = False  # If set, the columns may be of any Arrow type, and hold NULLs.
    # By declared column: the texts that are numbers or dates in the file, as in JSON or a workbook.
    native: dict[str, Mask] = field(default_factory=dict)
    extra: pa.Array | None = None  # Each record's undeclared columns as JSON, if the feed keeps them.

    @property
    def count(self) -> int:
        """How many records there are, with those that are rejected."""
        return len(self.lines) + sum(map(len, self.rejects))

    def raw_at(self, lines: Numbers) -> pa.Array:
        """Return the records that begin on these lines, as they were sent."""
        return self.raw(np.searchsorted(self.lines, lines))

    def only(self, kept: Mask) -> "Records":
        return self.take(np.flatnonzero(kept))

    def take(self, rows: Numbers) -> "Records":
        return replace(
            self,
            lines=self.lines[rows],
            columns={name: values.take(rows) for name, values in self.columns.items()},
            raw=lambda chosen: self.raw(rows[chosen]),
            native={name: mask[rows] for name, mask in self.native.items()},
            extra=None if self.extra is None else self.extra.take(rows),
        )


def rejects_table(
    lines: Numbers, column: str | None, reason: str, message: str | pa.Array, raw: pa.Array
) -> pa.Table:
    parts = (lines, column, reason, message, raw)
    repeated = [
        pa.repeat(pa.scalar(part, pa.string()), len(lines)) if isinstance(part, str | None) else part
        for part in parts
    ]
    return pa.table(repeated, schema=REJECT_SCHEMA)


def by_line(rejects: Iterable[pa.Table], feed: Feed) -> pa.Table:
    """Put rejects together in order of line, without their records if the feed has sensitive columns."""
    table = pa.concat_tables([_NO_REJECTS, *rejects])
    table = table.sort_by("line") if len(table) > 1 else table
    if feed.sensitive_columns:
        return table.drop_columns("raw").append_column("raw", pa.repeat("", len(table)))
    return table


def complaints(values: pa.Array, feed: Feed, complaint: str) -> str | pa.Array:
    """Return a reject message for each value, quoting the value unless the feed has sensitive columns."""
    if feed.sensitive_columns:  # Quote no column, since a value often fails for being in the wrong one.
        return f"The value {complaint}."
    quoted = pc.utf8_slice_codeunits(values, 0, QUOTED_CHARACTERS)
    return pc.binary_join_element_wise("'", quoted, f"' {complaint}.", "")


def record_too_long(line: int) -> Refusal:
    return Refusal(
        Reason.RECORD_TOO_LONG, f"The record is over the limit of {RECORD_BYTES // MIB} MiB.", line
    )


def indexes_in_line(lines: Numbers) -> Numbers:
    """Return each row's number within its line, from 0. Only under `unpivot` does a line give several."""
    return np.asarray(np.arange(len(lines)) - np.searchsorted(lines, lines))
