from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from dropload.codes import STOPPED
from dropload.control.sets.assembly import assemble
from dropload.errors import PermanentError, UsageError
from dropload.feeds import Feed
from dropload.feeds.feed import FeedOnOwnFile
from dropload.feeds.folder import read_catalog, read_feed
from dropload.feeds.names import is_helper
from dropload.loads import Delivery, StoredObject
from dropload.places import Place, scratch_store
from dropload.seams import Row, Store
from dropload.wording import count
from dropload_cli import terminal
from dropload_cli.commands.rejects import show_groups
from dropload_cli.loading.delivering import files_in
from dropload_cli.loading.outcomes import headline
from dropload_cli.loading.routing import feeds_for, name_of
from dropload_cli.options import Format, View
from dropload_cli.terminal import say

_SHOWN = ("status", "reason", "message", "rows_read", "rows_loaded", "rows_rejected", "rows_skipped")


def check(
    place: Place,
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="A feed's name or file. Default: the one that matches.")
    ] = None,
    rows: Annotated[int, typer.Option(min=0, help="How many rows to show.")] = 5,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if any row is rejected.")] = False,
    format: Format = View.table,
) -> None:
    """Read files as a load would, and change nothing."""
    results = []
    for path, chosen, folder in [one for given in paths for one in _to_check(given, place, feed)]:
        results.append(_checked(path, chosen, folder, place, rows))
        if format == "table":
            _show(results[-1], is_first=len(results) == 1)
    if format == "json":
        print(terminal.to_json(results[0] if len(results) == 1 else results, indent=2))
    if any(result["status"] in STOPPED or (strict and result["rows_rejected"]) for result in results):
        raise typer.Exit(1)


def _to_check(path: Path, place: Place, feed: str | None) -> list[tuple[Path, Feed, Path]]:
    """List the dry runs that a path calls for, each as (file or folder, feed, the feed's folder).

    A folder is one delivery if its feed takes sets of parts. Otherwise each file in it is checked alone.
    """
    files = sorted(files_in(path), key=lambda file: file.name.startswith("_"))
    name_of(files[0], place)
    if feed and feed.endswith(".yaml"):
        feeds, folder = [read_feed(Path(feed))], Path(feed).parent
    else:
        catalog = read_catalog(place.feeds_folder, follow_references=False)
        feeds, folder = feeds_for(files[0], catalog, feed, place), place.feeds_folder
    if path.is_dir() and not feeds[0].parts:
        if not (data := [file for file in files if not is_helper(file.name)]):
            raise UsageError(f"The folder {path} holds only markers and the like, and no data.")
        return [one for file in data for one in _to_check(file, place, feed)]
    return [(path, one, folder.resolve()) for one in feeds]


def _checked(path: Path, feed: Feed, folder: Path, place: Place, rows: int) -> Row:
    from dropload.steps.dry_run import dry_run

    feed = FeedOnOwnFile.model_validate_json(feed.to_json())
    with scratch_store() as store:
        objects = [store.deliver(file, name_of(file, place)) for file in files_in(path)]
        delivery = _as_a_set(objects, feed, store) if path.is_dir() else Delivery.of(objects[0])
        run = dry_run(store, delivery, feed, folder, secrets=place.secrets)
        findings, discarded = run.findings, run.rows_discarded()
        findings = replace(
            findings,
            rows_loaded=findings.rows_loaded - discarded,
            rows_skipped=findings.rows_skipped + discarded,
        )
        hidden = dict.fromkeys(feed.sensitive_columns, "(sensitive)")
        return (
            {
                "source_file": delivery.name,
                "feed": feed.name,
                "write": feed.write,
                "headline": headline(findings),
            }
            | {key: getattr(findings, key) for key in _SHOWN}
            | {
                "rows_discarded": discarded,
                "checks_left_out": run.checks_left_out(),
                "rows": [row | hidden for row in _first_rows(run.staged(feed.name), rows)],
            }
            | {"rejects": _reject_groups(chain(run.staged("_rejects"), run.further_faults()))}
        )


def _show(result: Row, is_first: bool) -> None:
    if not is_first:
        say()
    say(f"{result['source_file']} -> {result['feed']}: {result['headline']} (a dry run)")
    if result["message"]:
        say(f"  {result['message']}")
    if discarded := result["rows_discarded"]:
        say(
            f"  The {result['write']} would discard {count(discarded, 'row')}, since another row of the file "
            "has the same key."
        )
    for title in result["checks_left_out"]:
        say(f"  Left out, since it needs the warehouse: {title}.")
    if rows := result["rows"]:
        say()
        terminal.table(list(rows[0]), [list(row.values()) for row in rows])
    if result["rejects"]:
        say()
        show_groups(result["rejects"])


def _as_a_set(objects: list[StoredObject], feed: Feed, store: Store) -> Delivery:
    sets = assemble(feed, objects, store)
    if len(sets) != 1:
        raise UsageError(f"The folder holds {count(len(sets), 'set')} of parts. Give a folder with one.")
    if sets[0].lacks:
        raise PermanentError(f"The set would wait for {sets[0].lacks}.")
    return sets[0].delivery


def _first_rows(tables: Iterable[Any], most: int) -> list[Row]:
    rows: list[Row] = []
    for staged in tables:
        if len(rows) >= most:
            break
        shown = [name for name in staged.column_names if not name.startswith(("_load_", "_source_file"))]
        rows += staged.slice(0, most - len(rows)).select(shown).to_pylist()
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
