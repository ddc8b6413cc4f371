"""Finds the formulas that were saved without a result, as scripts write them. They would look blank."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from dropload.limits import MIB

_WITHOUT_RESULT = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_RELATIONS = "xl/_rels/workbook.xml.rels"


def uncalculated(file: Path, sheet: str) -> list[tuple[int, int]]:
    """Each one's row and column, from 0."""
    if not is_zipfile(file):
        return []
    with ZipFile(file) as archive:
        return [cell for part in _parts_of(archive, sheet) for cell in _cells(archive, part)]


def _parts_of(archive: ZipFile, sheet: str) -> list[str]:
    if _RELATIONS not in archive.namelist():
        return []
    targets = {r.get("Id"): r.get("Target", "") for r in ElementTree.fromstring(archive.read(_RELATIONS))}
    entries = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [id for e in entries if e.get("name") == sheet for key, id in e.items() if key.endswith("}id")]
    parts = (str(PurePosixPath("xl", targets.get(id, ""))).lstrip("/") for id in ids)
    return [part for part in parts if part in archive.namelist()]


def _cells(archive: ZipFile, part: str) -> Iterator[tuple[int, int]]:
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(MIB):
            whole, end, rest = (rest[-MIB:] + block).rpartition(b"</c>")
            for letters, row in _WITHOUT_RESULT.findall(whole + end) if b"><f" in whole else ():
                yield int(row) - 1, sum((c - 64) * 26**n for n, c in enumerate(reversed(letters))) - 1
