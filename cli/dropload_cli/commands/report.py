from pathlib import Path
from typing import Annotated

import typer

from dropload.places import Place
from dropload_cli.options import FeedName, Since
from dropload_cli.overview import Scope
from dropload_cli.terminal import say


def report(
    place: Place,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("dropload-report.html"),
    feed: FeedName = None,
    since: Since = None,
) -> None:
    """Write one HTML page, which works offline: feed health, loads, rejects and summaries."""
    from dropload_cli.page import write_report

    write_report(place, output, Scope.of(since, feed))
    say(f"Wrote {output}")
