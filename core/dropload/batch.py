"""The loads of one job, and how they travel as the template's parameters."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Self

from dropload.errors import UsageError
from dropload.feeds import Feed, load_feeds, pick_feed
from dropload.loads import Delivery, Frozen, Load
from dropload.seams import Store

PARAMETERS = ("path", "feed", "generation", "created", "size", "batch")


class Batch(Frozen):
    loads: list[Load]
    feeds: dict[str, Feed]

    @classmethod
    def of(cls, loads: list[Load], feeds: Mapping[str, Feed]) -> Self:
        return cls(loads=loads, feeds={load.feed: feeds[load.feed] for load in loads})

    def to_parameters(self) -> dict[str, str]:
        first, *others = self.loads
        if others or first.after:
            return {"batch": self.model_dump_json(by_alias=True, exclude_defaults=True)}
        return {
            "path": f"gs://{first.delivery.bucket}/{first.delivery.name}",
            "feed": self.feeds[first.feed].to_json(),
            "generation": str(first.delivery.generation),
            "created": first.delivery.created.isoformat(),
            "size": str(first.delivery.size),
        }

    @classmethod
    def from_parameters(cls, given: Mapping[str, str], store: Store, folder: Path) -> Self:
        if "batch" in given:
            return cls.model_validate_json(given["batch"])
        if "path" not in given or "feed" not in given:
            raise UsageError("Give the parameters path and feed, or batch.")
        if given["feed"].startswith("{"):
            feed = Feed.model_validate_json(given["feed"])
        else:
            feed = pick_feed(load_feeds(folder), given["feed"])
        bucket, _, name = given["path"].removeprefix("gs://").partition("/")
        if bucket != store.bucket:
            raise UsageError(f"The path must begin with gs://{store.bucket}/, the landing bucket.")
        generation = int(given["generation"]) if "generation" in given else None
        if generation is not None and "created" in given and "size" in given:
            created, size = datetime.fromisoformat(given["created"]), int(given["size"])
            delivery = Delivery(bucket=bucket, name=name, generation=generation, created=created, size=size)
        else:
            delivery = store.describe(name, generation)
        return cls.of([Load(delivery=delivery, feed=feed.name)], {feed.name: feed})
