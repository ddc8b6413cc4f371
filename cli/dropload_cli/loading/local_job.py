"""Runs the template's job in this process, for `dropload run`."""

import logging
import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from dropload.control.batch import Batch
from dropload.control.batching import sharing_key
from dropload.control.dispatch import deadline_seconds, job_name
from dropload.control.tickets import Ticket, Tickets
from dropload.feeds.references import turn_of
from dropload.loads import Load, staging_folder
from dropload.places import Place
from dropload_cli import terminal

STILL_OPEN = "Nothing is half loaded. `dropload sweep` finishes what is left."


def run_here(
    place: Place, loads: Sequence[Load], beam_arguments: Sequence[str], chunk_bytes: int
) -> dict[str, str]:
    """Run the loads in this process, and return the cause of failure for each load whose job raised.

    The result is keyed by load id. A load in it may still have been committed before its job failed.
    """
    from dropload_pipeline.template import run_job

    # Beam would log a traceback for each failure. The command prints just the cause instead.
    logging.getLogger("apache_beam.runners.common").disabled = True
    feeds, groups = place.feeds(), defaultdict(list)
    for load in loads:
        groups[turn_of(load.feed, feeds), sharing_key(feeds[load.feed])].append(load)
    tickets, causes = Tickets(place.store), dict[str, str]()
    with place.local_launcher().in_this_process(job_name(loads, 1)) as job, ThreadPoolExecutor(1) as thread:
        for load in loads:
            tickets.update(Ticket(load=load, attempts=1, job=job))
        # A feed goes after those that it references. One with a transform goes late too, since it may hang.
        for _, group in sorted(groups.items()):
            arguments = [f"--job_name={job.name}", *beam_arguments]
            batch, folder = Batch.of(group, feeds), place.feeds_folder.resolve()
            running = thread.submit(run_job, batch, place.settings, folder, arguments, chunk_bytes)
            _follow(running, place, group, chunk_bytes)
            if error := running.exception():
                causes |= {load.id: tickets.reported_cause(load) or str(error) for load in group}
    return causes


def _follow(running: Future[Any], place: Place, loads: Sequence[Load], chunk_bytes: int) -> None:
    """Show the job's progress, measured in staged chunks, until the job ends.

    Exit the whole process if the job passes its deadline or the user presses Ctrl-C.
    """
    seconds = deadline_seconds(loads, place.settings)
    deadline = time.monotonic() + seconds
    expected = [math.ceil(load.delivery.size / chunk_bytes) for load in loads]
    with terminal.progress("Planning") as bar:
        try:
            # Counting the staged chunks takes time too, so it is done less often when there are many loads.
            while wait([running], timeout=0.5 + len(loads) / 400).not_done:
                if time.monotonic() > deadline:
                    _stop(bar, f"The job passed its deadline of {seconds:,} seconds.", 1)
                staged = (
                    sum(key.endswith(".parquet") for key in place.store.keys(staging_folder(load.id)))
                    for load in loads
                )
                if done := sum(map(min, staged, expected)):
                    bar.update(done, sum(expected), "Checking" if done < sum(expected) else "Finishing")
        except KeyboardInterrupt:
            _stop(bar, "Interrupted.", 130)


def _stop(bar: terminal.Bar, why: str, code: int) -> None:
    bar.stop()
    terminal.note(f"{why} {STILL_OPEN}")
    sys.stdout.flush()
    os._exit(code)  # With sys.exit, Beam's threads would run the job to its end.
