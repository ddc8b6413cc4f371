"""The arguments and options that several commands share."""

import sys
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from dropload.errors import UsageError
from dropload.feeds.base import parse_interval
from dropload.ledger.scope import Scope


class View(StrEnum):
    table = "table"
    json = "json"


Format = Annotated[View, typer.Option("--format", help="How to print the result.")]
FeedName = Annotated[str | None, typer.Option("--feed", metavar="NAME", help="Only this feed.")]
Since = Annotated[
    str | None, typer.Option(metavar="WHEN", help="How far back to look: 12h, 7d or a date. Default: 30d.")
]
Subject = Annotated[
    str | None, typer.Argument(metavar="[FILE|LOAD_ID]", help="An object's name, or a load's id.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Don't ask first.")]
Wait = Annotated[bool, typer.Option(help="Wait for the outcomes.")]


def ask_unless(yes: bool) -> None:
    """Ask whether to go ahead, unless --yes was given. Without a terminal to ask in, raise UsageError."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError("Nothing was changed. To go ahead, add --yes.")
    typer.confirm("Go ahead?", abort=True)


def scope_of(since: str | None = None, feed: str | None = None, subject: str | None = None) -> Scope:
    """Return the period, feed and file to look at. The default period is 30 days, or 10 years for a file."""
    return Scope(parse_since(since, timedelta(days=3_650 if subject else 30)), feed, subject)


def not_on_record(subject: str) -> UsageError:
    return UsageError(f"No file or load named {subject!r} is on record. `dropload status` lists them.")


def parse_since(text: str | None, default: timedelta) -> datetime:
    if interval := parse_interval(text) if text else default:
        return datetime.now(UTC) - interval
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        raise UsageError(
            f"--since takes a time such as 12h or 7d, or a date such as 2024-06-30, not {text!r}."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
