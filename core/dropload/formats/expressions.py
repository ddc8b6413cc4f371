"""Searches with a feed's regular expression, under a time limit.

Python's `re` can backtrack for years, and nothing interrupts it in a worker's thread. Other engines
read some expressions differently. So `re` runs in a small helper process, which its own timer kills.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

from dropload import limits
from dropload.errors import TransientError

Span = tuple[int, int]

# The timer counts CPU time, so a busy machine refuses nothing.
_HELPER = """
import json, re, signal, sys
signal.signal(signal.SIGPROF, signal.SIG_DFL)
for request in sys.stdin:
    expression, text, seconds = json.loads(request)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    found = re.search(expression, text)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps(found and (found.span(1) if found.re.groups else (-1, -1))), flush=True)
"""
_one_at_a_time = threading.Lock()


class Backtracking(Exception):
    """The search passed its limit."""

    def __str__(self) -> str:
        return (
            f"takes more than the limit of {limits.EXPRESSION_SECONDS} s, as it backtracks. "
            "Write it without a repeat within a repeat, such as (a+)+."
        )


def search(expression: str, text: str) -> Span | None:
    """Where the group matched, (-1, -1) if it took no part, and None if the expression didn't match."""
    request = json.dumps([expression, text, limits.EXPRESSION_SECONDS])
    with _one_at_a_time:
        helper = _helper(os.getpid())
        assert helper.stdin
        assert helper.stdout
        with suppress(BrokenPipeError):
            helper.stdin.write(f"{request}\n".encode())
        if reply := helper.stdout.readline():
            span = json.loads(reply)
            return (span[0], span[1]) if span else None
        _helper.cache_clear()
        helper.communicate()
    if helper.returncode == -signal.SIGPROF:
        raise Backtracking
    raise TransientError(f"The process that runs regular expressions ended with {helper.returncode}.")


@cache
def _helper(owner: int) -> subprocess.Popen[bytes]:
    """One for each process, since a forked worker can't share pipes. It ends when its input closes."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _HELPER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )
