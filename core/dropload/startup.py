"""Settings for a process that is all ours: a command or a job."""

import atexit
import ctypes
import gc
import logging
import sys
from importlib import import_module

from dropload.limits import MIB

_CONNECTORS = ("apitools", "bson", "google.api_core", "google.auth", "google.cloud", "pymongo")
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for mallopt.


def import_beam_for_local_work() -> None:
    """Without the libraries of its connectors, which it takes to be optional. That saves 0.25 s of 0.8."""
    hidden = [name for name in _CONNECTORS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    logging.root.addHandler(silence := logging.NullHandler())  # It warns that they are missing.
    try:
        import_module("apache_beam")
    finally:
        logging.root.removeHandler(silence)
        for name in hidden:
            del sys.modules[name]


def tune_memory() -> None:
    # Importing Beam makes many lasting objects, and searching them for cycles costs half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Keep one chunk's freed arrays for the next, instead of asking the kernel for new pages each time.
    # That saves 5% of a run with 2 million rows.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 * MIB)
        mallopt(_TRIM_THRESHOLD, 96 * MIB)
