from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from dropload.places import Place
from dropload.seams import Row
from dropload.wording import count
from dropload_cli import overview, terminal
from dropload_cli.options import FeedName, Format, Since, Subject, View
from dropload_cli.spreadsheet import write_csv
from dropload_cli.terminal import say

_EXPORTED = ("source_file", "line", "column_name", "reason", "message", "raw")


def rejects(
    place: Place,
    subject: Subject = None,
    feed: FeedName = None,
    since: Since = None,
    export: Annotated[
        Path | None,
        typer.Option("--export", "-o", metavar="FILE", help="Write them all as CSV, for the sender."),
    ] = None,
    format: Format = View.table,
) -> None:
    """Show why rows were rejected, by column and reason."""
    if feed:
        place.catalog().pick(feed)
    scope = overview.Scope.of(since, feed, subject)
    with place.warehouse.session() as session:
        if subject and not any(session.select(f"{scope.loads} LIMIT 1", scope.values)):
            raise scope.unknown()
        groups = overview.reject_groups(session, scope)
        if export:
            rows = (list(row.values()) for row in overview.all_rejects(session, scope, _EXPORTED))
            with export.open("w", encoding="utf-8-sig", newline="") as stream:  # Excel needs the BOM.
                write_csv(stream, chain([_EXPORTED], rows))
            terminal.note(f"Wrote {count(sum(group['count'] for group in groups), 'reject')} to {export}.")
    if format == "json":
        print(terminal.to_json(groups, indent=2))
    elif groups:
        show_groups(groups)
    else:
        say("No rejects." if subject else f"No rejects since {terminal.when(scope.since)}.")


def show_groups(groups: list[Row]) -> None:
    for group in groups:
        where = [
            group.get("feed"),
            f"column {group['column_name']}" if group["column_name"] else "whole record",
        ]
        say(f"{count(group['count'], 'reject')}: {', '.join(filter(None, where))}, {group['reason']}")
        for example in group["examples"]:
            file = f"{example['source_file']} " if "source_file" in example else ""
            say(f"  {file}line {example['line']}: {example['message']}")
            say(f"    {example['raw'][:200]}")
