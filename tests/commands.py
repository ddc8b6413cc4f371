"""Runs the real `dropload` in a fork of a process that has imported it, which saves a second a command."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

from dropload_cli.main import COMMANDS, main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(f"dropload_cli.commands.{name}" for name in COMMANDS),
        *("tests.commands", "dropload_cli.main", "dropload_cli.page", "dropload_cli.drafting.draft"),
        *(
            "dropload.local.duckdb",
            "dropload_pipeline.template",
            "apache_beam.runners.portability.fn_api_runner",
        ),
    ]
)


def run_forked(arguments, folder, environment):
    with tempfile.TemporaryDirectory() as outputs:
        process = _FORKS.Process(target=_command, args=(arguments, folder, environment, outputs))
        process.start()
        process.join(300)
        process.kill()
        printed = (Path(outputs, name).read_text(encoding="utf-8") for name in "12")
        return CompletedProcess(arguments, process.exitcode, *printed)


def _command(arguments, folder, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor in 1, 2:
        os.dup2(os.open(Path(outputs, str(descriptor)), os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["dropload", *arguments]
    main()
