"""Goes through a file once, to learn how it is written and to cut it into chunks."""

import re
import uuid
from dataclasses import dataclass, field

import google_crc32c
import pyarrow as pa

from dropload.checking.notation import Notation, settle
from dropload.errors import PassingError, Refusal
from dropload.feeds import Feed
from dropload.feeds.names import format_of
from dropload.formats.csv.reader import CsvReader
from dropload.formats.cutting import Piece
from dropload.formats.jsonl import JsonLinesReader
from dropload.formats.parquet import ParquetReader
from dropload.formats.reader import Reader
from dropload.formats.stream import Content
from dropload.loads import Load
from dropload.steps.faults import Trouble, trouble
from dropload.store import Store, staging_folder

_READERS: dict[str, type[Reader]] = {"csv": CsvReader, "jsonl": JsonLinesReader, "parquet": ParquetReader}


@dataclass(frozen=True)
class Chunk:
    first_line: int
    size: int
    checksum: int
    place: int | str  # An offset in the delivery, or the key of a decoded copy.

    def fetch(self, load: Load, store: Store) -> Piece:
        if isinstance(self.place, int):
            data: bytes | None = store.read_range(load.delivery, self.place, self.size)
        else:
            data = store.get(self.place)
        if data is None or google_crc32c.value(data) != self.checksum:
            raise PassingError(f"The chunk at line {self.first_line} isn't what was planned.")
        return Piece(data, self.first_line)


@dataclass
class Plan:
    """All that a worker needs besides its chunk."""

    load: Load
    feed: Feed
    folder: str  # For this run's files alone: a runner may run a step twice at once.
    reader: Reader
    notations: dict[str, Notation] = field(default_factory=dict)
    from_path: dict[str, str] = field(default_factory=dict)
    content_hash: str | None = None
    chunk_count: int = 0
    trouble: Trouble | None = None

    def fresh_key(self, suffix: str) -> str:
        return f"{self.folder}{uuid.uuid4().hex}{suffix}"


def plan_load(load: Load, feed: Feed, store: Store, chunk_bytes: int) -> tuple[Plan, list[Chunk]]:
    reader = _READERS[feed.format or format_of(load.delivery.name)]()
    plan = Plan(load, feed, f"{staging_folder(load.id)}{uuid.uuid4().hex}/", reader)
    try:
        with store.open(load.delivery) as stored:
            content = Content(stored, load.delivery)
            chunks = [_chunk(piece, plan, store) for piece in reader.cut(content, feed, chunk_bytes)]
        plan.content_hash = content.hash()
        if chunks:
            plan.from_path = _path_values(load.delivery.name, feed)
            plan.notations = _notations(plan)
    except Exception as error:
        plan.trouble, chunks = trouble(error, load), []
    reader.sample, plan.chunk_count = None, len(chunks)
    return plan, chunks


def _chunk(piece: Piece, plan: Plan, store: Store) -> Chunk:
    place = plan.fresh_key(".chunk") if piece.offset is None else piece.offset
    if isinstance(place, str):
        store.put(place, piece.data)
    return Chunk(piece.first_line, len(piece.data), google_crc32c.value(piece.data), place)


def _path_values(name: str, feed: Feed) -> dict[str, str]:
    values = {}
    for column in feed.columns:
        if column.from_path is not None:
            found = re.search(column.from_path, name)
            if not found and not column.may_be_absent:
                message = f"The file's name doesn't match {column.from_path}, the from_path of {column.name}."
                raise Refusal("from_path", message)
            values[column.name] = (found[1] or "") if found else ""
    return values


def _notations(plan: Plan) -> dict[str, Notation]:
    reader = plan.reader
    text = reader.read(reader.sample, plan.feed).text if reader.sample else {}
    sample = {name: values for name, values in text.items() if name not in reader.typed}
    notations = settle(plan.feed, sample, reader.implies_point)
    reader.decimal_comma = frozenset(name for name, notation in notations.items() if notation.decimal == ",")
    # A name is written by another hand than the contents, so neither is evidence for the other.
    return notations | settle(plan.feed, {n: pa.array([v]) for n, v in plan.from_path.items()}, True)
