import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer

from dropload import limits
from dropload.batch import Batch
from dropload.control.tickets import Ticket, Tickets
from dropload.errors import TransientError, UsageError
from dropload.loads import Load, short_hash
from dropload.local.process import ProcessLauncher
from dropload.places import Place
from dropload_cli import outcomes, terminal
from dropload_cli.routing import bucket_name, feed_for, name_of
from dropload_cli.where import open_place

_STILL_OPEN = "Nothing is half loaded. `dropload sweep` finishes what is left."


def run(
    arguments: Annotated[list[str], typer.Argument(metavar="FILE... [--BEAM_OPTION=VALUE]...")],
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the one that matches the path.")
    ] = None,
    chunk_bytes: Annotated[
        int, typer.Option(min=1, help="How much a worker reads at once.")
    ] = limits.CHUNK_BYTES,
) -> None:
    """Deliver files, run the pipeline and wait."""
    files = [
        Path(argument) for argument in takewhile(lambda argument: not argument.startswith("--"), arguments)
    ]
    beam_arguments = arguments[len(files) :]
    if not files:
        raise UsageError("Give the files first, and any options for Beam after them.")
    place = open_place()
    names = [name_of(file, place) for file in files]
    feeds = [feed_for(file, place, feed) for file in files]

    def deliver(names: list[str]) -> list[Load]:
        outcomes.prepare_tables(place, {feed.name for feed in feeds})
        deliveries = map(place.store.deliver, files, names)
        return [Load(delivery=d, feed=feed.name) for d, feed in zip(deliveries, feeds, strict=True)]

    if isinstance(place.launcher, ProcessLauncher):
        with ThreadPoolExecutor(1) as pool:  # The files are copied while Beam is imported.
            loads = pool.submit(deliver, names)
            from dropload_pipeline.template import check_beam_arguments
        if beam_arguments:
            check_beam_arguments(beam_arguments)
        _run_here(place, place.launcher, loads.result(), beam_arguments, chunk_bytes)
    elif beam_arguments:
        raise UsageError("In a deployment, Beam's options come from Terraform.")
    else:
        uploaded = deliver([bucket_name(file, feed, place) for file, feed in zip(files, feeds, strict=True)])
        terminal.note("Uploaded. A Dataflow job takes some minutes to start; Ctrl-C doesn't stop it.")
        outcomes.show(place, outcomes.await_outcomes(place, uploaded, sweeping=False))


def _run_here(
    place: Place, launcher: ProcessLauncher, loads: list[Load], beam_arguments: list[str], chunk_bytes: int
) -> None:
    from dropload_pipeline.template import run_job

    logging.getLogger("apache_beam.runners.common").disabled = True  # We give each cause, without a trace.
    causes: dict[str, str] = {}
    chunks: dict[str, tuple[int, int]] = {}
    with (
        launcher.in_this_process(f"{short_hash(*(load.id for load in loads))}-1") as job,
        terminal.progress("Planning") as bar,
    ):

        def follow(fields: dict[str, Any]) -> None:
            if fields["event"] == "load_interrupted":
                causes[fields["load_id"]] = fields["cause"]
            elif fields["event"] == "chunk_staged":
                chunks[fields["load_id"]] = chunks.get(fields["load_id"], (0, 0))[0] + 1, fields["of"]
                done, total = map(sum, zip(*list(chunks.values()), strict=True))
                bar.update(done, total, "Checking chunks" if done < total else "Committing")

        for load in loads:
            Tickets(place.store).create(Ticket(load=load, attempts=1, job=job))
        arguments = [f"--job_name={job.name}", *beam_arguments]
        try:
            with terminal.listening(follow):
                run_job(
                    Batch.of(loads, place.feeds()),
                    place.settings,
                    place.feeds_folder.resolve(),
                    arguments,
                    chunk_bytes,
                )
        except KeyboardInterrupt:
            bar.stop()
            terminal.note(f"Interrupted. {_STILL_OPEN}")
            sys.stdout.flush()
            os._exit(130)  # Beam's threads would go on to the end.
        except Exception as error:
            causes = causes or {"": str(error)}

    results = outcomes.answers(place, loads)
    finished = {outcome.load_id for outcome in results}
    for load in loads:
        if load.id in finished:
            Tickets(place.store).close(load)
        else:
            terminal.note(f"{load.delivery.name} wasn't loaded: {causes.get(load.id) or causes.get('')}")
    Tickets(place.store).expire_work()
    outcomes.show(place, results)
    if len(results) < len(loads):
        raise TransientError(_STILL_OPEN)
