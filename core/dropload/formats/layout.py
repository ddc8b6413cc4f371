"""What a format must provide: a way to cut a file into chunks, and a layout that reads each of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from dropload.checking.records import Records
from dropload.feeds import Feed
from dropload.formats.opening.stream import Content
from dropload.formats.text.left_out import LeftOut
from dropload.formats.text.trailers import Trailer

Seen = TypeVar("Seen")


@dataclass(frozen=True)
class Chunk:
    """A run of whole records from one file."""

    data: bytes
    first_line: int
    offset: int | None = None  # Where `data` lies in the stored object, if the same bytes are there.


class Chunks(ABC):
    """A file's chunks, in order. They are kept in the store, so getting one by its index is a download."""

    @abstractmethod
    def append(self, chunk: Chunk) -> None: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: int) -> Chunk: ...

    @abstractmethod
    def index_at(self, line: int) -> int:
        """Return the index of the chunk that holds this line."""


@dataclass(frozen=True)
class Reading(Generic[Seen]):
    """The result of reading one chunk."""

    records: Records
    seen: Seen  # What the chunk shows about how the whole file must be read.
    left_out: LeftOut = field(default_factory=LeftOut)
    records_sent: int | None = None  # How many records there were before `unpivot`, if the feed has that.


@dataclass(frozen=True)
class Conclusion:
    """What is known about a file's columns once all of its chunks have been read."""

    found: frozenset[str]  # The declared columns that the file has.
    # The file's other columns, each with its position in words that quote nothing, such as "field 5".
    extra: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # For the load's message.
    doubted_total: str | None = None  # How the rows contradict the file's own closing total.


@dataclass(frozen=True)
class Layout(ABC, Generic[Seen]):
    """The facts needed to read any chunk of one file. A layout travels with each chunk, and is immutable."""

    @property
    def implies_point(self) -> bool:
        """Return whether the format suggests that numbers have a decimal point."""
        return True

    @abstractmethod
    def read(self, chunk: Chunk, feed: Feed) -> Reading[Seen]: ...

    def glance(self, chunk: Chunk, feed: Feed) -> Records:
        """Read just well enough to presume a notation. Totals and malformed lines may stay in the records."""
        return self.read(chunk, feed).records

    def revised(self, seen: Sequence[Seen], chunks: Chunks, feed: Feed) -> "Layout[Seen]":
        """Return the layout that fits what all chunks have shown. The affected chunks are then read again."""
        return self

    def reads_alike(self, other: Any, lines: range) -> bool:
        """Return whether the layout `other` reads the chunk with these lines just as this layout does."""
        return bool(self == other)

    @abstractmethod
    def conclude(self, seen: Sequence[Seen], feed: Feed) -> Conclusion:
        """Report the file's columns from what all chunks have shown, or refuse the file."""

    def left_out(self, rows_read: int) -> LeftOut:
        """Return the lines above and below the records."""
        return LeftOut()

    def closing_trailer(self) -> Trailer | None:
        return None


@dataclass(frozen=True)
class Cut:
    """The result of cutting a file into chunks."""

    layout: Layout[Any]
    head: Chunk | None  # The first records, from which the plan presumes a notation.


# A cutter goes through a file once, appending chunks of about the given size. It returns None if the file
# holds nothing.
Cutter = Callable[[Content, Feed, int, Chunks], Cut | None]
