"""Chooses a draft's `match`, so that it leaves the files of other feeds alone."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dropload.errors import FeedError, LoadError, PermanentError, UsageError
from dropload.feeds.names import extension, is_temporary, overlap
from dropload.loads import Delivery
from dropload.places import Place
from dropload.seams import Store
from dropload_cli.drafting.draft import Draft, feed_of
from dropload_cli.drafting.finding import shape_of
from dropload_cli.drafting.samples import globs_for
from dropload_cli.loading.routing import name_for

_NEIGHBOURS_SEEN = 10
_NEIGHBOUR_BYTES = 20_000_000


def match_for(
    files: Sequence[Path], samples: Sequence[Delivery], draft: Draft, place: Place, store: Store
) -> list[str]:
    """Take the samples' whole folder, unless another feed or another table has a claim to files there."""
    whole_folder, by_name = globs_for(samples), globs_for(samples, by_name=True)
    if samples[0].parts:
        return whole_folder
    is_taken = any(overlap(ours, theirs) for ours in whole_folder for theirs in _globs_in_use(place))
    others = (
        file
        for file in sorted(files[0].parent.iterdir())
        if file.is_file()
        and extension(file.name) == extension(files[0].name)
        and not is_temporary(file.name)
        and not any(overlap(glob.rpartition("/")[2], file.name) for glob in by_name)
    )
    is_shared = is_taken or any(
        _has_other_table(one, draft, place, store) for one in islice(others, _NEIGHBOURS_SEEN)
    )
    return by_name if is_shared else whole_folder


def _globs_in_use(place: Place) -> list[str]:
    with suppress(FeedError):
        return [glob for feed in place.catalog().feeds.values() for glob in feed.match]
    return []


def _has_other_table(file: Path, draft: Draft, place: Place, store: Store) -> bool:
    """Say whether a file lacks over a quarter of the draft's headers. One that is too large to try may."""
    with suppress(LoadError, PermanentError, UsageError, OSError):
        if file.stat().st_size <= _NEIGHBOUR_BYTES:
            feed = feed_of({"encoding": draft.keys.get("encoding", "utf-8")})
            other = shape_of(store.deliver(file, name_for(file, place)), store, feed)
            ours, theirs = draft.shape.folded_headers, other.folded_headers
            return len(ours - theirs) * 4 > len(ours)
    return True
