import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Annotated

import typer

from dropload import limits
from dropload.control.feed_checks import prepare_tables
from dropload.control.routing import routing_catalog
from dropload.control.states import may_be_mended
from dropload.control.sweep import close_announced
from dropload.control.tickets import Tickets
from dropload.errors import FeedError, TransientError, UsageError
from dropload.loads import Load, Outcome
from dropload.places import Place
from dropload.settings import Local
from dropload_cli import terminal
from dropload_cli.loading import outcomes, waiting
from dropload_cli.loading.delivering import Given, deliver, routed
from dropload_cli.loading.local_job import STILL_OPEN, run_here
from dropload_cli.options import Format, View
from dropload_pipeline.beam_patches import import_beam_without_connectors


def run(
    place: Place,
    arguments: Annotated[list[str], typer.Argument(metavar="FILE... [--BEAM_OPTION=VALUE]...")],
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the one that matches the path.")
    ] = None,
    chunk_bytes: Annotated[
        int, typer.Option(min=1, help="How much a worker reads at once.")
    ] = limits.CHUNK_BYTES,
    format: Format = View.table,
) -> None:
    """Deliver files, or all that folders hold, run the pipeline and wait."""
    files = [
        Path(argument) for argument in takewhile(lambda argument: not argument.startswith("--"), arguments)
    ]
    beam_arguments = arguments[len(files) :]
    if not files:
        raise UsageError("Give the files first, and any options for Beam after them.")
    if beam_arguments:
        _check_beam_arguments(place, beam_arguments)
    # The errors of unusable feeds, in order. They are raised last, so that the other feeds' files still load.
    wrong_feeds: dict[str, None] = {}
    given = routed(place, routing_catalog(place), files, feed, wrong_feeds)
    results: list[Outcome] = []
    try:
        # With JSON, all that is meant for people goes to stderr.
        with redirect_stdout(sys.stderr if format == "json" else sys.stdout):
            if given and isinstance(place.settings, Local):
                loads, results = _run_locally(place, given, wrong_feeds, beam_arguments, chunk_bytes)
            elif loads := _deliver(place, given, wrong_feeds):
                terminal.note("Uploaded. Dataflow takes some minutes to start a job. Ctrl-C doesn't stop it.")
                results = waiting.await_outcomes(place, loads)
            outcomes.show(place, results)
        if len(results) < len(loads):
            raise TransientError(STILL_OPEN)
    finally:
        if format == "json":
            print(terminal.to_json([outcome.model_dump() for outcome in results], indent=2))
        if wrong_feeds:
            raise FeedError("\n".join(wrong_feeds))


def _check_beam_arguments(place: Place, beam_arguments: list[str]) -> None:
    if not isinstance(place.settings, Local):
        raise UsageError("In a deployment, Beam's options come from Terraform.")
    from dropload_pipeline.template import check_beam_arguments

    for before, argument in pairwise(beam_arguments):
        is_value = before.startswith("--") and "=" not in before and not Path(argument).is_file()
        if not argument.startswith("--") and not is_value:
            raise UsageError(f"{argument} stands among Beam's options. Give the files first.")
    check_beam_arguments(beam_arguments)


def _deliver(place: Place, given: list[Given], wrong_feeds: dict[str, None]) -> list[Load]:
    misfits = prepare_tables(place, place.catalog(), {feed.name for one in given for feed in one.feeds})
    wrong_feeds |= dict.fromkeys(map(str, misfits.values()))
    usable = (replace(one, feeds=[feed for feed in one.feeds if feed.name not in misfits]) for one in given)
    return deliver(place, [one for one in usable if one.feeds])


def _run_locally(
    place: Place,
    given: list[Given],
    wrong_feeds: dict[str, None],
    beam_arguments: list[str],
    chunk_bytes: int,
) -> tuple[list[Load], list[Outcome]]:
    with ThreadPoolExecutor(1) as thread:  # The files are copied while Beam is imported.
        delivering = thread.submit(_deliver, place, given, wrong_feeds)
        import_beam_without_connectors()
    if not (loads := delivering.result()):
        return [], []
    causes = run_here(place, loads, beam_arguments, chunk_bytes)
    results = waiting.answers(place, loads)
    finished = {outcome.load_id for outcome in results}
    mendable = {outcome.load_id for outcome in results if may_be_mended(outcome)}
    close_announced(place, [load for load in loads if load.id in finished - mendable])
    Tickets(place.store).expire_work()
    for load in (load for load in loads if load.id not in finished):
        terminal.note(f"{load.delivery.name} wasn't loaded: {causes.get(load.id)}")
    return loads, results
