"""The options --home, --feeds and --deployment, which every command takes, and the Place that they name."""

import json
import os
from collections.abc import Callable
from functools import wraps
from importlib import metadata
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from dropload.errors import UsageError
from dropload.places import Place
from dropload.settings import PREFIX

Home = Annotated[
    str | None, typer.Option(metavar="DIR", help="Local state. Default: $DROPLOAD_HOME, or ./.dropload.")
]
Feeds = Annotated[
    str | None, typer.Option(metavar="DIR", help="The feeds. Default: $DROPLOAD_FEEDS, or ./feeds.")
]
Deployment = Annotated[
    str | None, typer.Option(metavar="FILE", help="Work on Google Cloud: the file that make deploy wrote.")
]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"dropload {metadata.version('dropload')}")
        raise typer.Exit


def before_the_command(
    context: typer.Context,
    home: Home = None,
    feeds: Feeds = None,
    deployment: Deployment = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    where(context, home, feeds, deployment)


def where(
    context: typer.Context, home: Home = None, feeds: Feeds = None, deployment: Deployment = None
) -> None:
    # These options may stand before or after the command's name, so both sets are collected in the context.
    given = {"DROPLOAD_HOME": home, "DROPLOAD_FEEDS": feeds, "DROPLOAD_DEPLOYMENT": deployment}
    context.ensure_object(dict).update({name: value for name, value in given.items() if value})


def with_place(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it takes --home, --feeds and --deployment, and is called with their Place.

    The command's first parameter receives the Place, and is hidden from Typer.
    """
    _, *own = signature(command).parameters.values()
    shared = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in signature(where).parameters.values()]

    @wraps(command)
    def placed(**arguments: Any) -> None:
        context = arguments["context"]
        where(**{parameter.name: arguments.pop(parameter.name) for parameter in shared})
        try:
            command(_place(context.obj), **arguments)
        except BrokenPipeError:  # As in `| head`. Typer would exit 1, which means a refused file.
            os._exit(141)

    placed.__signature__ = signature(command).replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    placed.__annotations__ = command.__annotations__ | where.__annotations__
    return placed


def _place(options: dict[str, str]) -> Place:
    variables = {"DROPLOAD_HOME": ".dropload"} | {key: value for key, value in os.environ.items() if value}
    if "DROPLOAD_HOME" in options:
        variables = {
            k: v for k, v in variables.items() if k not in ("DROPLOAD_PROJECT", "DROPLOAD_DEPLOYMENT")
        }
    variables |= options
    if path := variables.get("DROPLOAD_DEPLOYMENT"):
        own_feeds = {key: value for key, value in variables.items() if key == "DROPLOAD_FEEDS"}
        variables |= _deployed_variables(path) | own_feeds
    place = Place.from_variables(variables)
    place.options = [
        word for key, value in options.items() for word in (f"--{key.removeprefix(PREFIX).lower()}", value)
    ]
    return place


def _deployed_variables(path: str) -> dict[str, str]:
    """Read the file that `make deploy` wrote. It must name a project."""
    try:
        stored = json.loads(Path(path).read_bytes())
        return {"DROPLOAD_PROJECT": stored["DROPLOAD_PROJECT"], **stored}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} isn't the output of `terraform output -json settings`: {error}") from None
