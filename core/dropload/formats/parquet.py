"""Reads Parquet. Values become text in their standard spelling, and meet the same checks as any other."""

import json
import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dropload import limits
from dropload.arrays import Numbers
from dropload.checking.records import Records, record_too_long
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.cutting import Piece
from dropload.formats.headers import Matcher, check_width
from dropload.formats.reader import Reader
from dropload.formats.stream import Content

UNREADABLE = (pa.ArrowException, ValueError, OverflowError)  # What as_text may raise.
_TEXTUAL = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


class ParquetReader(Reader):
    positions: dict[str, int]

    def cut(self, content: Content, feed: Feed, size: int) -> Iterator[Piece]:
        # Parquet is read from its end, and the content is a stream.
        with tempfile.TemporaryFile() as copy:
            copy.writelines(content.blocks())
            try:
                yield from self._pieces(copy, content, feed, size) if content.position else ()
            except (pa.ArrowException, OSError, UnicodeError) as error:
                if getattr(error, "errno", None):
                    raise
                raise _damaged(str(error)) from error

    def _pieces(self, copy: IO[bytes], content: Content, feed: Feed, size: int) -> Iterator[Piece]:
        file = pq.ParquetFile(copy, page_checksum_verification=True, buffer_size=limits.MIB)
        schema, groups = file.schema_arrow, range(file.num_row_groups)
        check_width(len(schema))
        content.check_size(sum(file.metadata.row_group(group).total_byte_size for group in groups))
        mapping = Matcher(feed).match(schema.names)
        mapping.require()
        self.positions, self.notes = mapping.positions, mapping.notes()
        types = {name: schema.types[position] for name, position in self.positions.items()}
        self.typed = frozenset(name for name, type in types.items() if is_typed(type))
        row, expanded = 1, 0
        for group in (group for group in groups if file.metadata.row_group(group).num_rows):
            widest = _row_bytes(copy, file, group, row)
            if self.sample is None:
                head = _first(file.iter_batches(limits.HEAD_BYTES // widest + 1, [group], use_threads=False))
                self.sample = _piece(head, row)
            for batch in file.iter_batches(size // widest + 1, [group], use_threads=False):
                piece = _piece(batch, row)
                expanded += len(piece.data)
                # Plain columnar encodings shrink data far more than gzip does.
                content.check_size(expanded // 8)
                yield piece
                row += len(batch)
        if row - 1 != file.metadata.num_rows:
            raise _damaged(f"it has {row - 1:,} of {file.metadata.num_rows:,} rows.")

    def read(self, piece: Piece, feed: Feed) -> Records:
        batch = pa.ipc.open_stream(piece.data).read_next_batch()
        text = {}
        for name, position in self.positions.items():
            try:
                text[name] = as_text(batch.column(position))
            except UNREADABLE as error:
                message = f"Column {name} holds a value that can't be written as UTF-8 text: {error}"
                raise Refusal("encoding", message) from error

        def raw(rows: Numbers) -> pa.Array:
            columns = [_shown(column.take(rows)) for column in batch.columns]
            records = (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True))
            return pa.array([json.dumps(record, ensure_ascii=False) for record in records], pa.string())

        return Records(np.arange(len(batch)) + piece.first_line, text, raw)


def is_typed(type: pa.DataType) -> bool:
    """Whether values come in the standard spelling, whatever the feed says. 20240131 may need a format."""
    return _plain(type) not in _TEXTUAL and not pa.types.is_integer(_plain(type))


def _plain(type: pa.DataType) -> pa.DataType:
    return type.value_type if pa.types.is_dictionary(type) else type


def as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_timestamp(values.type) and values.type.tz:
        # Formatting with a zone is slow, and knows no daylight saving after 2037.
        in_utc = values.view(pa.timestamp(values.type.unit)).cast(pa.string())
        return pc.binary_join_element_wise(in_utc, "Z", "").fill_null("")
    if pa.types.is_nested(values.type) or isinstance(values.type, pa.BaseExtensionType):
        dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
        spell = dump if pa.types.is_nested(values.type) else str
        return pa.array(["" if value is None else spell(value) for value in values.to_pylist()], pa.string())
    text = values.cast(pa.string())
    text.validate(full=True)  # Parquet's reader takes a column's word that it is UTF-8.
    return text.fill_null("")


def _shown(values: pa.Array) -> list[str]:
    try:
        return list(as_text(values).to_pylist())
    except UNREADABLE:
        if len(values) == 1:
            return [f"(unreadable {values.type})"]
        return [_shown(values.slice(row, 1))[0] for row in range(len(values))]


def _damaged(why: str) -> Refusal:
    return Refusal("damaged", f"The file isn't readable Parquet: {why}")


def _first(batches: Iterator[pa.RecordBatch]) -> pa.RecordBatch:
    if (batch := next(batches, None)) is None:
        raise _damaged("a row group has lost its rows.")
    return batch


def _row_bytes(copy: IO[bytes], file: pq.ParquetFile, group: int, row: int) -> int:
    """A generous size for a decoded row. One long dictionary entry may stand in every row."""
    textual = [field.name for field in file.schema_arrow if _plain(field.type) in _TEXTUAL]
    probe = pq.ParquetFile(copy, metadata=file.metadata, read_dictionary=textual, buffer_size=limits.MIB)
    first = _first(probe.iter_batches(1, [group], textual, use_threads=False)).columns if textual else []
    longest = [pc.max(pc.binary_length(column.dictionary)).as_py() or 0 for column in first]
    stored = file.metadata.row_group(group)
    average: int = stored.total_byte_size // stored.num_rows
    if average < 0:
        raise _damaged("a row group has a negative size.")
    if max([average, *longest]) > limits.RECORD_BYTES:
        raise record_too_long(row)
    return average + int(sum(longest)) + 8 * len(file.schema_arrow)


def _piece(batch: pa.RecordBatch, row: int) -> Piece:
    # Or each piece would carry the whole dictionary.
    columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch.columns]
    batch, sink = pa.record_batch(columns, batch.schema.names), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return Piece(sink.getvalue().to_pybytes(), row)
