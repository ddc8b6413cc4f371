from typing import Annotated

import typer

from dropload.control import repair
from dropload.places import Place
from dropload_cli.loading import waiting
from dropload_cli.options import Wait


def approve(
    place: Place,
    load_id: Annotated[str, typer.Argument(metavar="LOAD_ID")],
    replacing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OTHER_ID", help="Swap it for this load, which it corrects. It may be repeated."
        ),
    ] = None,
    wait: Wait = True,
) -> None:
    """Load a held file, in spite of the doubts that held it."""
    place.upgrade()
    waiting.carry_out(place, repair.approve(place, load_id, replacing or []), wait)
