"""Gives a local file an object name and a feed."""

import os
from pathlib import Path

from dropload.control.routing import NoFeed, broken_feeds_matching, route
from dropload.errors import FeedError, UsageError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog, misplaced_feeds
from dropload.feeds.names import object_name
from dropload.places import Place
from dropload.settings import Local


def name_of(file: Path, place: Place) -> str:
    if not file.is_file():
        raise UsageError(f"There is no file {file}.")
    return name_for(file, place)


def name_for(file: Path, place: Place) -> str:
    """Return a local file's object name, whether or not the file exists.

    The name is the file's path from the landing folder, or else from the current folder, or else from the
    root. Folders stay in the name, so that `a/x.csv` and `b/x.csv` are different objects.
    """
    path = Path(os.path.normpath(file.absolute()))
    landing = [place.settings.landing] if isinstance(place.settings, Local) else []
    base = next(base for base in (*landing, Path.cwd(), Path(path.anchor)) if path.is_relative_to(base))
    return object_name(path.relative_to(base))


def tails(file: Path, place: Place) -> list[str]:
    """Return each name that the file might have in a bucket, shortest first: `c.csv`, `b/c.csv` and so on.

    The project's own folder, which holds the feeds, is no part of such a name, and nor are those above it.
    """
    path, project = (Path(os.path.normpath(one.absolute())) for one in (file, place.feeds_folder.parent))
    within = path.relative_to(project if path.is_relative_to(project) else path.anchor)
    parts = max(object_name(within), name_for(file, place), key=len).split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def feeds_for(file: Path, catalog: Catalog, chosen: str | None, place: Place) -> list[Feed]:
    """Return the feed named `chosen`, or else the feeds that match the file's path.

    Raise FeedError if the file's feed is broken, and UsageError if no single feed can be picked.
    """
    if chosen:
        return [catalog.pick(chosen)]

    def is_matched(name: str) -> bool:
        fits_a_feed = any(feed.matches(name) for feed in catalog.feeds.values())
        return fits_a_feed or bool(broken_feeds_matching(name, catalog))

    # The name as it was given counts first, then its ends, and only then the folders above.
    forms, depth = tails(file, place), name_for(file, place).count("/") + 1
    matched = filter(is_matched, [*forms[:depth][::-1], *forms[depth:]])
    takers = route(next(matched, file.name), catalog)
    if not isinstance(takers, NoFeed):
        return takers
    if takers.broken:
        raise FeedError(catalog.broken[takers.broken].error)
    choices = f"Choose one with --feed: {', '.join(catalog.feeds) or 'there are none'}."
    raise UsageError(
        " ".join([f"{file}:", takers.reason, choices, *misplaced_feeds(place.feeds_folder).values()])
    )


def bucket_name(file: Path, feed: Feed, place: Place) -> str:
    """Return a name for the file that routes it to `feed`, using as much of its path as that needs.

    In a deployment the function picks the feed, and it goes by the object's name alone.
    """
    for name in (name_of(file, place), *tails(file, place)):
        takers = route(name, place.catalog())
        if not isinstance(takers, NoFeed) and feed in takers:
            return name
    raise UsageError(f"No end of the path {file} matches {' or '.join(feed.match)} alone. Rename or move it.")
