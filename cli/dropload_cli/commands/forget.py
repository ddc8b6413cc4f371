from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from dropload.errors import UsageError
from dropload.places import Place
from dropload.settings import Local, Settings
from dropload.tables import is_of_a_migration
from dropload.wording import count, plain_listing
from dropload_cli.options import Yes, ask_unless
from dropload_cli.terminal import say

if TYPE_CHECKING:
    from dropload.changing.erasure import Traces
    from dropload.changing.forget import Forgetting


def forget(
    place: Place,
    subject: Annotated[str, typer.Argument(metavar="SUBJECT")],
    values: Annotated[list[str] | None, typer.Argument(metavar="VALUE...", show_default=False)] = None,
    file: Annotated[
        typer.FileText | None,
        typer.Option(
            "--from", metavar="FILE", encoding="utf-8-sig", help="A value on each line. - is stdin."
        ),
    ] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Let these people in again.")] = False,
    yes: Yes = False,
) -> None:
    """Delete some people's rows wherever a column has this subject, and keep them out from now on."""
    from dropload.changing.forget import Forgetting

    try:
        texts = list(dict.fromkeys(filter(None, map(str.strip, [*(values or ()), *(file or ())]))))
    except UnicodeError:
        raise UsageError("The list of values isn't UTF-8 text. Save it that way.") from None
    if not texts:
        raise UsageError("Give a value after the subject, or --from FILE.")
    place.upgrade()
    if lift:
        _lift(place, subject, texts)
        return
    people = Forgetting(place, subject, texts)
    say(f"Forgetting {count(len(texts), 'value')} of {subject} deletes:")
    for line in (
        *_counts(people.traces()),
        *(f"{name}: the whole old table" for name in people.kept_tables()),
    ):
        say(f"  {line}")
    ask_unless(yes)
    deleted = people.carry_out()
    rows = sum(one.rows for one in deleted.values())
    say(f"Forgotten. Deleted {count(rows, 'row')}, and no load brings them back.")
    if not rows:
        say("No row had such a value. If you expected one, check its letter case and any leading zeros.")
    say("These copies remain:")
    for line in _remaining(place, people, deleted):
        say(f"  {line}")


def _lift(place: Place, subject: str, texts: list[str]) -> None:
    from dropload.changing.forget import lift

    if not (lifted := lift(place, subject, texts)):
        raise UsageError("None of these values is forgotten under that subject.")
    say(f"Lifted {lifted:,} of {count(len(texts), 'value')}. New files may bring their rows.")
    for feed in place.feeds().values():
        if any(column.subject == subject for column in feed.columns):
            say(f"  To bring back those of the earlier files: {place.command('rebuild', feed.name)}")


def _counts(traces: Mapping[str, "Traces"]) -> Iterator[str]:
    for feed, one in traces.items():
        others = (one.deleted_keys, "deleted key"), (one.rejects, "rejected record")
        counts = count(one.rows, "row"), *(count(*other) for other in others if other[0])
        yield f"{feed}: {', '.join(counts)}"


def _remaining(place: Place, people: "Forgetting", deleted: Mapping[str, "Traces"]) -> Iterator[str]:
    if files := sorted({file for one in deleted.values() for file in one.rows_by_file}):
        yield f"The files that those rows came from: {plain_listing(files)}."
    yield f"Any other file of {', '.join(deleted)} that has them, such as a replaced, held or refused one."
    yield from _for_how_long(place.settings)
    for feed in (feed for feed in people.feeds_with_other_keys() if deleted[feed.name].rows):
        yield (
            f"Older rows of {feed.name} with the same {', '.join(feed.key)} and another value, such as an "
            "earlier address. A rebuild or an undo brings those back, unless you forget their values too."
        )
    for column in people.columns_without_the_subject():
        yield f"{column} refers to them, and keeps their values. Give it the subject, and run this again."
    for table in people.suspect_tables():
        removal = f"To remove it, run: {place.command('migrate', table, '--drop', table)}"
        ending = "A migration left it, for a week at most." if is_of_a_migration(table) else removal
        yield f"The table {table} has a column of the same name, and no feed declares it. {ending}"


def _for_how_long(settings: Settings) -> Iterator[str]:
    if isinstance(settings, Local):
        yield f"Files stay in {settings.landing} until you delete them."
        yield f"A copy of each stays in {settings.home} for 30 days, and goes with a later run or sweep."
        yield "Unused space in the warehouse's file may keep deleted rows, until it is written over."
        return
    until = f"for {count(settings.file_days, 'day')}" if settings.file_days else "until you delete them"
    yield f"Files stay in gs://{settings.landing_bucket} {until}."
    yield f"After that, or once replaced, they stay up to {settings.old_version_days + 7:,} days more."
    yield "BigQuery keeps deleted rows for up to 14 days. A crashed job's staged rows stay for 7."
