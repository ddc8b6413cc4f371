"""Finds where an XML document keeps its records."""

import tempfile
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dropload import limits
from dropload.errors import UsageError
from dropload.feeds import Feed
from dropload.formats.columns.headers import check_width
from dropload.formats.excel.books import opened
from dropload.formats.markup.parsing import XmlHandler, local, parse_xml, too_deep
from dropload.formats.markup.spreadsheet_xml import NAMESPACE
from dropload.formats.markup.xml_records import xml_records
from dropload.formats.opening.stream import Content
from dropload_cli.drafting.documents import beside_the_records
from dropload_cli.drafting.paths import shape_of_records
from dropload_cli.drafting.shape import Shape, no_table

Steps = tuple[str, ...]


class _Census(XmlHandler):
    def __init__(self) -> None:
        self.counts = Counter[Steps]()  # How many elements and attributes there are at each path.
        self._path: Steps = ()

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if not self._path and tag == f"{{{NAMESPACE}}}Workbook":
            raise UsageError(
                "It is a workbook in Excel's 2003 XML. Name it .xls, or give a feed format: excel."
            )
        self._path += (local(tag),)
        self.counts.update([self._path, *((*self._path, f"@{local(name)}") for name in attributes)])
        check_width(len(self.counts))
        if len(self._path) > limits.XML_DEPTH:
            raise too_deep()

    def end(self, tag: str) -> None:
        self._path = self._path[:-1]

    def children(self, path: Steps) -> list[Steps]:
        return [other for other in self.counts if other[:-1] == path]

    def weight(self, path: Steps) -> int:
        return sum(count for other, count in self.counts.items() if other[: len(path)] == path)


def xml_shape(content: Content, feed: Feed) -> Shape:
    with tempfile.TemporaryDirectory(prefix="dropload-") as scratch:
        with (copy := Path(scratch, "copy")).open("wb") as file:
            file.writelines(content.blocks())
        with opened(copy) as document:
            deque(parse_xml(document, census := _Census(), feed.encoding), 0)
        if not census.counts:
            raise no_table("it is empty")
        path = _path_of_records(census)
        records = ".".join(step.replace(".", "_") for step in path)  # Names match whatever their punctuation.
        with opened(copy) as document:
            shape = shape_of_records(xml_records(document, feed.model_copy(update={"records": records})))
    beside = [
        "../" * (len(path) - depth) + other[-1]
        for depth in range(1, len(path))
        for other in census.children(path[:depth])
        if other != path[: depth + 1] and other[-1] not in ("@schemaLocation", "@noNamespaceSchemaLocation")
    ]
    return replace(shape, keys={"records": records}, doubts=beside_the_records(beside) + shape.doubts)


def _path_of_records(census: _Census) -> Steps:
    """Go down to the heaviest child, until that repeats. If none does, stop below the wrappers."""
    path = record = census.children(())[0]
    while elements := [child for child in census.children(path) if not child[-1].startswith("@")]:
        heaviest = max(elements, key=census.weight)
        if census.counts[heaviest] > 1 and (census.children(heaviest) or len(elements) == 1):
            return heaviest
        if not census.children(heaviest):
            break
        if record == path and (len(census.children(path)) == 1 or len(path) == 1):
            record = heaviest
        path = heaviest
    return record
