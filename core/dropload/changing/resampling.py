"""Takes the samples of stored loads anew, by which a file that comes again is recognised.

A row's hash changes when it loses a column or a type changes, and a sample must not outlive a forgotten row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload import limits
from dropload.changing.lending import lent
from dropload.changing.retrying import persistently
from dropload.checking.arrays import Numbers, arrow_schema
from dropload.checking.row_hashes import hash_rows
from dropload.feeds import Feed
from dropload.feeds.name_dates import dates_as_text
from dropload.ledger import samples
from dropload.ledger.ledger import Ledger
from dropload.ledger.recording import STILL_CURRENT, still_current_after
from dropload.loads import Outcome
from dropload.places import Place
from dropload.seams import Row, Session
from dropload.tables import LINEAGE, Field

_ROWS_AT_ONCE = 100_000


@dataclass
class _Sample:
    """The smallest hashes of a load's rows so far. One that several rows have is there twice."""

    hashes: Numbers = field(default_factory=lambda: np.zeros(0, np.int64))
    rows: int = 0
    total: int = 0

    def add(self, more: Numbers) -> None:
        distinct, times = np.unique(np.concatenate([self.hashes, more]), return_counts=True)
        smallest = slice(limits.SAMPLED_ROWS)
        self.hashes = np.repeat(distinct[smallest], np.minimum(times[smallest], 2))
        self.rows += len(more)
        self.total = (self.total + int(more.view(np.uint64).sum())) % 2**64


def resample(place: Place, feed: Feed) -> None:
    """Give a sample to each standing load that has none. That reads all of those loads' rows."""
    if feed.compares_rows:
        persistently(_resample, place, feed)


def _resample(place: Place, feed: Feed) -> None:
    with place.warehouse.session(write=True) as session:
        ledger = Ledger.read(session, feed)
        loads = [load for load in ledger.standing.values() if not load.rows_hash and ledger.rows_left(load)]
        found = _samples_of(session, feed, loads) if loads else {}
        if rows := [row for load in loads for row in _as_rows(found[load.load_id], load, feed)]:
            with lent(session, place.store, rows, samples.NEW_SAMPLE_FIELDS) as new:
                values = still_current_after(feed.name, ledger.last_seq)
                session.transact(feed.name, STILL_CURRENT, samples.replacing_samples(new), values)


def _samples_of(session: Session, feed: Feed, loads: Sequence[Outcome]) -> dict[str, _Sample]:
    found, names = {load.load_id: _Sample() for load in loads}, feed.compared_columns
    fields = [LINEAGE["_load_id"], *(Field(name, feed.column(name).type) for name in names)]
    columns = ", ".join(f"`{one.name}`" for one in fields)
    sql = f"SELECT {columns} FROM `{feed.name}` WHERE _load_id IN {session.texts('loads')}"
    rows = session.select(sql, {"loads": list(found)})
    while page := list(islice(rows, _ROWS_AT_ONCE)):
        table = pa.Table.from_pylist(page, arrow_schema(fields))
        hashes = hash_rows(
            table.select(names).rename_columns(feed.first_names(names)), feed.first_names(names)
        )
        for load_id in pc.unique(table["_load_id"]):
            found[load_id.as_py()].add(hashes[pc.equal(table["_load_id"], load_id).to_numpy()])
    return found


def _as_rows(sample: _Sample, load: Outcome, feed: Feed) -> Iterator[Row]:
    read = feed.todays_names(load.columns_read) if load.columns_read else feed.compared_columns
    distinct, times = np.unique(sample.hashes, return_counts=True)
    of_the_load = {
        "load_id": load.load_id,
        "seq": load.seq,
        "sample_size": len(distinct),
        "load_rows": sample.rows,
        "name_dates": dates_as_text(load.source_file),
        "rows_hash": f"{sample.total:016x}",
        "columns_read": " ".join(sorted(feed.first_names(set(feed.compared_columns).intersection(read)))),
    }
    for row_hash, count in zip(distinct.tolist(), times.tolist(), strict=True):
        yield of_the_load | {"row_hash": row_hash, "is_distinctive": count == 1}
