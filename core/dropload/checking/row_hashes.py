"""Hashes rows by their typed values, so that order, spelling and format don't matter.

The smallest hashes of each load are stored, and compared with those of later files. So no hash may ever
change. Hashes only point to loads that are worth comparing, and the comparison itself is exact.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dropload import limits
from dropload.checking.arrays import Numbers, hashes, in_one_piece, offsets_of

_ODD = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_BY_WORDS = 64  # In bytes. One call for a longer text is quicker than a pass for each word.
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


@dataclass(frozen=True)
class Smallest:
    """The smallest distinct hashes of some rows, and the sum of all their hashes."""

    hashes: Numbers
    total: int

    @classmethod
    def of(cls, row_hashes: Numbers) -> "Smallest":
        few, most = row_hashes, 4 * limits.SAMPLED_ROWS
        if len(row_hashes) > most:  # Hashes are spread evenly, so about that many lie below this one.
            few = row_hashes[row_hashes <= -(2**63) + 2**64 * most // len(row_hashes)]
        if len(distinct := np.unique(few)) < limits.SAMPLED_ROWS and few is not row_hashes:
            distinct = np.unique(row_hashes)
        return cls(distinct[: limits.SAMPLED_ROWS].copy(), int(row_hashes.view(np.uint64).sum()))

    @classmethod
    def of_all(cls, parts: Sequence["Smallest"]) -> "Smallest":
        distinct = np.unique(np.concatenate([part.hashes for part in parts]))
        return cls(distinct[: limits.SAMPLED_ROWS], sum(part.total for part in parts) % 2**64)


def hash_rows(rows: pa.Table, columns: Iterable[str]) -> Numbers:
    """Return each row's hash as an int64. A NULL adds nothing, so a new column leaves it unchanged."""
    total = np.zeros(len(rows), np.uint64)
    for name in columns:
        values = in_one_piece(rows[name])
        if values.null_count < len(values):
            own = _scrambled(_as_words(values) + _seed_of(name))
            if values.null_count:
                own *= values.is_valid().to_numpy(zero_copy_only=False)
            total += own
    return _scrambled(total).view(np.int64)


def _scrambled(words: Numbers) -> Numbers:
    """Spread every bit of each word over all of its bits, in place."""
    words ^= words >> np.uint64(32)
    words *= _ODD
    words ^= words >> np.uint64(29)
    words *= _ODD
    words ^= words >> np.uint64(32)
    return words


def _as_words(values: pa.Array) -> Numbers:
    """Reduce each value to 64 bits. Those of a NULL mean nothing."""
    if values.type == pa.string():
        return _text_as_words(values)
    if values.type == pa.bool_():
        values = values.cast(pa.int64())
    width = values.type.byte_width
    stored = np.frombuffer(values.buffers()[1], f"<u{min(width, 8)}", offset=values.offset * width)
    if width == 16:
        folded: Numbers = stored[0 : 2 * len(values) : 2] + stored[1 : 2 * len(values) : 2] * _ODD
        return folded
    return stored[: len(values)].astype(np.uint64, copy=False)


def _text_as_words(texts: pa.Array) -> Numbers:
    offsets = offsets_of(texts)
    starts, sizes = offsets[:-1] - np.intp(offsets[0]), np.diff(offsets).astype(np.intp)
    data = bytes(texts.buffers()[2][int(offsets[0]) : int(offsets[-1])]) + bytes(8)
    word_at = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # The eight bytes from each position on.
    words: Numbers = (word_at[starts] & _MASKS.take(sizes, mode="clip")) + sizes.view(np.uint64) * _ODD
    rows = np.flatnonzero((sizes > 8) & (sizes <= _LONGEST_BY_WORDS))
    for done in range(8, _LONGEST_BY_WORDS, 8):
        left = sizes[rows] - done
        words[rows] = _scrambled(words[rows]) + (
            word_at[starts[rows] + done] & _MASKS.take(left, mode="clip")
        )
        if not len(rows := rows[left > 8]):
            break
    if len(long := np.flatnonzero(sizes > _LONGEST_BY_WORDS)):
        words[long] += hashes(texts.take(long)).view(np.uint64) * _ODD
    return words


def _seed_of(column: str) -> np.uint64:
    """Return a number for a column's name, so that one value hashes differently in two columns."""
    return np.uint64(zlib.crc32(column.lower().encode()) * int(_ODD) % 2**64)
