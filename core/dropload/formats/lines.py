"""Where lines end: at LF, CR LF or a lone CR."""

import numpy as np

from dropload.arrays import Mask

LF, CR = b"\n\r"


def line_ends(data: bytes) -> Mask:
    """Marks each line end's first byte."""
    buffer = np.frombuffer(data, np.uint8)
    ends: Mask = buffer == LF
    if b"\r" in data:
        returns = buffer == CR
        ends[1:] &= ~returns[:-1]
        ends |= returns
    return ends


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(line_ends(data)))


def line_start(data: bytes, position: int, floor: int = 0) -> int:
    after_lf = max(data.rfind(b"\n", floor, position) + 1, floor)
    return max(data.rfind(b"\r", after_lf, position) + 1, after_lf)


def whole_lines(data: bytes) -> int:
    """The length up to the last line end. A closing CR waits, since an LF may follow it."""
    return line_start(data, len(data) - data.endswith(b"\r"))
