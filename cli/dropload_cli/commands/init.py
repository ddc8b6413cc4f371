from pathlib import Path
from typing import Annotated

import typer

from dropload.errors import LoadError, PermanentError, UsageError
from dropload.feeds.folder import parse_feed
from dropload.feeds.names import is_helper
from dropload.feeds.part_names import top_of
from dropload.loads import Delivery
from dropload.places import Place, scratch_store
from dropload_cli import terminal
from dropload_cli.delivering import files_in
from dropload_cli.outcomes import headline
from dropload_cli.routing import name_of


def init(
    place: Place,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The file's encoding.")] = "utf-8",
) -> None:
    """Draft a feed for a file, or for a folder of parts. Save it as feeds/TABLE.yaml."""
    from dropload.steps.dry_run import dry_run
    from dropload_cli.drafting.draft import draft_feed

    try:
        "a".encode(encoding)
    except LookupError:
        raise UsageError(f"{encoding!r} is no text encoding.") from None
    files = {name_of(one, place): one for one in files_in(file)}
    with scratch_store() as store:
        objects = [store.deliver(one, name) for name, one in files.items()]
        if all(is_helper(name) for name in files):
            raise UsageError(f"{file} holds no data.")
        top = min(map(top_of, files), key=len)
        delivery = Delivery.of_set(top or "/", objects) if file.is_dir() else Delivery.of(objects[0])
        try:
            text, doubts = draft_feed(store, delivery, encoding)
        except LoadError as error:
            advice = " Here, that is --encoding." if "feed's encoding" in error.message else ""
            raise PermanentError(f"{file}: {error}{advice}") from None
        findings = dry_run(store, delivery, parse_feed(text, Path("draft.yaml")), Path()).findings
    print(terminal.safe(text, keep="\n"), end="")
    for doubt in doubts:
        terminal.note(f"Check: {doubt}")
    terminal.note(f"A dry run with this draft: {headline(findings)}. {findings.message or ''}".rstrip())
