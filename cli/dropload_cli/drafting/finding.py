"""Finds the table in a sample of any format."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dropload import limits
from dropload.errors import PermanentError
from dropload.feeds import Feed
from dropload.formats.avro.reader import DECODER
from dropload.formats.columns.headers import check_width, fold
from dropload.formats.excel.books import head_of, real_format, written_sheets
from dropload.formats.excel.cells import MARKS
from dropload.formats.excel.reader import as_written
from dropload.formats.opening.confined import decoded
from dropload.formats.opening.members import members_of
from dropload.formats.opening.stream import Content, Text
from dropload.formats.parquet.sizes import damaged
from dropload.formats.readers import SHEETS
from dropload.loads import StoredObject
from dropload.seams import Store
from dropload.wording import listing
from dropload_cli.drafting.documents import json_shape
from dropload_cli.drafting.samples import escaped
from dropload_cli.drafting.shape import Field, Shape, no_table
from dropload_cli.drafting.tables import table_shape, text_shape
from dropload_cli.drafting.xml_documents import xml_shape

_MEMBERS_SEEN = 20


def shape_of(stored: StoredObject, store: Store, feed: Feed) -> Shape:
    """Return the shape of an object's first table. `feed` says no more than how its text is encoded."""
    with store.open(stored) as stream:
        members = islice(members_of(stored, stream, feed), _MEMBERS_SEEN)
        shapes = {member.entry: _of_file(member.name, content, feed) for member, content in members}
    if not shapes:
        raise no_table("it is empty")
    entry, first = next(iter(shapes.items()))
    if all(have_one_table(first, other) for other in shapes.values()):
        return first
    doubt = (
        f"members: The archive has several tables: {listing(list(map(str, shapes)))}. Write a feed for each."
    )
    return replace(first, keys=first.keys | {"members": escaped(str(entry))}, doubts=[*first.doubts, doubt])


def have_one_table(one: Shape, other: Shape) -> bool:
    ours, theirs = (sorted((fold(f.header), str(f.place)) for f in shape.fields) for shape in (one, other))
    return ours == theirs and one.keys == other.keys


def _of_file(name: str, content: Content, feed: Feed) -> Shape:
    format = real_format(name, content, feed)
    if format in SHEETS:
        with written_sheets(content, format, feed) as sheets:
            shape = _of_sheets(sheets.files, format, feed)
    elif format in ("parquet", "avro"):
        shape = Shape([Field(header) for header in _schema(content, format).names])
    elif format in ("json", "jsonl"):
        shape = json_shape(Text(content, feed.encoding), feed, is_lines=format == "jsonl")
    elif format == "xml":
        shape = xml_shape(content, feed)
    else:
        shape = text_shape(Text(content, feed.encoding).head()[0], feed)
    check_width(len(shape.fields))
    if not shape.fields:
        raise no_table("it has no columns")
    return shape


def _schema(content: Content, format: str) -> pa.Schema:
    if format == "avro":
        with decoded(DECODER, content) as folder:
            return pa.ipc.open_stream(str(folder / "rows")).schema
    try:
        return pq.read_schema(pa.BufferReader(b"".join(content.blocks())))
    except pa.ArrowException as error:
        raise damaged(str(error)) from error


def _of_sheets(sheets: dict[str, Path], format: str, feed: Feed) -> Shape:
    """Return the shape of the largest sheet that holds a table, for that and all sheets like it."""
    shapes, faults = {}, []
    for name in sorted(sheets, key=lambda name: -_filled_cells(sheets[name])):
        try:
            shapes[name] = table_shape(head_of(sheets[name]), as_written(feed), MARKS)
        except PermanentError as error:
            faults.append(error)
    if not shapes:
        raise faults[0] if faults else no_table("it is empty")
    largest, shape = next(iter(shapes.items()))
    if len(sheets) == 1:
        return shape
    if format == "html":
        return replace(
            shape, doubts=[*shape.doubts, f"The page has {len(sheets)} tables. This is the largest."]
        )
    alike = [name for name in sheets if name in shapes and _has_most_of(shapes[name], shape)]
    doubts = list(shape.doubts)
    if others := [name for name in sheets if name not in alike]:
        doubts.append(f"sheet: Left out {listing(others)}, with other columns. Write a feed for each.")
    if len(alike) == 1:
        return replace(shape, keys={"sheet": largest} | shape.keys, doubts=doubts)
    later = "Add any later sheet to that list." if others else "Leave out any that only repeats the others."
    doubts.append(f"sheet: It takes {listing(alike)}. {later}")
    everywhere = set.intersection(*(shapes[name].folded_headers for name in alike))
    fields = [replace(field, may_be_absent=fold(field.header) not in everywhere) for field in shape.fields]
    # The optional extension lets a file of resent rejects give its sheet's name.
    fields.append(Field("sheet", {"from_path": "([^/]+?)(?:[.]csv)?$"}))
    return replace(shape, fields=fields, keys={"sheet": alike if others else "*"} | shape.keys, doubts=doubts)


def _has_most_of(shape: Shape, largest: Shape) -> bool:
    """Say whether a sheet has the largest one's table, if perhaps without a few named columns."""
    ours, theirs = shape.folded_headers, largest.folded_headers
    is_named = shape.keys == largest.keys and not any(field.place for field in shape.fields + largest.fields)
    return have_one_table(shape, largest) or (
        is_named and ours <= theirs and len(ours) * 3 >= len(theirs) * 2
    )


def _filled_cells(sheet: Path) -> int:
    """Estimate how many of a sheet's cells hold something. Its size would favour long notes."""
    with sheet.open("rb") as text:
        head = text.read(limits.HEAD_BYTES)
    return len(re.findall(rb"[^,\n\\][,\n]", head)) * sheet.stat().st_size // len(head)
