"""Where a command works: the options that every command has, and the place that they name."""

import json
import os
from collections.abc import Callable
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from dropload.errors import UsageError
from dropload.places import Place
from dropload.settings import Local


def set_place(
    home: Annotated[
        str | None, typer.Option(metavar="DIR", help="Local state. Default: $DROPLOAD_HOME, or ./.dropload.")
    ] = None,
    feeds: Annotated[
        str | None, typer.Option(metavar="DIR", help="The feeds. Default: $DROPLOAD_FEEDS, or ./feeds.")
    ] = None,
    deployment: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Work on Google Cloud: the file that make deploy wrote."),
    ] = None,
) -> None:
    # As variables, so that the function and its jobs see them too.
    if home:
        for name in "DROPLOAD_PROJECT", "DROPLOAD_DEPLOYMENT":
            os.environ.pop(name, None)
    given = {"DROPLOAD_HOME": home, "DROPLOAD_FEEDS": feeds, "DROPLOAD_DEPLOYMENT": deployment}
    os.environ.update({name: value for name, value in given.items() if value})


def with_place(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `set_place` too."""
    own, shared = signature(command), signature(set_place).parameters

    @wraps(command)
    def placed(**arguments: Any) -> None:
        set_place(**{name: arguments.pop(name) for name in shared})
        try:
            command(**arguments)
        except BrokenPipeError:  # As in `| head`. Typer would exit 1, which means a refused file.
            os._exit(141)

    placed.__signature__ = own.replace(parameters=[*own.parameters.values(), *shared.values()])  # type: ignore[attr-defined]
    placed.__annotations__ = command.__annotations__ | set_place.__annotations__
    return placed


def open_place() -> Place:
    variables = {"DROPLOAD_HOME": ".dropload"} | {key: value for key, value in os.environ.items() if value}
    if path := variables.get("DROPLOAD_DEPLOYMENT"):
        try:
            stored = json.loads(Path(path).read_bytes())
            variables |= {"DROPLOAD_PROJECT": stored["DROPLOAD_PROJECT"], **stored}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{path} isn't the output of `terraform output -json settings`: {error}"
            ) from None
    return Place.from_variables(variables)


def local_home() -> Path:
    settings = open_place().settings
    if not isinstance(settings, Local):
        raise UsageError("This command runs on this machine only. Give it --home instead of a deployment.")
    return settings.home
