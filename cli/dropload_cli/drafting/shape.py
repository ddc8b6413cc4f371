"""What a sample shows about where its table lies, before any value has a type."""

from dataclasses import dataclass, field
from typing import Any

from dropload.errors import PermanentError
from dropload.formats.columns.headers import fold

Keys = dict[str, Any]  # Some keys of a feed or of a column, with their values.
_LINES_SHOWN = 12


@dataclass(frozen=True)
class Field:
    header: str  # Or a path. It is empty if the field has none.
    place: Keys = field(default_factory=dict)  # The column's keys that find it, if its header doesn't.
    may_be_absent: bool = False


@dataclass(frozen=True)
class Shape:
    fields: list[Field]
    keys: Keys = field(default_factory=dict)  # The feed's keys that find the table.
    doubts: list[str] = field(default_factory=list)
    headers: list[str] | None = None  # In a table of lines: each field's header, by its position.
    titles: list[str] = field(default_factory=list)
    first_lines: str = ""  # With their numbers.

    @property
    def folded_headers(self) -> set[str]:
        """The fields' headers, as the reader compares them."""
        return {fold(one.header) for one in self.fields}


def no_table(why: str, first_lines: str = "") -> PermanentError:
    shown = f" It begins:\n{first_lines}" if first_lines else ""
    return PermanentError(f"Found no single table to draft a feed from: {why}.{shown}")


def numbered(head: bytes) -> str:
    """Return a text's first lines with their numbers, without a workbook's marks."""
    lines = (
        line.decode(errors="replace").translate(dict.fromkeys(range(0x1C, 0x20)))
        for line in head.splitlines()
    )
    return "\n".join(
        f"{number:>4}  {line[:110]}" for number, line in zip(range(1, _LINES_SHOWN + 1), lines, strict=False)
    )
