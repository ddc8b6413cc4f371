"""Cuts text into pieces that end where records end, and knows each one's first line."""

from collections.abc import Iterator
from dataclasses import dataclass

from dropload import limits
from dropload.checking.records import record_too_long
from dropload.formats.csv.framing import Dialect, continues, count_lines, frame, whole_lines
from dropload.formats.stream import Text


@dataclass(frozen=True)
class Piece:
    data: bytes
    first_line: int
    offset: int | None = None  # In the stored object, if the same bytes are there.


def cut(text: Text, size: int, dialect: Dialect | None, line: int = 1) -> Iterator[Piece]:
    """Without a dialect, each line is a record."""
    # A quote that stays open past the record limit is taken for a stray one, so that nothing need
    # be held in memory. Should it close properly after all, its record was too long.
    open_since = 0
    wanted = size
    while data := text.peek(wanted):
        final = len(data) < wanted
        end = len(data) if final else whole_lines(data)
        over_limit = len(data) > limits.RECORD_BYTES + 2
        if dialect and end and b'"' in data:
            lines = data[:end]
            state = continues(lines, dialect) if open_since else "broken"
            if state == "whole":
                raise record_too_long(open_since)
            if state == "broken":
                end = end if final else frame(lines, dialect, final=False).end
                if end:
                    open_since = 0
                elif over_limit:
                    end, open_since = len(lines), line
        if not end:
            if over_limit:
                raise record_too_long(line)
            wanted = min(2 * wanted, limits.RECORD_BYTES + 3)
            continue
        offset = text.offset if text.is_stored else None
        piece = Piece(text.read(end), line, offset)
        yield piece
        line, wanted = line + count_lines(piece.data), size
