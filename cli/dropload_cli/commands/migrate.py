from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

import typer

from dropload.changing import unowned_tables
from dropload.changing.switch import KEPT_FOR, State
from dropload.control import repair
from dropload.errors import UsageError
from dropload.places import Place
from dropload.settings import Local
from dropload.wording import count
from dropload_cli.loading import waiting
from dropload_cli.loading.rebuilding import (
    rows_now,
    run_with_progress,
    standing_loads,
    tell_results,
    warn_of_new_mode,
)
from dropload_cli.options import Yes, ask_unless
from dropload_cli.terminal import say

if TYPE_CHECKING:
    from dropload.changing.migration import Migration

_KEPT = f"is kept for {KEPT_FOR.days} days, closed to readers, under a name that begins with _kept_"


def migrate(
    place: Place,
    name: Annotated[str, typer.Argument(metavar="FEED")],
    drop: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Let this column go, or a removed feed's table. It may be repeated."
        ),
    ] = None,
    cast: Annotated[
        bool, typer.Option("--cast", help="For a new type, convert the stored values, and read no file.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Make a feed's tables and history fit it: renames, types, required, partitions and summaries."""
    from dropload.changing.migration import Migration, settle_stopped

    place.upgrade()
    if unowned_tables.is_unowned(place, name):
        _remove_table(place, name, drop or (), yes)
        return
    feed = place.catalog().pick(name)
    if state := settle_stopped(place, feed):
        ending = "finished" if state == State.DECIDED else "taken back"
        say(f"A migration had been stopped. It is now {ending}.")
    migration = Migration(place, feed, drop or (), casts=cast)
    if migration.plan.is_needed:
        _carry_out(place, migration, yes)
    else:
        say(f"{feed.name} needs no migration.")
    if not isinstance(place.settings, Local):
        say("Run make deploy next, unless this version of the feed is deployed. Files may wait until then.")


def _carry_out(place: Place, migration: "Migration", yes: bool) -> None:
    plan = migration.plan
    rebuild = migration.rebuild() if migration.reasons_to_read_files else None
    files = rebuild.files() if rebuild else []
    standing, had = standing_loads(place, plan.feed_under_old_name)
    say(f"{plan.feed_under_old_name.name} has {count(had, 'row')}. In this migration:")
    for change in plan.changes():
        say(f"  {change}")
    if rebuild:
        say(" ".join(migration.reasons_to_read_files))
        say(f"So it reads {count(len(files), 'file')} again, by all of today's feed, as a rebuild does.")
        warn_of_new_mode(plan.feed, files, standing)
    elif plan.main_table.retyped:
        say("It converts the stored values. What the old type lost, such as leading zeros, stays lost.")
    else:
        say("It copies the stored rows, and reads no file.")
    say(f"Each old table {_KEPT}.")
    ask_unless(yes)
    if rebuild:
        tell_results(run_with_progress(rebuild), rebuild.left_out())
    else:
        migration.copy()
    say(f"Migrated {plan.feed.name}. It has {rows_now(place, plan.feed)}, and had {had:,}.")
    if rebuild:
        waiting.carry_out(place, repair.replay_held_for_the_mode(place, plan.feed), wait=True)


def _remove_table(place: Place, name: str, drops: Collection[str], yes: bool) -> None:
    if list(drops) != [name]:
        command = place.command("migrate", name, "--drop", name)
        raise UsageError(f"No feed declares the table {name}. To remove it, run: {command}")
    say(f"No feed declares the table {name}, so it goes. It {_KEPT}.")
    ask_unless(yes)
    unowned_tables.remove(place, name)
    say(f"Removed {name}.")
