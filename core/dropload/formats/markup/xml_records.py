"""Writes an XML document's records as JSON Lines, which are then read as any others are.

An attribute becomes a key like `@id`. An element becomes its text, or an object if it has attributes or
children, with any text under `#text`. Elements of one name become a list.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dropload import limits
from dropload.codes import Reason
from dropload.errors import Refusal
from dropload.feeds import Feed
from dropload.formats.columns.headers import fold
from dropload.formats.columns.nesting import paths_of
from dropload.formats.json.holders import Holder, keys_of_holders
from dropload.formats.json.values import INNER_TEXT, TEXT
from dropload.formats.markup.parsing import XmlHandler, local, parse_xml, too_deep
from dropload.formats.opening.stream import Content
from dropload.wording import NAMES_LEFT_OUT, listing

_SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"  # Attributes such as `nil` are no data.
_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def xml_records(content: Content, feed: Feed) -> Iterator[str]:
    """Yield each record at the feed's `records`, or else each child of the root, as a line of JSON."""
    handler = _Records(feed)
    for _ in parse_xml(content, handler, feed.encoding):
        while handler.ready:
            ready, handler.ready = handler.ready, []
            yield from (record for records in ready for record in records)
    if handler.other_names and not handler.has_met_a_record:
        message = f"The document has nothing at {feed.records!r}, the feed's records."
        met = f" The elements on the way are {listing(list(handler.other_names))}."
        raise Refusal(Reason.RECORDS, message + met, discreet=f"{message} {NAMES_LEFT_OUT}")


class _Expected:
    """What the feed's paths expect of an element, so that a list of one is still a list."""

    def __init__(self) -> None:
        self.is_list = False
        self.children: dict[str, _Expected] = {}  # By folded name. An element that has any is an object.

    @classmethod
    def of(cls, feed: Feed) -> "_Expected":
        record = cls()
        for steps in (steps for paths in paths_of(feed).values() for steps in paths.values()):
            expected = record
            for step in steps:
                if isinstance(step, int):
                    expected.is_list = True
                else:
                    expected = expected.children.setdefault(fold(step), cls())
        return record


_PLAIN = _Expected()


class _Element:
    """An open element whose value is being built."""

    __slots__ = ("expected", "has_children", "has_text", "members", "text_from")

    def __init__(self, attributes: Mapping[str, str], expected: _Expected, text_from: int) -> None:
        self.members: dict[str, Any] = _members(attributes) if attributes else {}
        self.expected, self.text_from = expected, text_from
        self.has_text = self.has_children = False

    def add(self, name: str, value: Any, is_list: bool) -> None:
        self.has_children = True
        if name not in self.members:
            self.members[name] = [value] if is_list else value
        elif isinstance(earlier := self.members[name], list):
            earlier.append(value)
        else:
            self.members[name] = [earlier, value]

    def value(self, texts: list[str]) -> Any:
        if self.has_children and not self.has_text:
            return self.members
        text = "".join(texts[self.text_from :])
        return {INNER_TEXT: text, **self.members} if self.members or self.expected.children else text


def _members(attributes: Mapping[str, str]) -> dict[str, str]:
    return {f"@{local(name)}": v for name, v in attributes.items() if not name.startswith(_SCHEMA_INSTANCE)}


class _Records(XmlHandler):
    def __init__(self, feed: Feed) -> None:
        self.ready: list[Iterable[str]] = []
        self.has_met_a_record = False
        self.other_names: dict[str, None] = {}  # Some elements that stand where the path expects another.
        self._path = (feed.records or "*.*").replace("[]", "").split(".")
        self._expected, self._keys = _Expected.of(feed), keys_of_holders(feed)
        self._depth = self._deepest = 0  # The second is how far along the path the document has gone.
        # The open elements on the path, above the records.
        self._ancestors: list[tuple[Holder | None, _Element]] = []
        self._open: list[_Element] = []  # A record, or a value of a holder, and the open elements within it.
        self._texts: list[str] = []
        self._size = self._size_of_holders = 0  # The first includes the second.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.XML_DEPTH:
            raise too_deep()
        if self._open:
            inner = self._open[-1].expected.children
            self._build(attributes, inner.get(fold(local(tag)), _PLAIN) if inner else _PLAIN)
        elif self._depth == len(self._ancestors) + 1:
            self._start_below_ancestors(local(tag), attributes)

    def _start_below_ancestors(self, name: str, attributes: Mapping[str, str]) -> None:
        level = len(self._path) - self._depth
        if not self._is_on_the_path(name):
            if self._ancestors and (holder := self._ancestors[-1][0]) and holder.wants(name):
                self._build(attributes, self._expected_of_holder(name, level + 1))
            elif len(self._ancestors) >= self._deepest and len(self.other_names) < 100:
                self.other_names[name[:100]] = None
        elif level:
            if self._depth > self._deepest:
                self._deepest, self.other_names = self._depth, {}
            holder = Holder(level, self._keys[level]) if level in self._keys else None
            self._ancestors.append((holder, _Element(attributes, _PLAIN, 0)))
        else:
            self.has_met_a_record = True
            self._build(attributes, self._expected)

    def _is_on_the_path(self, name: str) -> bool:
        step = self._path[len(self._ancestors)]
        return step == name or step == "*" or fold(step) == fold(name)

    def _expected_of_holder(self, name: str, level: int) -> _Expected:
        return self._expected.children.get(fold("../" * level + name), _PLAIN)

    def _build(self, attributes: Mapping[str, str], expected: _Expected) -> None:
        self._open.append(_Element(attributes, expected, len(self._texts)))
        self._grow(20 + sum(map(len, attributes.values())) if attributes else 20)

    def data(self, text: str) -> None:
        if self._open:
            self._texts.append(text)
            self._open[-1].has_text |= not text.isspace()
            self._grow(len(text))

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > limits.RECORD_BYTES:
            message = (
                f"An element is over the limit of {limits.RECORD_BYTES // limits.MIB} MiB for a record. "
                "If it holds the records, say where under records in the feed."
            )
            raise Refusal(Reason.RECORD_TOO_LONG, message)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if self._open:
            element = self._open.pop()
            if self._open:
                self._open[-1].add(local(tag), element.value(self._texts), element.expected.is_list)
            else:
                self._finish(local(tag), element)
        elif self._depth < len(self._ancestors):
            self._close_ancestor(*self._ancestors.pop())

    def _finish(self, name: str, element: _Element) -> None:
        """Pass on a record, or give a holder one of its values."""
        value, self._texts = element.value(self._texts), []
        if not self._is_on_the_path(name):
            self._ancestors[-1][1].add(name, value, element.expected.is_list)
            self._size_of_holders = self._size
            return
        record = value if isinstance(value, dict) else {INNER_TEXT: value}
        text, self._size = record.pop(INNER_TEXT, ""), self._size_of_holders
        self._emit([_ENCODE({TEXT: text, **record} if element.has_text else record)])

    def _close_ancestor(self, holder: Holder | None, element: _Element) -> None:
        if holder:
            self._size = self._size_of_holders = 0
            for name in filter(holder.wants, element.members):
                holder.note(name, _ENCODE(element.members[name]))
            self._emit(holder.release())

    def _emit(self, records: Iterable[str]) -> None:
        if holder := next((holder for holder, _ in reversed(self._ancestors) if holder), None):
            holder.hold(records)
        else:
            self.ready.append(records)
