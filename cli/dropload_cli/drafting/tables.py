"""Turns the outline of a table of lines, which the reader finds, into a shape."""

import re
from dataclasses import replace

import numpy as np

from dropload.feeds import Feed
from dropload.formats.csv.header import outline_in
from dropload.formats.csv.outline import Outline, kind_of
from dropload.wording import count
from dropload_cli.drafting.positions import fixed_columns
from dropload_cli.drafting.shape import Field, Keys, Shape, no_table, numbered

_AT = "at: The places go by the blanks in this sample. Compare them with the sender's layout."
_PACKED = (
    "at: The lines are of one length and have no blanks, so their columns can't be seen. Take each column's "
    "first and last character from the sender's layout."
)


def text_shape(head: bytes, feed: Feed) -> Shape:
    """Return the shape of delimited or fixed-width text."""
    outline = outline_in(head, feed)
    if outline and outline.width == 1:
        spaced = feed.model_copy(update={"delimiter": " "})
        if shape := _fixed_shape(head):
            return replace(shape, first_lines=numbered(head))
        if _is_spaced(outline_in(head, spaced)):
            shape = table_shape(head, spaced)
            return replace(shape, keys={"delimiter": " "} | shape.keys)
    return table_shape(head, feed)


def _is_spaced(outline: Outline | None) -> bool:
    """Say whether single spaces give all records one width, and some column only numbers."""
    rows = [outline.grid.row(at) for at in outline.records[1:]] if outline and outline.width > 1 else []
    has_one_width = len(rows) > 2 and len(set(map(len, rows))) == 1
    return (
        has_one_width
        and sum(all(re.fullmatch("-?[0-9.]+", c) for c in column) for column in zip(*rows, strict=True)) > 1
    )


def _fixed_shape(head: bytes) -> Shape | None:
    spans, cells = fixed_columns(head)
    if spans:
        is_header = all(
            re.fullmatch(r"[^\W\d][\w .()/%-]*", c) and not re.search("[0-9]{2}", c) for c in cells
        )
        fields = [
            Field(cell if is_header else "", {"at": list(at)}) for cell, at in zip(cells, spans, strict=True)
        ]
        return Shape(fields, {"format": "fixed", "header": is_header}, [_AT])
    lines = [line for line in head.decode().splitlines() if line.strip()]
    if (
        len(lines) > 1
        and len(set(map(len, lines))) == 1
        and len(lines[0]) >= 12
        and re.search("[0-9]{3}", lines[0])
    ):
        return Shape([Field("record", {"at": [1, len(lines[0])]})], {"format": "fixed"}, [_PACKED])
    return None


def table_shape(head: bytes, feed: Feed, marks: str = "") -> Shape:
    if not (outline := outline_in(head, feed, marks)):
        raise no_table("it is empty")
    grid, body = outline.grid, outline.records[outline.header_rows + outline.units :]
    rows = grid.cells(np.array(body, np.int64)).to_pylist()
    if not outline.is_regular and sum(len(row) > len(outline.names) for row in rows) * 4 > len(rows):
        raise no_table("its lines have no one number of fields", numbered(head))
    filled = {at for row in rows for at, cell in enumerate(row) if cell and at < len(outline.names)}
    keys, doubts = _keys_of(outline, rows)
    headers, is_placed = outline.names, not outline.header_rows
    if outline.header_rows == 1 and len(grid.row(outline.records[0])) == max(filled, default=0) > 0:
        headers, is_placed = _with_row_names(headers, rows), True
        doubts.append(
            "The header has one name fewer than the rows have fields. Check each column's position."
        )
    fields = [
        Field(header, {"position": at + 1} if is_placed or not header else {})
        for at, header in enumerate(headers)
        if header or at in filled
    ]
    above = np.flatnonzero(~grid.blank()[: outline.records[0]])
    titles = [title.rstrip(",;\t| ") for title in grid.text(above).to_pylist()]
    if not outline.header_rows and len(above):
        keys["skip_lines"] = [skip_pattern(title) for title in grid.text(above).to_pylist()]
    return Shape(fields, keys, doubts, headers, titles, numbered(head))


def _keys_of(outline: Outline, rows: list[list[str]]) -> tuple[Keys, list[str]]:
    keys, doubts, lines = Keys(), [], outline.grid.lines[outline.records].tolist()
    if not outline.header_rows:
        keys["header"] = False
        doubts.append(f"Line {lines[0]} looks like data, so the columns go by position. Give them names.")
    if outline.header_rows == 1 and any(kind_of(name) == "number" for name in outline.names):
        doubts.append(f"Line {lines[0]} is taken for the header. If it is data, set header: false.")
    if outline.header_rows > 1:
        keys["header_rows"] = outline.header_rows
        doubts.append(
            f"header_rows: Lines {lines[0]} to {lines[outline.header_rows - 1]} are taken for the header."
        )
    if outline.units:
        keys["skip_after_header"] = outline.units
        doubts.append(
            f"skip_after_header: From line {lines[outline.header_rows]}, {count(outline.units, 'record')} "
            "with words where the rows have values would be left out."
        )
    named = max((at + 1 for at, name in enumerate(outline.names) if name), default=0)
    if sum(1 < len(row) < named for row in rows) * 10 > len(rows):
        keys["short_rows"] = True
        doubts.append("short_rows: Many rows have fewer fields than the header. Are those their last ones?")
    return keys, doubts


def _with_row_names(headers: list[str], rows: list[list[str]]) -> list[str]:
    """Move the headers one to the right if the first field tells the rows apart, as R writes it."""
    return ["", *headers[:-1]] if len({row[0] for row in rows}) == len(rows) else headers


def skip_pattern(line: str) -> str:
    """Return an expression for `skip_lines` that finds a line by its beginning."""
    text = line.lstrip(", ").rstrip(",;\t| ")
    start = re.split(r"[\r\n]", text)[0][:30]
    escaped = re.sub("[0-9]+", r"\\d+", re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", start))
    before, after = "[, ]*" if line[:1] in (",", " ") else "", r"[,;\t| ]*$" if start == text else ""
    return f"^{before}{escaped}{after}"
