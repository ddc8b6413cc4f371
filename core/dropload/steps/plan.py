"""Goes through a file once, to cut it into chunks and to presume from its head how it is written."""

import uuid
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dropload.checking.notation import declared, settle
from dropload.checking.parsed import Notation
from dropload.checking.records import Records
from dropload.checking.rows import evidence_in
from dropload.feeds import Feed
from dropload.feeds.names import format_of
from dropload.formats.csv.reader import cut_csv
from dropload.formats.jsonl import cut_json_lines
from dropload.formats.layout import Cut, Cutter, Layout
from dropload.formats.parquet.reader import cut_parquet
from dropload.formats.paths import path_values
from dropload.formats.stream import Content
from dropload.loads import Load
from dropload.seams import Store, staging_folder
from dropload.steps.chunks import ChunkAddress, StoredChunks
from dropload.steps.faults import Trouble, trouble

_CUTTERS: dict[str, Cutter] = {"csv": cut_csv, "jsonl": cut_json_lines, "parquet": cut_parquet}


@dataclass(frozen=True)
class Plan:
    """All that a worker needs besides its chunk."""

    load: Load
    feed: Feed
    folder: str  # For this run's files alone: a runner may run a step twice at once.
    layout: Layout[Any] | None = None  # None if the file holds nothing, or can't be read.
    notations: dict[str, Notation] = field(default_factory=dict)
    from_path: dict[str, str] = field(default_factory=dict)
    content_hash: str | None = None
    chunk_count: int = 0
    error: Trouble | None = None


def plan_load(load: Load, feed: Feed, store: Store, chunk_bytes: int) -> tuple[Plan, list[ChunkAddress]]:
    plan = Plan(load, feed, f"{staging_folder(load.id)}{uuid.uuid4().hex}/")
    chunks = StoredChunks(load.delivery, plan.folder, store)
    try:
        with store.open(load.delivery) as stored:
            content = Content(stored, load.delivery)
            cut = _CUTTERS[feed.format or format_of(load.delivery.name)](content, feed, chunk_bytes, chunks)
        plan = replace(
            plan, layout=cut.layout if cut else None, content_hash=content.hash(), chunk_count=len(chunks)
        )
        if cut and len(chunks):
            from_path = path_values(load.delivery.name, feed)
            plan = replace(
                plan, from_path=from_path, notations=_presumed_notations(cut, from_path, load, feed)
            )
    except Exception as error:
        return replace(plan, error=trouble(error, load), chunk_count=0), []
    return plan, chunks.addresses


def _presumed_notations(cut: Cut, from_path: dict[str, str], load: Load, feed: Feed) -> dict[str, Notation]:
    """The head's doubts are passed over: the whole file has the last word."""
    notations = declared(feed, load.delivery.created.year)
    if cut.head:
        evidence = evidence_in(cut.layout.read(cut.head, feed).records, feed, notations)
        notations, _ = settle(notations, evidence, feed, cut.layout.implies_point)
    # A name is written by another hand than the contents, so neither is evidence for the other.
    name = Records(
        np.zeros(1, np.int64), {column: pa.array([text]) for column, text in from_path.items()}, pa.array
    )
    notations, doubts = settle(notations, evidence_in(name, feed, notations), feed, implies_point=True)
    for doubt in doubts.values():
        raise doubt
    return notations
