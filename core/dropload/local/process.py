"""Runs the template in a process of its own. A job is active while it holds the lock on its file."""

import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dropload.errors import Busy, TransientError
from dropload.local.locks import is_locked, locked
from dropload.seams import DEADLINE, Job


class ProcessLauncher:
    def __init__(self, home: Path, feeds_folder: Path) -> None:
        self._feeds_folder = feeds_folder
        self._lock = home / "locks" / "launcher"
        self._active, self._logs = home / "jobs" / "active", home / "jobs" / "logs"

    def launch(self, name: str, parameters: Mapping[str, str], cap: int, seconds: int) -> Job:
        job = Job(name=f"dropload-{name}")
        try:
            with locked(self._lock):
                active = self._active_names()
                if job.name in active:
                    return job
                if len(active) >= cap:
                    raise Busy(f"{len(active)} jobs are running.")
                with self._claim(job) as claim:
                    self._start(job, {**parameters, "experiments": f"{DEADLINE}={seconds}"}, claim)
        except OSError as error:
            raise TransientError(f"Can't start a job: {error}.") from error
        return job

    @contextmanager
    def in_this_process(self, name: str) -> Iterator[Job]:
        """Count this process as a running job, so that no sweep takes its tickets."""
        job = Job(name=f"dropload-{name}")
        with locked(self._lock):
            self._active_names()
            claim = self._claim(job)
        with claim:
            yield job

    def is_running(self, job: Job) -> bool:
        return is_locked(self._active / job.name)

    def link(self, job: Job) -> str | None:
        log = self._logs / f"{job.name}.log"
        return str(log) if log.exists() else None

    def _active_names(self) -> set[str]:
        self._active.mkdir(parents=True, exist_ok=True)
        for path in self._active.iterdir():
            if not is_locked(path):
                path.unlink()
        return {path.name for path in self._active.iterdir()}

    def _claim(self, job: Job) -> BinaryIO:
        file = (self._active / job.name).open("wb")
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def _start(self, job: Job, parameters: Mapping[str, str], claim: BinaryIO) -> None:
        self._logs.mkdir(exist_ok=True)
        arguments = [
            f"--{key}={value}".encode() for key, value in {**parameters, "job_name": job.name}.items()
        ]
        with (self._logs / f"{job.name}.log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-X", "utf8", "-m", "dropload_pipeline", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[claim.fileno()],
                env={**os.environ, "DROPLOAD_FEEDS": str(self._feeds_folder.resolve())},
                start_new_session=True,  # Ctrl-C on the function leaves its jobs to finish.
            )
        threading.Thread(target=process.wait, daemon=True).start()
