"""Finds the formulas that were saved without a result, as scripts write them. They would look blank, or 0."""

import re
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from dropload.limits import MIB

_WITHOUT_RESULT = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v>(0?)</v>)?</c>'
)
_WITH_RESULT = re.compile(rb"</f><v>(?!0?</v>)")
_RELATIONS = "xl/_rels/workbook.xml.rels"

Cells = list[tuple[int, int]]


def uncalculated(file: Path, sheet: str) -> Cells:
    """Each one's row and column, from 0."""
    if not is_zipfile(file):
        return []
    with ZipFile(file) as archive:
        for part in _parts_of(archive, sheet):
            blank, zero, has_results = _cells(archive, part)
            # XlsxWriter saves 0 for each, and asks the next program to calculate.
            is_pending = not has_results and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            return blank + zero * is_pending
    return []


def _parts_of(archive: ZipFile, sheet: str) -> list[str]:
    if _RELATIONS not in archive.namelist():
        return []
    targets = {r.get("Id"): r.get("Target", "") for r in ElementTree.fromstring(archive.read(_RELATIONS))}
    entries = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [id for e in entries if e.get("name") == sheet for key, id in e.items() if key.endswith("}id")]
    parts = (str(PurePosixPath("xl", targets.get(id, ""))).lstrip("/") for id in ids)
    return [part for part in parts if part in archive.namelist()]


def _cells(archive: ZipFile, part: str) -> tuple[Cells, Cells, bool]:
    """The formulas without a result, those whose result is 0, and whether any has another."""
    blank: Cells = []
    zero: Cells = []
    rest, has_results = b"", False
    with archive.open(part) as stream:
        while block := stream.read(MIB):
            whole, end, rest = (rest[-MIB:] + block).rpartition(b"</c>")
            if b"><f" in whole:
                has_results = has_results or bool(_WITH_RESULT.search(whole))
                for letters, row, result in _WITHOUT_RESULT.findall(whole + end):
                    column = sum((c - 64) * 26**n for n, c in enumerate(reversed(letters)))
                    (zero if result else blank).append((int(row) - 1, column - 1))
    return blank, zero, has_results
