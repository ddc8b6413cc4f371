import typer

from dropload.control.feed_checks import why_unusable
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog, misplaced_feeds, missing_file
from dropload.feeds.names import overlap
from dropload.places import Place
from dropload.seams import Row
from dropload.settings import Local
from dropload_cli import terminal
from dropload_cli.options import Format, View


def feeds(place: Place, format: Format = View.table) -> None:
    """Check the feeds, and list them. Exit 2 if one is broken."""
    catalog = place.catalog()
    rows = [_described(place, name) for name in sorted({*catalog.feeds, *catalog.broken})]
    rows += (
        {"feed": name, "match": (), "write": None, "columns": None, "error": error}
        for name, error in misplaced_feeds(place.feeds_folder).items()
    )
    if format == "json":
        print(terminal.to_json(rows, indent=2))
    elif rows:
        cells = [
            [
                row["feed"],
                " ".join(row["match"]),
                row["write"],
                row["columns"],
                "broken" if row["error"] else "ok",
            ]
            for row in rows
        ]
        terminal.table(["feed", "match", "write", "columns", "state"], cells)
    else:
        terminal.say(f"{place.feeds_folder} has no feed. Draft one: dropload init FILE -o NAME")
    if errors := [row["error"] for row in rows if row["error"]]:
        terminal.note("\n".join(errors))
        raise typer.Exit(2)


def _rival(feed: Feed, catalog: Catalog) -> str | None:
    for other in catalog.feeds.values():
        may_share = feed.share and other.share and feed.share != other.share
        shared = (f"{a} and {b}" for a in feed.match for b in other.match if overlap(a, b))
        if other is not feed and not may_share and (globs := next(shared, None)):
            return f"{feed.name}.yaml and {other.name}.yaml share files ({globs}), so neither gets those."
    return None


def _described(place: Place, name: str) -> Row:
    catalog = place.catalog()
    if broken := catalog.broken.get(name):
        return {"feed": name, "match": broken.match, "write": None, "columns": None, "error": broken.error}
    feed = catalog.feeds[name]
    has_tables = not isinstance(place.settings, Local) or place.settings.home.exists()
    error = (
        missing_file(feed, place.feeds_folder)
        or _rival(feed, catalog)
        or (why_unusable(place, catalog, name) if has_tables else None)
    )
    return {
        "feed": name,
        "match": feed.match,
        "write": feed.write,
        "columns": len(feed.columns),
        "error": error,
    }
