from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from dropload.control.assembly import assemble
from dropload.errors import PermanentError, UsageError
from dropload.feeds import Feed
from dropload.feeds.folder import read_feed
from dropload.feeds.part_names import base_of
from dropload.loads import FAULTY, Delivery, StoredObject
from dropload.places import Place, scratch_store
from dropload.seams import Row, Store
from dropload.wording import listing
from dropload_cli import terminal
from dropload_cli.commands.rejects import show_groups
from dropload_cli.delivering import files_in
from dropload_cli.options import Format, View
from dropload_cli.outcomes import headline
from dropload_cli.routing import feeds_for, name_of
from dropload_cli.terminal import say

_SHOWN = ("status", "reason", "message", "rows_read", "rows_loaded", "rows_rejected", "rows_skipped")


def check(
    place: Place,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="A feed's name or file. Default: the one that matches.")
    ] = None,
    rows: Annotated[int, typer.Option(min=0, help="How many rows to show.")] = 5,
    format: Format = View.table,
) -> None:
    """Read a file as a load would, and change nothing."""
    from dropload.steps.dry_run import dry_run

    files = {name_of(one, place): one for one in files_in(file)}
    if feed and feed.endswith(".yaml"):
        chosen, folder = read_feed(Path(feed)), Path(feed).parent
    else:
        chosen, folder = _feed_for(files, place, feed), place.feeds_folder
    with scratch_store() as store:
        objects = [store.deliver(one, name) for name, one in files.items()]
        delivery = _as_a_set(objects, chosen, store) if file.is_dir() else Delivery.of(objects[0])
        run, name = dry_run(store, delivery, chosen, folder.resolve()), delivery.name
        findings, groups = run.findings, _reject_groups(run.staged("_rejects"))
        first_rows = _first_rows(run.staged(chosen.name), rows)

    if format == "json":
        counts = {key: getattr(findings, key) for key in _SHOWN}
        print(terminal.to_json(counts | {"rows": first_rows, "rejects": groups}, indent=2))
    else:
        say(f"{name} -> {chosen.name}: {headline(findings)} (a dry run)")
        if findings.message:
            say(f"  {findings.message}")
        if first_rows:
            say()
            terminal.table(list(first_rows[0]), [list(row.values()) for row in first_rows])
        if groups:
            say()
            show_groups(groups)
    if findings.status in FAULTY:
        raise typer.Exit(1)


def _feed_for(files: dict[str, Path], place: Place, chosen: str | None) -> Feed:
    first = min(files, key=lambda name: base_of(name).startswith("_"))
    feed, *others = feeds_for(files[first], place.catalog(), chosen)
    if others:
        raise UsageError(
            f"Several feeds read {first}. Choose one with --feed: "
            f"{listing([f.name for f in (feed, *others)])}."
        )
    return feed


def _as_a_set(objects: list[StoredObject], feed: Feed, store: Store) -> Delivery:
    sets = assemble(feed.parts, objects, store) if feed.parts else []
    if len(sets) != 1:
        raise UsageError("That is a folder. Give one file or, if the feed has parts, a folder with one set.")
    if sets[0].lacks:
        raise PermanentError(f"The set would wait for {sets[0].lacks}.")
    return sets[0].delivery


def _first_rows(tables: Iterable[Any], count: int) -> list[Row]:
    rows: list[Row] = []
    for staged in tables:
        if len(rows) >= count:
            break
        rows += staged.slice(0, count - len(rows)).drop_columns(["_load_id", "_source_file"]).to_pylist()
    return rows


def _reject_groups(tables: Iterable[Any]) -> list[Row]:
    groups: dict[tuple[str, str], Row] = {}
    for staged in tables:
        for at, key in enumerate(
            zip(staged["column_name"].to_pylist(), staged["reason"].to_pylist(), strict=True)
        ):
            if key not in groups:
                groups[key] = {"column_name": key[0], "reason": key[1], "count": 0, "examples": []}
            groups[key]["count"] += 1
            if groups[key]["count"] <= 3:
                groups[key]["examples"] += staged.select(["line", "message", "raw"]).slice(at, 1).to_pylist()
    return sorted(groups.values(), key=lambda group: -group["count"])
