"""Prints loads' outcomes."""

from collections import Counter
from collections.abc import Sequence

import typer

from dropload.codes import STOPPED, Status
from dropload.commit.findings import Findings
from dropload.health.held import held_row
from dropload.loads import Outcome
from dropload.places import Place
from dropload.seams import Row
from dropload.wording import count
from dropload_cli.terminal import say

_IN_FULL = 20
_FIRST_REJECTS = """SELECT * FROM `_rejects`
    WHERE feed = @feed AND load_id = @load_id AND recorded_at = @recorded_at
    ORDER BY source_file, line LIMIT 3"""


def show(place: Place, results: Sequence[Outcome]) -> None:
    """Print the outcomes, and exit 1 if a file was refused or failed."""
    faulty = [outcome for outcome in results if outcome.status in STOPPED]
    for outcome in results if len(results) <= _IN_FULL else faulty[:_IN_FULL]:
        describe(place, outcome)
    if len(results) > _IN_FULL:
        rows = count(sum(outcome.rows_loaded for outcome in results), "row")
        say(f"{files_by_status(results)}. {rows} loaded.")
    if faulty:
        raise typer.Exit(1)


def files_by_status(results: Sequence[Outcome]) -> str:
    """Count outcomes, as in "3 files: 2 loaded, 1 held"."""
    statuses = Counter(outcome.status for outcome in results).most_common()
    return f"{count(len(results), 'file')}: {', '.join(f'{n:,} {status}' for status, n in statuses)}"


def describe(place: Place, outcome: Outcome) -> None:
    say(f"{outcome.source_file} -> {outcome.feed}: {headline(outcome)} (load {outcome.load_id})")
    if outcome.status == Status.HELD:
        say_held(held_row(place, outcome))
        return
    say_indented(outcome.message)
    if outcome.rows_rejected and outcome.status == Status.LOADED:
        with place.warehouse.session() as session:
            for reject in session.select(_FIRST_REJECTS, outcome.model_dump()):
                part = "" if reject["source_file"] == outcome.source_file else f"{reject['source_file']} "
                say(f"  {part}{_line_and_column(reject)}: {reject['message']}")
    if outcome.rows_rejected > 3:
        say(f"  See more: {place.command('rejects', outcome.load_id)}")


def say_held(held: Row) -> None:
    """Print a held file's evidence, the commands that answer it, and the keys that would settle it."""
    for line in (
        *held["evidence"],
        *(f"{step['purpose']}: {step['command']}" for step in held["steps"]),
        *held["cures"],
    ):
        say(f"  {line}")


def say_indented(message: str | None) -> None:
    if message:
        say(f"  {message}")


def headline(result: Outcome | Findings) -> str:
    if result.status != Status.LOADED:
        return result.status
    skipped = f", skipped {result.rows_skipped:,}" if result.rows_skipped else ""
    return f"loaded {count(result.rows_loaded, 'row')}, rejected {result.rows_rejected:,}{skipped}"


def _line_and_column(reject: Row) -> str:
    return f"line {reject['line']}" + (f", column {reject['column_name']}" if reject["column_name"] else "")
