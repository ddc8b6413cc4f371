"""Gives a local file an object name and a feed."""

import os
from pathlib import Path

from dropload.control.routing import route
from dropload.errors import UsageError
from dropload.feeds import Feed, pick_feed
from dropload.local.landing import BUCKET, object_name
from dropload.places import Place
from dropload.settings import Local


def name_of(file: Path, place: Place) -> str:
    """Its path from the landing folder, or from here, or else from the root. Two files never share one."""
    if not file.is_file():
        raise UsageError(
            f"{file} is a folder. Give its files." if file.is_dir() else f"There is no file {file}."
        )
    path = Path(os.path.normpath(file.absolute()))
    landing = [place.settings.home / BUCKET] if isinstance(place.settings, Local) else []
    base = next(base for base in (*landing, Path.cwd(), Path(path.anchor)) if path.is_relative_to(base))
    return object_name(path.relative_to(base))


def tails(file: Path) -> list[str]:
    """Each name that the file might have in a bucket, the shortest first."""
    parts = object_name(os.path.normpath(file.absolute())).split("/")[1:]
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def feed_for(file: Path, place: Place, chosen: str | None) -> Feed:
    feeds = place.feeds()
    if chosen:
        return pick_feed(feeds, chosen)
    matched = [tail for tail in tails(file) if any(feed.matches(tail) for feed in feeds.values())]
    feed = route(matched[-1] if matched else file.name, feeds)
    if isinstance(feed, str):
        raise UsageError(f"{file}: {feed} Choose one with --feed: {', '.join(feeds) or 'there are none'}.")
    return feed


def bucket_name(file: Path, feed: Feed, place: Place) -> str:
    """In a deployment the function routes the file, so its name there must match the feed."""
    for name in (name_of(file, place), *tails(file)):
        if route(name, place.feeds()) is feed:
            return name
    raise UsageError(f"No end of the path {file} matches {' or '.join(feed.match)} alone. Rename or move it.")
