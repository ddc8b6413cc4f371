"""Tunes memory management in a process that runs only dropload: a command or a job."""

import atexit
import ctypes
import gc
import os

from dropload.limits import MIB

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for mallopt.


def tune_memory() -> None:
    # Importing Beam makes many lasting objects, and searching them for cycles costs half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Let Arrow share its freed memory with NumPy, which saves a quarter of the peak. Arrow reads this as it
    # is imported, so it works in a command and in a warm process, but not in a cold template.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Keep one chunk's freed arrays for the next, instead of asking the kernel for new pages each time.
    # That saves 5% of a run with 2 million rows.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 * MIB)
        mallopt(_TRIM_THRESHOLD, 96 * MIB)
