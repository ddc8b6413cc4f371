"""Reads JSON Lines. Numbers keep their spelling, so that none passes through a float."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropload import limits
from dropload.arrays import Numbers, texts
from dropload.checking.records import Records, record_too_long, rejects_table
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.csv.framing import line_ends
from dropload.formats.cutting import Piece, cut
from dropload.formats.flat_json import flat_lines
from dropload.formats.headers import Matcher, check_width
from dropload.formats.reader import Reader
from dropload.formats.stream import Content, Text

# A number becomes bytes and an object a tuple of pairs, which also shows a key that is given twice.
_DECODER = json.JSONDecoder(
    parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode, object_pairs_hook=tuple
)
_STRING = re.compile(r'"(?>[^"\\]*+(?:\\.[^"\\]*+)*)"?')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_UNKNOWN_KEYS = "The object has none of the feed's columns."


class JsonLinesReader(Reader):
    def cut(self, content: Content, feed: Feed, size: int) -> Iterator[Piece]:
        text = Text(content, feed.encoding)
        self.sample = Piece(head_of(text), 1)
        yield from cut(text, size, None)

    def read(self, piece: Piece, feed: Feed) -> Records:
        lines = split_lines(piece.data)
        flat = None if self.decimal_comma else flat_lines(lines)
        mapping = Matcher(feed).match(flat.keys if flat else [])
        if flat is None or mapping.clash or not mapping.positions:
            return self._parse(lines, np.arange(len(lines)), piece.first_line, feed)
        rest = self._parse(lines, np.flatnonzero(~flat.chosen), piece.first_line, feed)
        numbers = np.concatenate([np.flatnonzero(flat.chosen) + piece.first_line, rest.lines])
        order, every = np.argsort(numbers, kind="stable"), np.arange(len(flat.grid))
        text = {}
        for name, others in rest.text.items():
            at = mapping.positions.get(name)
            values = pa.repeat("", len(every)) if at is None else flat.grid.column(at, every)
            text[name] = pa.concat_arrays([values, others]).take(order) if len(others) else values
        numbers = numbers[order]
        raw = _raw(lines, numbers - piece.first_line)
        return Records(numbers, text, raw, rest.rejects, rest.keys | set(flat.keys))

    def _parse(self, lines: pa.Array, chosen: Numbers, first_line: int, feed: Feed) -> Records:
        """Read some of the lines one by one."""
        objects, faults = parse_lines(lines, chosen, first_line)
        matcher = Matcher(feed)
        rows: list[int] = []
        met: set[str] = set()
        cells: dict[str, list[Any]] = {column.name: [] for column in feed.file_columns}
        for keys, (indexes, values) in objects.items():
            met.update(keys)
            check_width(len(met))
            mapping = matcher.match(keys)
            if mapping.clash:
                faults += [(index, "doubled_key", mapping.clash) for index in indexes]
                continue
            if keys and not mapping.positions:
                faults += [(index, "unknown_keys", _UNKNOWN_KEYS) for index in indexes]
                continue
            rows += indexes
            for name, column in cells.items():
                position = mapping.positions.get(name)
                column += [""] * len(indexes) if position is None else values[position :: len(keys)]

        order = np.argsort(rows)
        good = np.array(rows, np.int64)[order]
        text = {
            name: _texts(column, name in self.decimal_comma).take(order) for name, column in cells.items()
        }

        rejects = []
        for reason in {fault[1] for fault in faults}:
            faulty, _, messages = zip(*(fault for fault in faults if fault[1] == reason), strict=True)
            at = np.array(faulty)
            raw = _raw(lines, at)(np.arange(len(at)))
            rejects.append(rejects_table(at + first_line, None, reason, pa.array(messages), raw))
        return Records(good + first_line, text, _raw(lines, good), rejects, frozenset(met))

    def conclude(self, keys: frozenset[str], feed: Feed) -> list[str]:
        """A record may leave a key out, but a column that no record has is missing."""
        if not keys:
            return []
        check_width(len(keys))
        mapping = replace(Matcher(feed).match(sorted(keys)), clash=None)
        mapping.require()
        return mapping.notes()


def head_of(text: Text) -> bytes:
    if re.match(rb"\s*\[\s*\{", text.peek(1000)):
        raise Refusal(
            "unsupported_format", "The file is one JSON array. Send JSON Lines: an object on each line."
        )
    return text.head()[0]


def split_lines(data: bytes) -> pa.Array:
    """Each line, ending in LF."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data += b"" if data.endswith(b"\n") else b"\n"
    return texts(np.concatenate([[0], np.flatnonzero(line_ends(data)) + 1]), data)


def _raw(lines: pa.Array, indexes: Numbers) -> Callable[[Numbers], pa.Array]:
    return lambda rows: pc.ascii_rtrim(lines.take(indexes[rows]), "\n")


def parse_lines(
    lines: pa.Array, chosen: Numbers, first_line: int
) -> tuple[dict[tuple[str, ...], tuple[list[int], list[Any]]], list[tuple[int, str, str]]]:
    """Group the objects by their keys, each group with its line indexes and all its values in a row."""
    objects: dict[tuple[str, ...], tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    faults = []
    decode = _DECODER.raw_decode
    unended = pc.ascii_rtrim(lines.take(chosen), "\n")
    for index, line in zip(chosen.tolist(), unended.to_pylist(), strict=True):
        if len(line) > limits.JSON_DEPTH:
            _check_limits(line, first_line + index)
        if not (line := line.strip()):
            continue
        try:
            pairs, end = decode(line)
            if end < len(line) or type(pairs) is not tuple:
                faults.append((index, "bad_json", "The line must be one JSON object, and nothing else."))
                continue
            if "\\" in line and _SURROGATE_ESCAPE.search(line):
                as_json(pairs).encode()
        except json.JSONDecodeError as error:
            faults.append(
                (index, "bad_json", f"The line isn't JSON: {error.msg} at character {error.pos + 1}.")
            )
        except UnicodeEncodeError:
            faults.append((index, "bad_json", "A \\u escape gives half of a character."))
        else:
            keys, values = zip(*pairs, strict=True) if pairs else ((), ())
            group = objects[keys]
            group[0].append(index)
            group[1].extend(values)
    return objects, faults


def _check_limits(line: str, number: int) -> None:
    if len(line) > limits.RECORD_BYTES // 4 and len(line.encode()) > limits.RECORD_BYTES:
        raise record_too_long(number)
    if line.count("{") + line.count("[") > limits.JSON_DEPTH:
        brackets = re.findall(r"[][{}]", _STRING.sub("", line))
        if any(depth > limits.JSON_DEPTH for depth in accumulate(1 if b in "[{" else -1 for b in brackets)):
            raise Refusal("too_deep", f"The JSON is nested beyond the limit of {limits.JSON_DEPTH}.", number)


def _texts(values: Sequence[Any], decimal_comma: bool) -> pa.Array:
    if decimal_comma:  # That is how the column's strings are written. JSON's own numbers never are.
        values = [value.replace(b".", b",") if type(value) is bytes else value for value in values]
    if not set(map(type, values)) <= {str, bytes, type(None)}:
        values = [
            value if type(value) in (str, bytes) or value is None else as_json(value) for value in values
        ]
    return pa.array(values, pa.string()).fill_null("")


def as_json(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, tuple):
        return "{" + ",".join(f"{as_json(key)}:{as_json(item)}" for key, item in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_json, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
