"""Reads a delivery once, cuts it into chunks, and presumes from each member's head how it is written."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from io import RawIOBase
from typing import Any

import numpy as np
import pyarrow as pa

from dropload import limits
from dropload.checking.evaluation import Evaluator
from dropload.checking.notation import declared, settle_notations
from dropload.checking.parsed import Notation
from dropload.checking.records import Records
from dropload.checking.rows import evidence_in
from dropload.codes import Reason
from dropload.errors import LoadError, Refusal
from dropload.feeds import Feed
from dropload.formats.columns.paths import path_values
from dropload.formats.layout import Cut, Layout, Reading
from dropload.formats.opening.members import Member, members_of
from dropload.formats.opening.pgp import NO_KEYS, Keys
from dropload.formats.opening.stream import Content
from dropload.formats.readers import Source, sources_in
from dropload.loads import Load, StoredObject, staging_folder
from dropload.seams import Store
from dropload.steps.chunks import ChunkAddress, StoredChunks
from dropload.steps.faults import StepError, as_value
from dropload.steps.sets import data_objects


@dataclass(frozen=True)
class MemberPlan:
    """All that a worker needs to know about a member, in order to check one of its chunks."""

    load_id: str
    feed: Feed
    folder: str
    number: int  # The member's index among the load's members.
    member: Member
    layout: Layout[Any]
    notations: dict[str, Notation]
    from_path: dict[str, str]
    chunk_count: int
    evaluator: Evaluator
    name_in_messages: str | None  # None if the member is the whole delivery, whose name goes without saying.

    def read(self, address: ChunkAddress, store: Store) -> Reading[Any]:
        return self.layout.read(address.fetch(self.member.stored, store), self.feed)


@dataclass(frozen=True)
class Plan:
    load: Load
    feed: Feed
    folder: str  # Holds only this run's files, since a runner may run a step twice at once.
    members: Sequence[MemberPlan] = ()  # Members that hold nothing are left out.
    content_hash: str | None = None
    content_size: int = 0
    member_hashes: Mapping[str, str] = field(default_factory=dict)  # Each member's content hash, by name.
    # The row counts that a manifest gives, by an object's name.
    listed_rows: Mapping[str, int] = field(default_factory=dict)
    error: StepError | None = None


Work = tuple[MemberPlan, ChunkAddress]


def plan_load(
    load: Load, feed: Feed, store: Store, chunk_bytes: int, within: str | None = None, keys: Keys = NO_KEYS
) -> tuple[Plan, list[Work]]:
    """Go through a load's files, and return its plan and its chunks. An error becomes part of the plan.

    A load without a ticket is staged `within` the folder of one that has a ticket, and is cleared with it.
    """
    blank = Plan(load, feed, f"{within or staging_folder(load.id)}{uuid.uuid4().hex}/")
    members: list[MemberPlan] = []
    work: list[Work] = []
    hashes: dict[str, str] = {}
    size = 0
    if feed.unpivot:  # Each cell gets a copy of its line's other values.
        chunk_bytes = min(chunk_bytes, limits.UNPIVOTED_CHUNK_BYTES)
    try:
        objects = {} if load.undo else data_objects(load, feed, store)
        for stored in objects:
            with store.open(stored) as stream:
                for source in _located_sources(stored, stream, blank, keys):
                    member, chunks = source.member, StoredChunks(stored, blank.folder, store)
                    with _locating(member, blank):
                        if cut := source.cut(feed, chunk_bytes, chunks):
                            members.append(_member_plan(blank, len(members), member, cut, len(chunks)))
                            work += ((members[-1], address) for address in chunks.addresses)
                    hashes[member.name] = _hash_of(source, feed)
                    size += source.rows.position
    except Exception as error:
        return replace(blank, error=as_value(error, load.id)), []
    plan = replace(
        blank,
        members=members,
        content_hash=_hash_of_all(list(hashes.values())),
        content_size=size,
        member_hashes=hashes,
        listed_rows={stored.name: rows for stored, rows in objects.items() if rows is not None},
    )
    return plan, work


def _hash_of_all(hashes: list[str]) -> str:
    """Combine the members' hashes, so that their names and order don't matter."""
    return hashes[0] if len(hashes) == 1 else hashlib.sha256(" ".join(sorted(hashes)).encode()).hexdigest()


def _hash_of(source: Source, feed: Feed) -> str:
    """Return the hash of a source's bytes, and of its sheet's name if the rows may get a value from that."""
    if source.member.sheet and any(column.from_path for column in feed.columns):
        return hashlib.sha256(f"{source.member.sheet} {source.rows.hash()}".encode()).hexdigest()
    return source.rows.hash()


def _located_sources(stored: StoredObject, stream: RawIOBase, plan: Plan, keys: Keys) -> Iterator[Source]:
    for member, content in _located_members(stored, stream, plan, keys):
        with _locating(member, plan):
            yield from sources_in(member, content, plan.feed)


def _located_members(
    stored: StoredObject, stream: RawIOBase, plan: Plan, keys: Keys
) -> Iterator[tuple[Member, Content]]:
    with _locating(Member(stored), plan):
        yield from members_of(stored, stream, plan.feed, keys)


@contextmanager
def _locating(member: Member, plan: Plan) -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        if error.reason == Reason.DAMAGED:  # A library's error may quote anything.
            discreet = "The file is cut short or damaged. dropload check gives the cause."
            error = Refusal(error.reason, error.message, error.line, discreet)
        raise located(error, member, plan.load) from None


def _member_plan(plan: Plan, number: int, member: Member, cut: Cut, chunk_count: int) -> MemberPlan:
    from_path = path_values(member.name, plan.feed) if chunk_count else {}
    notations = _presumed_notations(cut, from_path, plan.load.delivery.created.year, plan.feed)
    return MemberPlan(
        load_id=plan.load.id,
        feed=plan.feed,
        folder=plan.folder,
        number=number,
        member=member,
        layout=cut.layout,
        notations=notations,
        from_path=from_path,
        chunk_count=chunk_count,
        evaluator=Evaluator.of(plan.feed, plan.load.delivery),
        name_in_messages=None if member.name == plan.load.delivery.name else member.name,
    )


def located(error: LoadError, member: Member, load: Load) -> LoadError:
    """Return the error with the member's name in front, unless the member is the whole delivery."""
    if member.name == load.delivery.name:
        return error
    is_an_object = member.name == member.stored.name
    discreetly = None if is_an_object else f"A file in {member.stored.name}: "
    return error.reworded(before=f"{member.name}: ", discreetly_before=discreetly)


def _presumed_notations(cut: Cut, from_path: dict[str, str], year: int, feed: Feed) -> dict[str, Notation]:
    """Presume each column's notation from the member's head, and from the values in its name.

    Doubts about the head are ignored, since the whole file settles them later. A doubt about a value in the
    name refuses the file.
    """
    notations = declared(feed, year)
    if cut.head:
        evidence = evidence_in(cut.layout.glance(cut.head, feed), feed, notations)
        notations, _ = settle_notations(notations, evidence, feed, cut.layout.implies_point)
    if not from_path:
        return notations
    # A name and the contents may be written by different programs, so neither is evidence for the other.
    texts = {column: pa.array([text]) for column, text in from_path.items()}
    evidence = evidence_in(Records(np.zeros(1, np.int64), texts, pa.array), feed, notations)
    notations, doubts = settle_notations(notations, evidence, feed, implies_point=True)
    if doubts:
        raise next(iter(doubts.values()))
    return notations
