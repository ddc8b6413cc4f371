"""The Parquet files from which the warehouse loads. Each row names its load, so loads can share a job."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dropload.checking.records import indexes_in_line
from dropload.errors import TransientError
from dropload.seams import Store
from dropload.steps.chunks import fresh_key
from dropload.tables import CELL, ROW_HASH, Table, lineage_of, staged_fields


def write_staged(rows: pa.Table, table: Table, lineage: tuple[str, str], folder: str, store: Store) -> str:
    """Write rows to the store as a Parquet file for `table`, and return the file's key.

    `lineage` is the load's id and the file's name, which each row gets in place of any that it has.
    """
    added = (*lineage_of(table), CELL.name)
    rows = rows.select([name for name in rows.column_names if name not in added])
    first = pa.array(np.zeros(len(rows), np.int8))
    for name, value in zip(lineage_of(table), lineage, strict=True):
        rows = rows.append_column(name, pa.DictionaryArray.from_arrays(first, [value], safe=False))
    if CELL in table.only_staged:
        rows = rows.append_column(CELL.name, pa.array(indexes_in_line(rows["_source_line"].to_numpy())))
    rows = rows.select([field.name for field in staged_fields(table)])
    # Our own columns are never NULL, and saying so spares the writer and the reader a pass over each.
    ours = (*lineage_of(table), "_source_line", ROW_HASH.name, CELL.name)
    schema = pa.schema(field.with_nullable(field.name not in ours) for field in rows.schema)
    sink = pa.BufferOutputStream()
    # The file is read once and deleted: compressing it would cost more than all the checks do.
    pq.write_table(
        pa.table(rows.columns, schema=schema),
        sink,
        compression="none",
        use_dictionary=list(lineage_of(table)),
        write_statistics=False,
        store_schema=False,
        write_batch_size=65_536,
        write_time_adjusted_to_utc=True,  # This is the only Parquet TIME that BigQuery lists as supported.
    )
    key = fresh_key(folder, ".parquet")
    store.put(key, sink.getvalue().to_pybytes())
    return key


def read_staged(key: str, store: Store, columns: Sequence[str] | None = None) -> pa.Table:
    if (data := store.get(key)) is None:
        raise TransientError(f"The staged file {key} is gone.")
    return pq.ParquetFile(pa.BufferReader(data)).read(columns)
