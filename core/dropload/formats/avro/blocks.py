"""Writes out an Avro file's blocks as a stream of Arrow batches. It runs confined."""

import io
import json
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa

from dropload import limits
from dropload.errors import Refusal
from dropload.formats.avro.types import Types, without_calendar
from dropload.formats.confined import serve


def write_batches(folder: Path, most_bytes: int) -> None:
    with (folder / "sent").open("rb") as file:
        blocks = fastavro.block_reader(file)
        written = json.loads(blocks.metadata["avro.schema"])
        row, convert = Types().of(written)
        if not pa.types.is_struct(row):
            raise Refusal("unsupported_format", "The Avro file holds single values, not records.")
        # A block is an array but for its count and its end, so one call decodes all of it.
        array = fastavro.parse_schema({"type": "array", "items": without_calendar(written)})
        with pa.ipc.new_stream(str(folder / "rows"), pa.schema(row)) as writer:
            waiting: list[pa.Array] = []
            size = 0
            for block in blocks:
                data = io.BytesIO()
                fastavro.schemaless_writer(data, "long", block.num_records)
                data.write(block.bytes_.getvalue() + b"\0")  # type: ignore[attr-defined]
                data.seek(0)
                records: Any = fastavro.schemaless_reader(data, array)
                waiting.append(pa.array(map(convert, records) if convert else records, row))
                if (size := size + waiting[-1].nbytes) > limits.CHUNK_BYTES:
                    writer.write_batch(pa.RecordBatch.from_struct_array(pa.concat_arrays(waiting)))
                    waiting, size = [], 0
            if waiting:
                writer.write_batch(pa.RecordBatch.from_struct_array(pa.concat_arrays(waiting)))


if __name__ == "__main__":
    serve(write_batches, "Avro file")
