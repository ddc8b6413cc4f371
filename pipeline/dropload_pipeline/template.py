"""The template's entry point, which reads the template's parameters and runs one job."""

import json
import logging
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DebugOptions, PipelineOptions, StandardOptions
from apache_beam.runners import create_runner

from dropload import limits
from dropload import settings as configuration
from dropload.control.batch import PARAMETERS, Batch
from dropload.errors import PermanentError, TransientError, UsageError
from dropload.loads import Interruption, Outcome
from dropload.logs import log_as_json
from dropload.places import open_store, read_cloud_object
from dropload.seams import DEADLINE
from dropload.settings import Cloud, Endpoints, Settings
from dropload.startup import tune_memory
from dropload_pipeline.beam_patches import shorten_sampling_period
from dropload_pipeline.graph import LoadDeliveries

_SMALL_FILE_BYTES = 100_000


def parameter_parser() -> ArgumentParser:
    parser = ArgumentParser(description="Load files. Other options go to Beam.", allow_abbrev=False)
    for name in (*PARAMETERS, "settings"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--chunk_bytes", type=int, default=limits.CHUNK_BYTES)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parsed, beam_arguments = parameter_parser().parse_known_args(arguments)
    given = {name: value for name, value in vars(parsed).items() if value is not None}
    tune_memory()
    log_as_json()
    try:
        settings = _settings(parsed.settings, beam_arguments)
        feeds = configuration.feeds_folder(os.environ).resolve()
        batch = Batch.from_parameters(given, open_store(settings), feeds)
    except (PermanentError, TransientError) as error:
        sys.exit(str(error))
    _heed_deadline(beam_arguments, settings)
    run_job(batch, settings, feeds, beam_arguments, parsed.chunk_bytes)


def _heed_deadline(beam_arguments: Sequence[str], settings: Settings) -> None:
    """On one machine, set an alarm that kills this process at the job's deadline.

    The kernel ends the process, whatever a transform is doing. Dataflow needs no alarm, since it cancels its
    own jobs.
    """
    seconds = PipelineOptions(list(beam_arguments)).view_as(DebugOptions).lookup_experiment(DEADLINE)
    if seconds and not isinstance(settings, Cloud):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(seconds))


def run_job(
    batch: Batch,
    settings: Settings,
    transforms: Path,
    beam_arguments: Sequence[str] = (),
    chunk_bytes: int = limits.CHUNK_BYTES,
) -> Any:
    """Run the pipeline for a batch of loads, and return Beam's result.

    In a Flex Template launcher, this only hands the graph to Dataflow, and doesn't wait for the job.
    """
    shorten_sampling_period()
    options = _options(
        [f"--direct_num_workers={_threads_for(batch, chunk_bytes)}", *beam_arguments], settings
    )
    pipeline = beam.Pipeline(options=options)
    given = options.get_all_options()  # Only now has the runner been imported, with its own options.
    _ = (
        pipeline
        | "List files" >> beam.Create(batch.loads)
        | "Load"
        >> LoadDeliveries(
            batch.feeds, settings, transforms=transforms, chunk_bytes=chunk_bytes, job=given["job_name"]
        )
        | "Keep interruptions" >> beam.FlatMap(_interruptions)
        | "Wait for every commit" >> beam.GroupByKey()
        | "Fail if interrupted" >> beam.MapTuple(_fail)
    )
    result = pipeline.run()
    if not given["template_location"] and not given["dry_run"]:
        result.wait_until_finish()
    return result


def check_beam_arguments(arguments: Sequence[str]) -> None:
    """Raise UsageError if the arguments name a runner that can't be loaded, or an option unknown to Beam.

    Beam itself ignores an unknown option, which would hide a typing mistake.
    """
    try:
        create_runner(_options(arguments).view_as(StandardOptions).runner)  # It may have options of its own.
    except (ValueError, ImportError) as error:
        raise UsageError(str(error)) from None
    options = PipelineOptions(list(arguments))
    unknown = options.get_all_options(retain_unknown_options=True).keys() - _known_options()
    if unknown:
        raise UsageError(f"Neither dropload nor Beam knows --{min(unknown)}.")


def _known_options() -> set[str]:
    return set(PipelineOptions([]).get_all_options())


def _interruptions(result: Outcome | Interruption) -> Iterator[tuple[str, str]]:
    if isinstance(result, Interruption):
        yield "interrupted", result.cause


def _fail(_key: str, causes: Iterable[str]) -> None:
    first, *others = causes
    raise TransientError(f"{len(others) + 1} loads were interrupted. The first: {first}")


def _threads_for(batch: Batch, chunk_bytes: int) -> int:
    """Choose the number of local workers. On small files, threads only wait for each other's Python."""
    size = sum(load.delivery.size for load in batch.loads)
    files = sum(len(load.delivery.parts) or 1 for load in batch.loads)
    return 1 if size < files * min(_SMALL_FILE_BYTES, chunk_bytes) else min(os.cpu_count() or 1, 4)


def _options(arguments: Sequence[str], settings: Settings | None = None) -> PipelineOptions:
    """Build Beam's options from dropload's defaults and `arguments`, which override the defaults."""
    # DirectRunner would download Prism, and FnApiRunner's other modes listen on every interface.
    # FnApiRunner warns that its threads won't run in parallel. With Arrow and NumPy they do, so silence that.
    defaults = ["--runner=FnApiRunner"]
    logging.getLogger("apache_beam.runners.portability.fn_api_runner.fn_runner").setLevel(logging.ERROR)
    if isinstance(settings, Cloud):
        defaults += [f"--sdk_container_image={settings.image}", "--sdk_location=container"]
    return PipelineOptions([*defaults, *arguments])


def _settings(given: str | None, beam_arguments: Sequence[str]) -> Settings:
    if given:
        return configuration.from_json(given)
    options = PipelineOptions(list(beam_arguments)).get_all_options()
    if not (options["temp_location"] or "").startswith("gs://"):
        return configuration.from_variables(os.environ)
    endpoints = Endpoints.from_variables(os.environ)
    address = f"gs://{options['temp_location'].split('/')[2]}/{configuration.SETTINGS_KEY}"
    stored = json.loads(read_cloud_object(address, options["project"], endpoints.storage_endpoint))
    return configuration.from_variables({**os.environ, **stored})
