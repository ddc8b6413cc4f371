"""What a format must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from dropload.checking.records import Records
from dropload.feeds import Feed
from dropload.formats.cutting import Piece
from dropload.formats.stream import Content


class Reader(ABC):
    """Learns about one file while it cuts it, and then travels with each chunk to read it."""

    def __init__(self) -> None:
        self.notes: list[str] = []  # For the load's record.
        self.sample: Piece | None = None  # The first part, which is the same for every chunk size.
        self.implies_point = True  # Whether the format suggests a decimal point.
        self.typed: frozenset[str] = frozenset()  # Columns that aren't text in the file.
        self.decimal_comma: frozenset[str] = frozenset()  # Columns that were settled that way.

    @abstractmethod
    def cut(self, content: Content, feed: Feed, size: int) -> Iterator[Piece]:
        """Go through the whole file once."""

    @abstractmethod
    def read(self, piece: Piece, feed: Feed) -> Records: ...

    def conclude(self, keys: frozenset[str], feed: Feed) -> list[str]:
        """The notes for the record, once every chunk's keys are known. May refuse the file."""
        return self.notes
