from typing import Annotated

import typer

from dropload.feeds.folder import load_feeds
from dropload.places import Place
from dropload_cli.where import with_place


def spec(place: Place, name: Annotated[str, typer.Argument(metavar="FEED")]) -> None:
    """Print a page in Markdown for the partner: names, columns, rules, deadline, and a sample that loads."""
    from dropload_cli.exporting.spec import page_for

    print(page_for(place.catalog().pick(name)), end="")


def dbt(place: Place) -> None:
    """Print a dbt sources.yml for all feeds, with descriptions, freshness and tests."""
    from dropload_cli.exporting.dbt import sources_for

    print(sources_for(load_feeds(place.feeds_folder), place.settings), end="")


export = typer.Typer(help="Describe the feeds for a partner, or for dbt.", no_args_is_help=True)
export.command()(with_place(spec))
export.command()(with_place(dbt))
