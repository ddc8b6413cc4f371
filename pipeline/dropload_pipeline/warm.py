"""The warm process on one machine. `dropload.local.warm` starts it, and sends it jobs on its standard input.

Its argument, the home, is only there for people who list processes.
"""

import json
import os
import signal
import socket
from contextlib import suppress
from functools import partial

from dropload_pipeline.forking import forked, warm_up
from dropload_pipeline.template import main


def serve() -> None:
    warm_up(in_the_cloud=False)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for the jobs.
    with socket.socket(fileno=0) as jobs:
        with suppress(ConnectionError):  # The launcher has gone, but the jobs that it left still count.
            jobs.send(b"r")
        while files := socket.recv_fds(jobs, 1, 3)[1]:
            forked(partial(_run, *files))
            for file in files:
                os.close(file)


def _run(claim: int, log: int, says_begun: int) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for standard, file in enumerate([claim, log, log]):
        os.dup2(file, standard)
    with suppress(BrokenPipeError):
        os.write(says_begun, b"b")
    main(json.loads(os.pread(claim, os.fstat(claim).st_size, 0)))


if __name__ == "__main__":
    serve()
