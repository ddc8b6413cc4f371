"""The core types: objects arrive as a delivery, a load works on the delivery, and an outcome is recorded."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, field_validator

from dropload import limits
from dropload.codes import Kind, Reason, Status

FORMAT_VERSION = 3


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def short_hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


_id_of = lru_cache(10_000)(short_hash)  # A job asks for each of its ids many times.


class _Arrived(Frozen):
    bucket: str
    name: str = Field(min_length=1)
    generation: int = Field(ge=0, lt=2**63)
    # A time at the calendar's edge could be written to the ledger, but never read back.
    created: AwareDatetime = Field(ge=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
    size: int = Field(ge=0, lt=2**63)

    @property
    def id(self) -> str:
        return _id_of(self.bucket, self.name, self.generation)

    @property
    def arrival(self) -> tuple[datetime, int, str]:
        """A key that sorts by order of arrival: the greater key came later."""
        return self.created, self.generation, self.name


class StoredObject(_Arrived):
    """One generation of one name in the landing bucket."""


class Delivery(_Arrived):
    """What arrives as a whole: one object, whose name and id the delivery shares, or a set of objects."""

    parts: tuple[StoredObject, ...] = ()  # A set's objects.

    @classmethod
    def of(cls, stored: StoredObject) -> Self:
        return cls(**dict(stored))

    @classmethod
    def of_set(cls, name: str, parts: Iterable[StoredObject]) -> Self:
        """Make the delivery of a set of parts.

        The delivery's time is that of its last part. Its id depends on exactly which parts it has. A set
        that is over the limit keeps only its first part, as `recordable` says, and its load is refused.
        """
        parts = tuple(sorted(parts, key=lambda part: part.name))
        generation = _generation_of(parts)
        created, size = max(part.created for part in parts), sum(part.size for part in parts)
        return cls(
            bucket=parts[0].bucket, name=name, generation=generation, created=created, size=size, parts=parts
        ).recordable()

    def recordable(self) -> Self:
        """Return this delivery, with only its first part if an outcome couldn't list them all."""
        if len(self.parts) <= limits.SET_PARTS:
            listed = self.parts_as_json({part.name: "0" * 64 for part in self.parts})
            if len(json.dumps(listed)) <= limits.SET_LIST_BYTES:
                return self
        return self.model_copy(update={"parts": self.parts[:1]})

    @property
    def has_too_many_parts(self) -> bool:
        """Whether `recordable` has left parts out. Such a set must never load."""
        return len(self.parts) == 1 and self.generation != _generation_of(self.parts)

    @property
    def objects(self) -> tuple[StoredObject, ...]:
        return self.parts or (StoredObject(**self.model_dump(exclude={"parts"})),)

    def parts_as_json(self, hashes: Mapping[str, str]) -> str | None:
        """Return a set's parts as JSON for its outcome, or None if this delivery is no set.

        `hashes` has the content hash of each part that holds rows, by the part's name.
        """
        parts = [
            part.model_dump(mode="json") | {"content_hash": hashes.get(part.name)} for part in self.parts
        ]
        return json.dumps(parts) if parts else None


def _generation_of(parts: Iterable[StoredObject]) -> int:
    return int(short_hash(*(part.id for part in parts)), 16) % 2**63


class WrittenBy(NamedTuple):
    """How rows go into a table: a write mode's name, and any key. Its text is `upsert(a, b)`."""

    name: str
    key: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.key)})" if self.key else self.name

    @classmethod
    def from_text(cls, text: str) -> Self:
        name, _, key = text.removesuffix(")").partition("(")
        return cls(name, tuple(key.split(", ")) if key else ())


class Outcome(Frozen):
    """What became of a load, as the ledger records it. system_tables.json describes each field."""

    load_id: str
    delivery_id: str
    feed: str
    seq: int
    bucket: str
    source_file: str
    generation: int
    size: int
    created_at: datetime
    status: Status
    reason: Reason | None = None
    message: str | None = None
    rows_read: int = 0
    rows_loaded: int = 0
    rows_rejected: int = 0
    rows_skipped: int = 0
    content_hash: str | None = None
    feed_hash: str | None = None
    job: str | None = None
    recorded_at: datetime
    format_version: int = FORMAT_VERSION
    content_size: int | None = None
    write_mode: str | None = None
    replaces: str | None = None
    parts: str | None = None
    extra_columns: str | None = None
    former_feeds: str | None = None
    kind: Kind = Kind.LOAD
    rows_displaced: int | None = None
    is_discreet: bool = False
    columns_read: str | None = None
    rows_hash: str | None = None
    refers_to: str | None = None
    doubts: str | None = None
    overruled: str | None = None
    details: str | None = None

    @property
    def written_by(self) -> WrittenBy | None:
        return WrittenBy.from_text(self.write_mode) if self.write_mode else None

    def detail(self, key: str) -> Any:
        """Return one of the facts in `details`, or None."""
        return json.loads(self.details or "{}").get(key)

    @property
    def bytes_read(self) -> int:
        """The file's size once decompressed, or else as it is stored."""
        return self.size if self.content_size is None else self.content_size

    @property
    def delivery(self) -> Delivery:
        return Delivery(
            bucket=self.bucket,
            name=self.source_file,
            generation=self.generation,
            created=self.created_at,
            size=self.size,
            parts=TypeAdapter(tuple[StoredObject, ...]).validate_json(self.parts) if self.parts else (),
        )

    @property
    def part_hashes(self) -> dict[str, str]:
        return {
            part["name"]: part["content_hash"]
            for part in json.loads(self.parts or "[]")
            if part["content_hash"]
        }


class Load(Frozen):
    """A request to load a delivery into a feed, or to take it out again."""

    delivery: Delivery
    feed: str
    after: int = 0  # For a replay or an undo: the `seq` of the outcome that it follows.
    undo: bool = False
    dismiss: bool = False  # With `undo`: only end a hold, and leave any rows that stand.
    force: bool = False  # Load it though it is a duplicate, or in doubt.
    approve: bool = False  # Overrule the doubts of the outcome that it follows.
    replacing: tuple[str, ...] = ()  # With `approve`: the ids of the deliveries whose place it takes.
    shared: bool = False  # Other feeds may load the same delivery, so the load's id includes the feed's name.
    rebuild: str = ""  # The id of the rebuild into whose spare tables it goes.

    @field_validator("delivery", mode="before")
    @classmethod
    def _object_is_a_delivery(cls, given: Any) -> Any:
        return Delivery.of(given) if isinstance(given, StoredObject) else given

    @property
    def kind(self) -> Kind:
        if self.undo:
            return Kind.DISMISSAL if self.dismiss else Kind.UNDO
        if self.rebuild:
            return Kind.REBUILD
        if self.approve:
            return Kind.APPROVAL
        return Kind.REPLAY if self.after else Kind.LOAD

    @property
    def id(self) -> str:
        suffixes = [self.shared and f"in_{self.feed}", self.after, self.undo and "undo"]
        suffixes.append(self.rebuild and f"rebuild_{self.rebuild}")
        return "-".join([self.delivery.id, *(str(suffix) for suffix in suffixes if suffix)])

    def outcome_among(self, outcomes: Iterable[Outcome]) -> Outcome | None:
        """Return the latest of the outcomes that leaves this request nothing to do, or None."""
        own, own_id = (self.feed, self.delivery.id), self.id
        later = (o for o in outcomes if (o.feed, o.delivery_id) == own and o.seq > self.after)
        answers = (o for o in later if o.load_id == own_id or self._is_settled_by(o))
        return max(answers, key=lambda outcome: outcome.seq, default=None)

    def _is_settled_by(self, another: Outcome) -> bool:
        """Say whether another request's outcome for the same delivery makes this request needless."""
        if self.undo:
            return another.status == Status.UNDONE
        # Any outcome but a failure settles a load. That includes an undo, or else a slow job would bring the
        # undone rows back.
        return another.status != Status.FAILED


@dataclass(frozen=True)
class Interruption:
    """The result of a load that got no outcome from its job.

    The load's ticket stays open, and the sweep launches it again.
    """

    load_id: str
    cause: str


def staging_folder(load_id: str) -> str:
    """Return the work bucket's folder for a load's staged files. Closing the load's ticket clears it."""
    return f"staging/{load_id}/"


def interruption_key(load_id: str) -> str:
    """Return the key under which a job that couldn't finish a load stores the cause."""
    return f"{staging_folder(load_id)}interrupted"


def lacking_secret_key(load_id: str) -> str:
    """Return the key of the note which says that a load's last job ran to its end, and lacked a secret."""
    return f"{staging_folder(load_id)}lacks_secret"
