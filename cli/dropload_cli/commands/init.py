from pathlib import Path
from typing import Annotated

import typer

from dropload.errors import LoadError, PermanentError, UsageError
from dropload.feeds.folder import parse_feed
from dropload_cli import terminal
from dropload_cli.outcomes import headline
from dropload_cli.routing import name_of
from dropload_cli.where import open_place


def init(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The file's encoding.")] = "utf-8",
) -> None:
    """Draft a feed for a file. Save it as feeds/TABLE.yaml."""
    from dropload.steps.dry_run import dry_run, scratch_copy
    from dropload_cli.drafting.draft import draft_feed

    try:
        "a".encode(encoding)
    except LookupError:
        raise UsageError(f"{encoding!r} is no text encoding.") from None
    with scratch_copy(file, name_of(file, open_place())) as scratch:
        try:
            text, doubts = draft_feed(scratch, encoding)
        except LoadError as error:
            advice = " Here, that is --encoding." if "feed's encoding" in error.message else ""
            raise PermanentError(f"{file}: {error}{advice}") from None
        findings = dry_run(scratch, parse_feed(text, Path("draft.yaml")), Path())
    print(terminal.safe(text, keep="\n"), end="")
    for doubt in doubts:
        terminal.note(f"Check: {doubt}")
    terminal.note(f"A dry run with this draft: {headline(findings)}. {findings.message or ''}".rstrip())
