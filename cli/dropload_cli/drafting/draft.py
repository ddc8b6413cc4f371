"""Works out a feed's keys and columns from sample files. It loses no column or record without saying so."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from dropload import limits
from dropload.checking.records import Records
from dropload.commit.modes.append import Append
from dropload.errors import TransientError
from dropload.feeds import Feed
from dropload.feeds.base import TIMES
from dropload.loads import Delivery, Interruption, Load
from dropload.seams import Store
from dropload.steps.chunks import StoredChunks
from dropload.steps.settle_member import StagedMember, with_layout_settled
from dropload.steps.staged_load import stage_load
from dropload.wording import count
from dropload_cli.drafting.columns import columns_for
from dropload_cli.drafting.finding import shape_of
from dropload_cli.drafting.footers import notes_to_skip
from dropload_cli.drafting.samples import data_in, date_in_names, folder_fields, parts_of
from dropload_cli.drafting.shape import Field, Keys, Shape, no_table
from dropload_cli.drafting.suggestions import suggestions
from dropload_cli.drafting.types import ERROR_CELLS, Guess, guess_types


@dataclass(frozen=True)
class Draft:
    keys: Keys  # The feed's keys that say how to read a file, such as `encoding`.
    columns: list[tuple[Keys, Guess]]
    doubts: list[str]  # What a person should decide, besides the note on each column's guess.
    shape: Shape


def feed_of(keys: Keys, columns: Sequence[Keys] = ({"name": "c", "type": "string"},)) -> Feed:
    try:
        return Feed.model_validate(
            {"name": "draft", "match": "**", "write": Append.name, "columns": columns} | keys
        )
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise no_table(f"it would need {count(len(columns), 'column')}, and {why}") from None


def draft_feed(store: Store, samples: Sequence[Delivery], encoding: str) -> Draft:
    """Draft a feed that reads all of the samples.

    The first sample decides the layout. The other samples must share that layout, but may have other columns.
    """
    keys: Keys = {} if encoding == "utf-8" else {"encoding": encoding}
    shape, *others = (shape_of(data_in(sample)[0], store, feed_of(keys)) for sample in samples)
    if parts := parts_of(samples[0]):
        keys["parts"] = parts.model_dump(exclude_none=True)
    shape = replace(shape, keys=keys | shape.keys, fields=shape.fields + folder_fields(samples[0], shape))
    reading = _Reading(store, samples, [shape, *others])
    if (fuller := reading.with_the_rest()) != shape:
        reading = _Reading(store, samples, [fuller, *others])
    shape, guesses = reading.shape, reading.guesses()
    columns = list(zip(reading.columns, guesses, strict=True))
    doubts = shape.doubts + suggestions(shape, guesses)
    if others and all("may_be_absent" in column for column in reading.columns):
        doubts.insert(0, "No column is in every sample. Are they really files of one feed?")
    has_times = any(guess.type in TIMES for guess in guesses)
    if not has_times and (dated := date_in_names(samples, reading.columns)):
        columns.append(dated)
    return Draft(shape.keys, columns, doubts, shape)


class _Reading:
    """The samples, as the real reader gives them for a feed whose columns are all strings."""

    def __init__(self, store: Store, samples: Sequence[Delivery], shapes: Sequence[Shape]) -> None:
        self._store, self._year, self.shape = store, samples[0].created.year, shapes[0]
        self.columns = columns_for(shapes)
        lenient = [column | {"null_values": ERROR_CELLS} for column in self.columns]
        # Error cells are read as values, to get their words into the draft, unless the feed gets too large.
        is_lenient = self.shape.headers is not None and len(json.dumps(lenient)) < limits.FEED_BYTES / 2
        self._feed = feed_of(self.shape.keys, lenient if is_lenient else self.columns)
        self._members = [member for sample in samples for member in self._read(sample)]

    def _read(self, sample: Delivery) -> list[StagedMember]:
        load = Load(delivery=sample, feed=self._feed.name)
        staged = stage_load(load, self._feed, self._store, Path(), limits.CHUNK_BYTES)
        members = [with_layout_settled(member, self._store, Path()) for member in staged.members]
        errors = [staged.plan.error, *(chunk.error for member in members for chunk in member.chunks)]
        if error := next(filter(None, errors), None):
            raise TransientError(error.cause) if isinstance(error, Interruption) else error
        return members

    def with_the_rest(self) -> Shape:
        """Return the shape with what only whole files show: late nameless values, and closing notes."""
        positions, notes = set[int](), dict[str, int]()
        for member in self._members:
            plan = member.plan
            extra = plan.layout.conclude([report.seen for report in member.reports], self._feed).extra
            positions |= {int(name[6:]) for name in extra if re.fullmatch("field [0-9]+", name)}
            chunks = StoredChunks(
                plan.member.stored, plan.folder, self._store, (c.address for c in member.chunks)
            )
            notes |= {
                pattern: line for line, pattern in notes_to_skip(plan.layout, chunks, self._feed).items()
            }
        shape = replace(
            self.shape, fields=self.shape.fields + [Field("", {"position": at}) for at in sorted(positions)]
        )
        if not notes:
            return shape
        doubt = f"skip_lines: The notes below the table, from line {min(notes.values())} on, are left out."
        keys = shape.keys | {"skip_lines": [*shape.keys.get("skip_lines", ()), *notes]}
        return replace(shape, keys=keys, doubts=[*shape.doubts, doubt])

    def guesses(self) -> list[Guess]:
        in_file = self._feed.model_copy(update={"columns": tuple(self._feed.file_columns)})
        implies_point = all(member.plan.layout.implies_point for member in self._members)
        found = {
            guess.name: guess for guess in guess_types(in_file, self._records, implies_point, self._year)
        }
        return [found.get(column["name"]) or Guess(column["name"]) for column in self.columns]

    def _records(self) -> Iterator[Records]:
        for member in self._members:
            for chunk in member.chunks:
                data = chunk.address.fetch(member.plan.member.stored, self._store)
                yield member.plan.layout.read(data, self._feed).records
