"""The entry point of `dropload`, which registers the commands and turns errors into exit codes."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from dropload.errors import PermanentError, TransientError, UsageError
from dropload.logs import log_to
from dropload.startup import tune_memory
from dropload_cli import terminal
from dropload_cli.where import before_the_command, with_place

# Each is the function of that name in the module of that name in commands/.
COMMANDS = (
    *("demo", "init", "check", "feeds", "run", "dev", "query", "status", "rejects", "receipt", "report"),
    *("sweep", "approve", "replay", "undo", "backfill", "plan", "migrate", "rebuild", "forget", "export"),
)


def _application(commands: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        help="Drop a file in a bucket, and its rows are in the warehouse: checked, exactly once.",
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(before_the_command)
    for name in commands:
        command = getattr(import_module(f"dropload_cli.commands.{name}"), name)
        if isinstance(command, typer.Typer):  # It has commands of its own.
            app.add_typer(command, name=name)
        else:  # `run` passes the options that it doesn't know on to Beam.
            app.command(context_settings={"ignore_unknown_options": name == "run"})(with_place(command))
    return app


def main() -> None:
    tune_memory()
    if sys.getfilesystemencoding() != "utf-8":  # Object names, SQL and results are UTF-8 in any locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    log_to(terminal.LogLines())
    try:
        # Importing only the command that is asked for shortens its start.
        _application([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)(prog_name="dropload")
    except (PermanentError, TransientError, OSError) as error:
        terminal.note(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError | FileNotFoundError) else 1)
