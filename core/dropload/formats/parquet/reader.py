"""Cuts a Parquet file into chunks of Arrow data. Their values keep their types."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dropload import limits
from dropload.arrays import Numbers
from dropload.checking.records import Records, record_too_long
from dropload.checking.typed import fine_timestamps, shown
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.headers import Matcher, check_width
from dropload.formats.layout import Chunk, Chunks, Conclusion, Cut, Layout, Reading
from dropload.formats.parquet.sizes import DECODED_PER_STORED, Gauge, damaged, row_sizes
from dropload.formats.stream import Content


@dataclass(frozen=True)
class ParquetLayout(Layout[None]):
    """A line is a row's number."""

    positions: dict[str, int]
    extra: tuple[str, ...]

    def read(self, chunk: Chunk, feed: Feed) -> Reading[None]:
        batch = pa.ipc.open_stream(chunk.data).read_next_batch()

        def raw(rows: Numbers) -> pa.Array:
            columns = [shown(column.take(rows)).to_pylist() for column in batch.columns]
            records = (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True))
            return pa.array([json.dumps(record, ensure_ascii=False) for record in records], pa.string())

        columns = {name: batch.column(position) for name, position in self.positions.items()}
        return Reading(Records(np.arange(len(batch)) + chunk.first_line, columns, raw, typed=True), None)

    def conclude(self, seen: Sequence[None], feed: Feed) -> Conclusion:
        return Conclusion(frozenset(self.positions), self.extra)


def cut_parquet(content: Content, feed: Feed, size: int, chunks: Chunks) -> Cut | None:
    # Parquet is read from its end, and the content is a stream.
    with tempfile.TemporaryFile() as copy:
        copy.writelines(content.blocks())
        try:
            return _cut(copy, content, feed, size, chunks) if content.position else None
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if getattr(error, "errno", None):
                raise
            raise damaged(str(error)) from error


def _cut(copy: IO[bytes], content: Content, feed: Feed, size: int, chunks: Chunks) -> Cut:
    file = _open(copy, "us")
    schema = file.schema_arrow
    check_width(len(schema))
    mapping = Matcher(feed).match(schema.names)
    mapping.require()
    _refuse_durations(schema, mapping.positions, feed)
    batch_rows = Gauge(copy, file, content).batch_rows(size)
    instants = {mapping.positions.get(column.name) for column in feed.columns if column.type == "timestamp"}
    row, decoded, head = 1, 0, None
    for batch in _batches(copy, file, batch_rows, instants):
        for part in _parts(batch, size, row):
            chunks.append(chunk := _chunk(part, row))
            head, row, decoded = head or chunk, row + len(part), decoded + len(chunk.data)
            content.check_size(decoded // DECODED_PER_STORED)
    if row - 1 != file.metadata.num_rows:
        raise damaged(f"it has {row - 1:,} of {file.metadata.num_rows:,} rows.")
    return Cut(ParquetLayout(mapping.positions, tuple(mapping.extra)), head)


def _open(copy: IO[bytes], int96_unit: str) -> pq.ParquetFile:
    return pq.ParquetFile(
        copy, page_checksum_verification=True, buffer_size=limits.MIB, coerce_int96_timestamp_unit=int96_unit
    )


def _refuse_durations(schema: pa.Schema, positions: dict[str, int], feed: Feed) -> None:
    for name, position in positions.items():
        if pa.types.is_duration(schema.types[position]) and (type := feed.column(name).type) != "string":
            raise Refusal(
                "unsupported_format",
                f"Column {name} is a duration, and {type} would lose its unit. Have it sent as a number, "
                "or make the column a string.",
            )


def _batches(
    copy: IO[bytes], file: pq.ParquetFile, batch_rows: dict[int, int], instants: set[int | None]
) -> Iterator[pa.RecordBatch]:
    """Spark's INT96 has nanoseconds up to the year 9999, so it is read twice: once for each."""
    names = file.schema_arrow.names
    leaves = {
        at: leaf
        for at in range(len(file.schema))
        if (leaf := file.schema.column(at)).physical_type == "INT96"
    }
    int96 = {at: names.index(leaf.path) for at, leaf in leaves.items() if leaf.path in names}
    in_nanos = _open(copy, "ns") if int96 else None
    for group, rows in batch_rows.items():
        finer = in_nanos and in_nanos.reader.iter_batches(rows, [group], list(int96), use_threads=False)
        for batch in file.iter_batches(rows, [group], use_threads=False):
            columns = list(map(_self_contained, batch.columns))
            for position, nanos in zip(int96.values(), next(finer).columns if finer else (), strict=True):
                columns[position] = _with_nanos(columns[position], nanos, position in instants)
            yield pa.record_batch(columns, names)


def _self_contained(values: pa.Array) -> pa.Array:
    """Or each chunk would carry a whole dictionary, or all the buffers that its views point into."""
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    return values.cast(_without_views(values.type)) if "_view" in str(values.type) else values


def _without_views(type: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_without_views(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_without_views(type.key_type), _without_views(type.item_type))
    if pa.types.is_nested(type):
        return pa.large_list(_without_views(type.value_type))
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(type, type)


def _with_nanos(micros: pa.Array, nanos: pa.Array, is_instant: bool) -> pa.Array:
    """The count of nanoseconds overflows, but its distance from the microseconds is still right."""
    beyond = (
        nanos.view(pa.int64()).fill_null(0).to_numpy()
        - micros.view(pa.int64()).fill_null(0).to_numpy() * 1000
    )
    # INT96 counts in UTC, but writers also put wall-clock times in it. The feed's column says which.
    return fine_timestamps(micros.view(pa.timestamp("us", "UTC")) if is_instant else micros, beyond)


def _parts(batch: pa.RecordBatch, size: int, first_row: int) -> Iterator[pa.RecordBatch]:
    """Rows may differ in size by any amount."""
    sizes = sum(map(row_sizes, batch.columns), np.zeros(len(batch), np.int64))
    if (too_long := sizes > limits.RECORD_BYTES).any():
        raise record_too_long(first_row + int(too_long.argmax()))
    starts = np.unique((np.cumsum(sizes) - sizes) // (2 * size), return_index=True)[1].tolist()
    for start, end in zip(starts, [*starts[1:], len(batch)], strict=True):
        yield batch[start:end]


def _chunk(batch: pa.RecordBatch, row: int) -> Chunk:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return Chunk(sink.getvalue().to_pybytes(), row)
