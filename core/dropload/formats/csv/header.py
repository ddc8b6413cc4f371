"""Finds a CSV file's delimiter and header."""

import json
import re
from dataclasses import dataclass

import numpy as np

from dropload import limits
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.csv.framing import Dialect, count_lines
from dropload.formats.csv.grid import Grid
from dropload.formats.headers import Mapping, Matcher, check_width, listing

DELIMITERS = (",", ";", "\t", "|")

_SEP_LINE = re.compile(rb'"?sep=([^\w\s"\x80-\xff]|\t)"?[,;\t|]*(?:\r\n?|\n)', re.IGNORECASE)


@dataclass(frozen=True)
class CsvLayout:
    dialect: Dialect
    positions: dict[str, int]  # By declared column.
    width: int  # A record has this many fields, and any more are empty.
    header: str | None
    start: int  # The data's offset in the head.
    first_line: int
    notes: list[str]


def candidate_dialects(head: bytes, delimiter: str | None, escape: str | None) -> tuple[list[Dialect], int]:
    """The dialects to try, and the length of a `sep=` line."""
    told = _SEP_LINE.match(head)
    delimiters = [delimiter] if delimiter else [told[1].decode()] if told else DELIMITERS
    return [Dialect(delimiter, escape) for delimiter in delimiters], told.end() if told else 0


def find_layout(head: bytes, feed: Feed) -> CsvLayout | None:
    """None if there is nothing but blank rows."""
    dialects, skipped = candidate_dialects(head, feed.delimiter, feed.escape)
    if feed.decimal == ",":  # In a file of one column, nothing else tells that a comma is no delimiter.
        dialects.sort(key=lambda dialect: dialect.delimiter == ",")
    matcher, first_line = Matcher(feed), 2 if skipped else 1
    best: tuple[tuple[int, ...], Grid, int, Dialect, Mapping] | None = None
    fitting: dict[Dialect, int] = {}
    for dialect in dialects:
        grid = Grid(head[skipped:], dialect, first_line)
        rows = np.flatnonzero(~grid.blank())[: limits.HEAD_ROWS]
        if not len(rows):
            return None
        if not feed.header:
            fitting[dialect] = int(grid.fits(len(feed.file_columns))[rows].sum())
            continue
        for row in rows[~grid.malformed[rows]].tolist():
            mapping = matcher.match(grid.row(row))
            score = (not mapping.missing, len(mapping.positions), -int(grid.lines[row]))
            if mapping.positions and (best is None or score > best[0]):
                best = score, grid, row, dialect, mapping
            if len(mapping.positions) == len(feed.file_columns):
                break
        if best and best[0] == (True, len(feed.file_columns), -int(grid.lines[rows[0]])):
            break  # Nothing can beat it.
    if not feed.header:
        positions = {column.name: position for position, column in enumerate(feed.file_columns)}
        return CsvLayout(_by_width(fitting, feed), positions, len(positions), None, skipped, first_line, [])
    if best is None:
        raise _no_header(head, feed)
    _, grid, row, dialect, mapping = best
    line, headers = int(grid.lines[row]), grid.row(row)
    check_width(len(headers), line)
    mapping.require(line)
    width = max(position for position, header in enumerate(headers) if header.strip()) + 1
    start = skipped + int(grid.next_offsets[row])
    notes = mapping.notes()
    if not grid.blank()[:row].all():
        notes.append(f"Passed over the lines above the header, which is on line {line}.")
    header = grid.raw(np.array([row]))[0].as_py()
    return CsvLayout(dialect, mapping.positions, width, header, start, count_lines(head[:start]) + 1, notes)


def _by_width(fitting: dict[Dialect, int], feed: Feed) -> Dialect:
    """Without a header, the dialect that gives the most rows the feed's number of fields."""
    if len(feed.file_columns) == 1:
        return next(iter(fitting))
    best, *others = sorted(fitting, key=lambda dialect: -fitting[dialect])
    for other in others:
        if 2 * fitting[other] > fitting[best] and other.delimiter != feed.decimal:
            lines = " or ".join(f"delimiter: {json.dumps(dialect.delimiter)}" for dialect in (best, other))
            raise Refusal("notation", f"Two delimiters fit the rows. Add {lines} to the feed.")
    return best


def _no_header(head: bytes, feed: Feed) -> Refusal:
    names = listing([column.name for column in feed.file_columns])
    advice = "Check the feed's columns and delimiter, or set header: false."
    if b"\0" in head[:100]:
        advice = "The text holds NULs, as UTF-16 does: set the feed's encoding."
    message = f"None of the first {limits.HEAD_ROWS} rows is a header with the columns {names}. {advice}"
    return Refusal("missing_column", message)
