"""Picks each seam's implementation. Imports wait until needed, to keep start-up short."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from dropload import settings as configuration
from dropload.feeds import Feed, load_feeds
from dropload.seams import Launcher, Store, Warehouse
from dropload.settings import Local, Settings


def open_store(settings: Settings) -> Store:
    if isinstance(settings, Local):
        from dropload.local.folder import FolderStore

        return FolderStore(settings.home)
    from dropload.gcp.storage import CloudStore

    return CloudStore(settings)


def open_warehouse(settings: Settings) -> Warehouse:
    if isinstance(settings, Local):
        from dropload.local.duckdb import DuckDbWarehouse

        return DuckDbWarehouse(settings.home)
    from dropload.gcp.bigquery import BigQueryWarehouse

    return BigQueryWarehouse(settings)


class Place:
    def __init__(self, settings: Settings, feeds_folder: Path) -> None:
        self.settings = settings
        self.feeds_folder = feeds_folder
        self._feeds: tuple[object, dict[str, Feed]] = None, {}

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self:
        return cls(configuration.from_variables(variables), configuration.feeds_folder(variables))

    def feeds(self) -> dict[str, Feed]:
        """Today's feeds: read again whenever one of their files has changed."""
        stats = {path: path.stat() for path in self.feeds_folder.glob("*.y*ml")}
        state = {path: (stat.st_ctime_ns, stat.st_size) for path, stat in stats.items()}
        if state != self._feeds[0]:
            self._feeds = state, load_feeds(self.feeds_folder)
        return self._feeds[1]

    def feed_created_at(self, feed: str) -> datetime:
        """When the feed came to be. Terraform notes it; on one machine, its file's time does, once."""
        key = f"since/{feed}"
        if (milliseconds := self.store.get(key)) is None:
            milliseconds = b"%d" % ((self.feeds_folder / f"{feed}.yaml").stat().st_mtime_ns // 10**6)
            self.store.create(key, milliseconds)
        return datetime.fromtimestamp(float(milliseconds) / 1000, UTC)

    @cached_property
    def store(self) -> Store:
        return open_store(self.settings)

    @cached_property
    def warehouse(self) -> Warehouse:
        return open_warehouse(self.settings)

    @cached_property
    def launcher(self) -> Launcher:
        if isinstance(self.settings, Local):
            from dropload.local.process import ProcessLauncher

            return ProcessLauncher(self.settings.home, self.feeds_folder)
        from dropload.gcp.dataflow import DataflowLauncher

        return DataflowLauncher(self.settings)
