"""Helpers for Arrow arrays of text, and for moving between Arrow and NumPy with little copying."""

import unicodedata
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2
from numpy.typing import NDArray

from dropload.tables import Field

Numbers = NDArray[Any]
Mask = NDArray[np.bool_]

_FEW_TEXTS = 50
# In UTF-8, this begins U+0300, the first combining accent. Text with only earlier characters is always NFC.
_FIRST_COMBINING_BYTE = 0xCC
ARROW_TYPES = {
    "string": pa.string(),
    "int64": pa.int64(),
    "float64": pa.float64(),
    "numeric": pa.decimal128(38, 9),
    "bool": pa.bool_(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "datetime": pa.timestamp("us"),
    "timestamp": pa.timestamp("us", "UTC"),
}


def arrow_schema(fields: Sequence[Field]) -> pa.Schema:
    return pa.schema([(field.name, ARROW_TYPES[field.type]) for field in fields])


def to_mask(flags: pa.Array) -> Mask:
    """Convert Arrow booleans to a NumPy mask, in which NULL is false."""
    mask: Mask = (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)
    return mask


def in_one_piece(values: pa.ChunkedArray) -> pa.Array:
    """Return a table's column as one array. Arrow's own method would copy even a single piece."""
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def texts(offsets: Numbers, data: bytes) -> pa.Array:
    """Build an Arrow string array that views `data`, cut at `offsets`."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def offsets_of(text: pa.Array) -> Numbers:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, text.offset * 4)


def bytes_of(text: pa.Array) -> bytes:
    offsets = offsets_of(text)
    return bytes(text.buffers()[2][int(offsets[0]) : int(offsets[-1])]) if offsets[-1] > offsets[0] else b""


def hashes(text: pa.Array) -> Numbers:
    """Return each text's CRC-32, which is the same in every process. Arrow has no such function."""
    return np.fromiter(map(zlib.crc32, text.fill_null("").cast(pa.binary()).to_pylist()), np.int64, len(text))


class Slices:
    """Byte ranges of one buffer, in ascending order. Arrow can copy any selection of them in one call."""

    def __init__(self, data: bytes, starts: Numbers, ends: Numbers) -> None:
        offsets = np.zeros(2 * len(starts) + 1, np.int32)
        offsets[1::2], offsets[2::2] = starts, ends
        self._gaps_and_slices = texts(offsets, data)

    def take(self, indexes: Numbers) -> pa.Array:
        return pc.take(self._gaps_and_slices, 2 * indexes + 1, boundscheck=False)


def map_distinct(values: pa.Array, function: Callable[[Any], Any], type: pa.DataType) -> pa.Array:
    """Apply a Python function to an array, calling the function only once for each distinct value."""
    encoded = values.dictionary_encode()
    return pa.array([function(value) for value in encoded.dictionary.to_pylist()], type).take(encoded.indices)


def is_one_of(text: pa.Array, words: Sequence[str]) -> Mask:
    """Mark the texts that equal one of a few short words.

    For speed, only the texts with a word's length and last byte are compared in full.
    """
    offsets, possible = offsets_of(text), np.zeros((256, 256), np.bool_)
    if offsets[-1] == offsets[0]:
        return to_mask(pc.is_in(text, pa.array(words)))
    for word in map(str.encode, words):
        possible[len(word), word[-1]] = True
    last_bytes = np.frombuffer(text.buffers()[2], np.uint8).take(offsets[1:] - 1, mode="clip")
    found: Mask = possible.take(np.diff(offsets) << 8 | last_bytes, mode="clip")
    if found.any():
        found[found] = to_mask(pc.is_in(text.filter(found), pa.array(words)))
    return found


def nfc(values: pa.Array) -> pa.Array:
    """Normalise an array of strings to Unicode NFC. Return an array of any other type unchanged."""
    if values.type != pa.string() or not (data := values.buffers()[2]):
        return values
    if np.frombuffer(data, np.uint8).max() < _FIRST_COMBINING_BYTE:
        return values
    may_change = pc.match_substring_regex(values, r"[^\x00-\x{2ff}]").fill_null(False)
    return pc.replace_with_mask(
        values, may_change, map_distinct(values.filter(may_change), _nfc, pa.string())
    )


def _nfc(text: str) -> str:
    # No language has 32 accents in a row, and normalising such a run takes quadratic time.
    if len(text) > 1_000 and pc.match_substring_regex(text, r"\pM{32}").as_py():
        return text
    return unicodedata.normalize("NFC", text)


def may_hold(data: bytes, words: Sequence[str]) -> bool:
    """Return False if `data` holds none of the lower-case `words`, in any letter case. True proves nothing.

    Only the words' beginnings are looked for, which is several times as fast as RE2's search: three letters
    of an ASCII word, and the first byte of any other.
    """
    others = (case.encode()[0] for word in words if not word.isascii() for case in (word, word.upper()))
    if any(byte in data for byte in set(others)):
        return True
    starts = {word[:3].encode() for word in words if word.isascii()}
    there = {letter for letter in set(b"".join(starts)) if letter in data or letter & ~32 in data}
    # A step fits the CPU cache.
    starts, step = {start for start in starts if there.issuperset(start)}, 1 << 18
    for at in range(0, len(data), step) if starts else ():
        lower = np.frombuffer(data, np.uint8)[at : at + step + 2] | 32
        is_letter = {letter: lower == letter for start in starts for letter in start[:2]}
        for a, b, c in starts:
            if (pairs := is_letter[a][:-2] & is_letter[b][1:-1]).any() and (pairs & (lower[2:] == c)).any():
                return True
    return False


def holding_a_match(values: pa.Array, pattern: str) -> Mask:
    """Mark the texts in which an RE2 expression is found.

    Arrow compiles the expression at each call, which takes up to 10 ms with Unicode's classes. So a few texts
    are searched one by one, with an expression that is compiled once.
    """
    if len(values) > _FEW_TEXTS:
        return to_mask(pc.match_substring_regex(values, pattern)).copy()
    search = re2.compile(pattern).search
    return np.array([text is not None and bool(search(text)) for text in values.to_pylist()], np.bool_)
