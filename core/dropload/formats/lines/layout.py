"""The one list of the rules that say which lines are rows, and the layout that reads a file by them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from dropload.checking.columns import trimmed
from dropload.checking.records import Records
from dropload.feeds import Feed
from dropload.formats.columns.extras import as_objects
from dropload.formats.columns.unpivot import unpivoted
from dropload.formats.layout import Chunk, Chunks, Conclusion, Layout, Reading
from dropload.formats.lines.ends import CountingLastRow, Ends
from dropload.formats.lines.headers import RepeatedHeader
from dropload.formats.lines.plain import BelowTheHeader, LikeTheComments, NoRowsByTheFeed
from dropload.formats.lines.rule import LineRule, WholeFile
from dropload.formats.lines.second_table import SecondTable
from dropload.formats.lines.sieve import Sieve
from dropload.formats.lines.table import Columns, Table
from dropload.formats.lines.texts import TextBesideTheRows
from dropload.formats.lines.totals import Totals
from dropload.formats.text.left_out import LeftOut
from dropload.formats.text.trailers import Trailer

Rules = Sequence[LineRule]
Sifted = Mapping[type[LineRule], Any]  # One chunk's evidence, by rule.


def line_rules(
    ends: Ends, comment_mark: str, splitting: Rules, fitting: Rules, texts: TextBesideTheRows
) -> Rules:
    """Return the rules in order. The first that takes a record decides its fate.

    A format adds its own: for the records that it can't split, and for those that don't fit its columns.
    """
    return (
        NoRowsByTheFeed(ends.trailer, verdicts=ends.by_place),
        LikeTheComments(comment_mark),
        BelowTheHeader(ends),
        *splitting,
        RepeatedHeader(),
        Totals(ends.last.line if ends.last else 0),
        SecondTable(ends.first.line if ends.first else 0),
        CountingLastRow(ends),
        *fitting,
        texts,
    )


@dataclass(frozen=True)
class LinesLayout(Layout[Sifted]):
    columns: Columns
    ends: Ends
    rules: Rules

    @abstractmethod
    def split(self, chunk: Chunk) -> Table: ...

    @abstractmethod
    def extra_columns(self, evidence: Sequence[Sifted]) -> dict[int, str]:
        """Return the name of each undeclared column that these chunks have, by its position."""

    def _sifted(self, chunk: Chunk, feed: Feed, rules: Rules) -> tuple[Sieve, Sifted]:
        sieve, evidence = Sieve(self.split(chunk), self.columns, feed), {}
        for rule in rules:
            for verdict in rule.verdicts:
                sieve.follow(verdict)
            evidence[type(rule)] = rule.sift(sieve)
        return sieve, evidence

    def read(self, chunk: Chunk, feed: Feed) -> Reading[Sifted]:
        sieve, evidence = self._sifted(chunk, feed, self.rules)
        records, column = self._remaining(sieve), sieve.table.column
        if feed.extra_columns == "keep":
            named = self.extra_columns([evidence]).items()
            extra = [(name, trimmed(column(at, sieve.rows))) for at, name in named]
            records.extra = as_objects(extra, len(sieve.rows))
        return Reading(self._as_rows(records, sieve), evidence, sieve.left_out, records.count)

    def glance(self, chunk: Chunk, feed: Feed) -> Records:
        sieve, _ = self._sifted(chunk, feed, [r for r in self.rules if isinstance(r, NoRowsByTheFeed)])
        return self._as_rows(self._remaining(sieve), sieve)

    def _remaining(self, sieve: Sieve) -> Records:
        table, good = sieve.table, sieve.rows
        columns = {name: table.column(position, good) for name, position in self.columns.positions.items()}
        columns |= {name: pa.repeat(text, len(good)) for name, text in self._texts.items()}
        return Records(table.lines[good], columns, lambda rows: table.raw(good[rows]), sieve.rejects)

    def _as_rows(self, records: Records, sieve: Sieve) -> Records:
        """Give each cell a record of its own, if the feed has `unpivot`."""
        if not sieve.feed.unpivot:
            return records
        cells = [(name, sieve.table.column(at, sieve.rows)) for at, name in self.columns.unpivoted.items()]
        return unpivoted(records, cells, sieve.feed.unpivot)

    @property
    def _texts(self) -> Mapping[str, str]:
        return next(rule.values for rule in self.rules if isinstance(rule, TextBesideTheRows))

    def revised(self, seen: Sequence[Sifted], chunks: Chunks, feed: Feed) -> Self:
        def sifted(index: int) -> Sieve:  # By as many rules as are settled when it is called.
            return self._sifted(chunks[index], feed, settled)[0]

        file, settled = WholeFile(self.columns, feed, chunks, self.split, sifted), list[LineRule]()
        for rule in self.rules:
            settled.append(rule.settled([chunk[type(rule)] for chunk in seen], file))
        return replace(self, rules=settled)

    def reads_alike(self, other: Any, lines: range) -> bool:
        pairs = zip(self.rules, other.rules, strict=True)
        return not any(settled.sifts_otherwise(presumed, lines) for presumed, settled in pairs)

    def conclude(self, seen: Sequence[Sifted], feed: Feed) -> Conclusion:
        extra = {name: f"field {at + 1}" for at, name in self.extra_columns(seen).items()}
        notes = tuple(note for rule in self.rules for note in rule.notes)
        doubt = next((rule.doubted_total for rule in self.rules if rule.doubted_total), None)
        found = {*self.columns.positions, *self._texts, *feed.unpivoted_columns}
        return Conclusion(frozenset(found), extra, notes, doubt)

    def closing_trailer(self) -> Trailer | None:
        return self.ends.trailer

    def left_out(self, rows_read: int) -> LeftOut:
        verdicts = (verdict for rule in self.rules for verdict in rule.verdicts if not verdict.reason)
        trailer = self.ends.trailer.left_out(rows_read) if self.ends.trailer else LeftOut()
        return sum((LeftOut.of(verdict.why, verdict.lines) for verdict in verdicts), trailer)
