"""Strict CSV framing: which quotes open and close fields, and which lines are no record at all.

A field is bare, or quoted with optional spaces outside its quotes. A quote within a bare field is
text. Where no record matches, that one line is malformed and framing resumes at the next. The
data comes from `Dialect.masked`, so its quote is always `"`, and its delimiter one byte.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from dropload.checking.arrays import Numbers
from dropload.formats.csv.dialect import COMMENT, Dialect
from dropload.formats.text.lines import CR, LF, line_start

QUOTE = ord('"')
_LINE = re.compile(rb"([^\r\n]*+)(?:\r\n?|\n)?")


@dataclass(frozen=True)
class Frame:
    masked: bytes  # The data, with each quote that is only text replaced by Q. Offsets are unchanged.
    malformed: list[int]  # Where malformed lines start.
    end: int  # Where the last whole record ends.


def frame(data: bytes, dialect: Dialect, *, final: bool = True) -> Frame:
    """Find which quotes in some whole, masked lines enclose fields, and which lines are malformed.

    If more data may follow, `final` is false, and framing stops before a record whose quote is still open.
    """
    position = 0 if dialect.comment and COMMENT in data else _regular_prefix(data, dialect.separator)
    if position == len(data):
        return Frame(data, [], position)
    grammar = _grammar(dialect.separator)
    if not grammar.opening.search(b"\n" + data):  # Inches or JSON in a file that quotes nothing.
        return Frame(data.replace(b'"', b"Q"), [], len(data))
    masked, malformed = bytearray(data), []
    # When a record of several lines fails, `doomed` becomes the start of the line where it failed. Any quote
    # left open at the end of an earlier line would fail at the same place, so lines before `doomed` are tried
    # one at a time. That keeps framing linear.
    doomed = 0
    while True:
        if position < doomed:
            position = _match(grammar.tidy_lines, data, position, doomed).end()
        if position >= doomed:
            position = _match(grammar.tidy_records, data, position, len(data)).end()
        if position == len(data):
            break
        line = _match(_LINE, data, position, len(data))
        if data[position] == COMMENT:
            masked[position : line.end(1)] = line[1].replace(b'"', b"Q")
            position = line.end()
            continue
        state, reach = grammar.attempt(data, position, line.end(1) if position < doomed else len(data))
        if state == "whole":
            masked[position:reach] = grammar.without_bare_quotes(data[position:reach])
            position = _match(_LINE, data, reach, len(data)).end()
        elif state == "open" and not final and position >= doomed:
            break
        else:
            masked[position : line.end(1)] = line[1].replace(b'"', b"Q")
            malformed.append(position)
            doomed = max(doomed, line_start(data, reach, position))
            position = line.end()
    return Frame(bytes(masked), malformed, position)


def continues(data: bytes, dialect: Dialect) -> Literal["open", "whole", "broken"]:
    """Return whether these lines leave open, complete or break a record whose quote opened before them."""
    quoted = b'"' + data
    return _grammar(dialect.separator).attempt(quoted, 0, len(quoted))[0]


def _regular_prefix(data: bytes, delimiter: int) -> int:
    """Return the length of the leading records that are plain RFC 4180, in which quotes simply alternate.

    This is a shortcut: those records need no pass through the slower grammar.
    """
    if b'"' not in data:
        return len(data)
    buffer = np.frombuffer(data, np.uint8)
    quotes: Numbers = np.flatnonzero(buffer == QUOTE)
    borders = np.zeros(256, np.bool_)
    borders[[delimiter, QUOTE, LF, CR]] = True
    fitting = np.empty(len(quotes), np.bool_)
    # A quote at either end of the data has itself for a neighbour, and so fits.
    fitting[0::2] = borders.take(buffer.take(quotes[0::2] - 1, mode="clip"))
    fitting[1::2] = borders.take(buffer.take(quotes[1::2] + 1, mode="clip"))
    if len(quotes) % 2:
        fitting[-1] = False
    if fitting.all():
        return len(data)
    before = buffer[: quotes[fitting.argmin()]]
    breaks = np.flatnonzero((before == LF) | (before == CR))
    outside = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    return int(outside[-1]) + 1 if len(outside) else 0


def _match(pattern: re.Pattern[bytes], data: bytes, start: int, end: int) -> re.Match[bytes]:
    match = pattern.match(data, start, end)
    assert match, "each pattern also matches the empty text"
    return match


class _Grammar:
    def __init__(self, delimiter: int) -> None:
        comma = rf"\x{delimiter:02x}"
        opened = r' *+"(?>[^"]*+(?:""[^"]*+)*)'
        quoted = rf'{opened}" *+'
        quoted_on_one_line = quoted.replace('[^"]', r'[^"\r\n]')
        bare = rf'(?! *+")[^{comma}\r\n]*+'

        def tidy(quoted: str) -> re.Pattern[bytes]:
            field = rf'(?>{quoted}|[^"{comma}\r\n]*+)'
            return re.compile(
                rf"(?>(?:(?!\x{COMMENT:02x})(?>{field}(?:{comma}{field})*(?:\r\n?|\n)))*)".encode()
            )

        self.opening = re.compile(rf'[{comma}\r\n] *+"'.encode())
        self.tidy_records, self.tidy_lines = tidy(quoted), tidy(quoted_on_one_line)
        fields = rf'(?>(?:(?>{quoted}|{bare}){comma})*)(?:{opened}(?:" *+|(?P<open>\Z))|{bare})'
        self._attempt = re.compile(fields.encode())
        self._bare_with_quote = re.compile(
            rf'(?<![^{comma}])(?:{quoted}|([^"{comma}]*+"[^{comma}]*+))'.encode()
        )

    def attempt(self, data: bytes, start: int, end: int) -> tuple[Literal["open", "whole", "broken"], int]:
        """Match one record from `start`. Return "whole", "open" or "broken", and where matching ended."""
        match = _match(self._attempt, data, start, end)
        if match["open"] is not None:
            return "open", end
        return "whole" if match.end() == end or data[match.end()] in (LF, CR) else "broken", match.end()

    def without_bare_quotes(self, record: bytes) -> bytes:
        return self._bare_with_quote.sub(lambda m: m[1].replace(b'"', b"Q") if m[1] else m[0], record)


_grammar = cache(_Grammar)
