from typing import Any

from dropload.places import Place
from dropload.seams import Row
from dropload.wording import listing
from dropload_cli import overview, terminal
from dropload_cli.options import FeedName, Format, Since, Subject, View
from dropload_cli.outcomes import say_indented
from dropload_cli.terminal import say, when

_SHOWN = 20
_FEED_COLUMNS = ("feed", "last_arrival", "files", "rows_loaded", "rows_rejected", "open", "health")
_RECENT_COLUMNS = ("source_file", "feed", "created_at", "status", "rows_loaded", "rows_rejected", "load_id")
_HEADINGS = {
    "source_file": "recent files",
    "created_at": "arrived",
    "rows_loaded": "loaded",
    "rows_rejected": "rejected",
}


def status(
    place: Place,
    subject: Subject = None,
    feed: FeedName = None,
    since: Since = None,
    format: Format = View.table,
) -> None:
    """Show each feed's health and what needs attention, or one file's whole history."""
    scope = overview.Scope.of(since, feed, subject)
    found = overview.gather(place, scope)
    if subject and not (found["history"] or found["open"] or found["unmatched"]):
        raise scope.unknown()
    if format == "json":
        print(terminal.to_json(found, indent=2))
    elif subject:
        for row in (*found["history"], *found["open"], *found["unmatched"]):
            _entry(row, in_full=True)
    else:
        _summary(found)


def _summary(found: dict[str, Any]) -> None:
    say(f"Since {when(found['since'])} UTC")
    _table(_FEED_COLUMNS, [feed | {"health": overview.health(feed)} for feed in found["feeds"]])
    for feed in (feed for feed in found["feeds"] if feed["broken"]):
        say()
        say(f"{feed['feed']} can't load anything until it is mended:")
        say_indented(feed["broken"], "schema")
    for feed in (feed for feed in found["feeds"] if feed["new_columns"]):
        say()
        say(f"{feed['feed']} has had new columns, which it doesn't declare: {listing(feed['new_columns'])}.")
    for title, key in (
        ("Refused or failed", "problems"),
        ("Copies of other files, which weren't loaded", "doubtful"),
        ("On their way in", "open"),
        ("Unmatched", "unmatched"),
    ):
        if rows := found[key]:
            say()
            say(f"{title}:")
            for row in rows[:_SHOWN]:
                _entry(row)
            if len(rows) > _SHOWN:
                say("...and more: narrow it with --feed or --since, or use --format json.")
    if found["recent"]:
        say()
        _table(_RECENT_COLUMNS, found["recent"])


def _table(keys: tuple[str, ...], rows: list[Row]) -> None:
    cells = [
        [when(row[key]) if key in ("last_arrival", "created_at") else row[key] for key in keys]
        for row in rows
    ]
    terminal.table([_HEADINGS.get(key, key.replace("_", " ")) for key in keys], cells)


def _entry(row: Row, in_full: bool = False) -> None:
    destination = f" -> {row['feed']}" if "feed" in row else ""
    load = f" (load {row['load_id']})" if "load_id" in row else ""
    time = when(row.get("recorded_at", row["created_at"]))
    say(f"{time}  {row['source_file']}{destination}: {row['status']}{load}")
    if in_full:
        say(f"  Generation {row['generation']}, arrived {when(row['created_at'])}.")
    if in_full and row.get("rows_read"):
        counts = (f"{row[f'rows_{fate}']:,} {fate}" for fate in ("read", "loaded", "rejected", "skipped"))
        say(f"  Rows: {', '.join(counts)}.")
    say_indented(row["message"], "schema" if row["status"] == "waiting" else row.get("reason"))
    if row.get("job"):
        say(f"  Job: {row['link'] or row['job']}")
