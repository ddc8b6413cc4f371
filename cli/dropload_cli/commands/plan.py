from typing import TYPE_CHECKING, Annotated, Any

import typer

from dropload.errors import FeedError
from dropload.places import Place
from dropload.wording import count
from dropload_cli import terminal
from dropload_cli.options import FeedName
from dropload_cli.terminal import say

if TYPE_CHECKING:
    from dropload.changing.preview import Preview


def plan(
    place: Place,
    feed: FeedName = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if anything would differ.")] = False,
) -> None:
    """Say what today's feeds would do to their tables and rows. It changes nothing."""
    from dropload.changing.preview import preview  # It needs Arrow, which most commands do without.

    catalog = place.catalog()
    previews = [preview(place, one) for one in ([catalog.pick(feed)] if feed else catalog.feeds.values())]
    for found in previews:
        _show(found, place)
    if catalog.broken and not feed:
        raise FeedError("\n".join(broken.error for broken in catalog.broken.values()))
    if strict and any(found.has_differences for found in previews):
        raise typer.Exit(1)


def _show(found: "Preview", place: Place) -> None:
    read = f" Read {count(found.files_read, 'file')} again." if found.files_read else ""
    say(f"{found.feed}: {'differs' if found.has_differences else 'no difference'}.{read}")
    for line in (*found.table_changes, *found.row_changes):
        say(f"  {line}")
    for column, change in found.value_changes.items():
        say(f"  {column}: {count(change.values, 'value')} would differ.")
        for file, line_number, before, after in change.examples:
            say(f"    {file} line {line_number}: {_shown(before)} -> {_shown(after)}")
    if found.migration:
        say(f"  That needs a migration: {found.migration}")
    if found.needs_rebuild and not found.migration_reads_files:
        say(f"  The stored rows stay as they are until you run: {place.command('rebuild', found.feed)}")


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value[:60])
    return "NULL" if value is None else str(terminal.plain(value))[:60]
