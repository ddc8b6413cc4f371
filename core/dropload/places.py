"""Opens the store, warehouse and launcher that the settings call for: local ones, or Google Cloud's.

No other module knows the implementations of these seams. Each is imported only when it is needed, to keep
start-up short.
"""

import shlex
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

from dropload import settings as configuration
from dropload.errors import UsageError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog, read_catalog
from dropload.ledger.events import Announcer, BeforeEvents
from dropload.ledger.lookups import last_under_name
from dropload.ledger.scope import EVER
from dropload.ledger.upgrade import upgrade
from dropload.loads import Delivery, Outcome, StoredObject
from dropload.receipts.issuing import Issuer
from dropload.seams import Job, Jobs, Launcher, Publisher, QuickLane, ReceiptShelf, Secrets, Store, Warehouse
from dropload.settings import Local, Settings

if TYPE_CHECKING:
    from dropload.local.process import ProcessLauncher
    from dropload.local.watcher import Watcher


def open_store(settings: Settings) -> Store:
    if isinstance(settings, Local):
        from dropload.local.folder import FolderStore

        return FolderStore(settings.home, lambda name: _last_outcome(settings, name))
    from dropload.gcp.storage import CloudStore

    return CloudStore(settings)


def open_warehouse(settings: Settings, *, is_spare: bool = False) -> Warehouse:
    if isinstance(settings, Local):
        from dropload.local.duckdb import DuckDbWarehouse

        return DuckDbWarehouse(settings.home, is_spare)
    from dropload.gcp.bigquery import BigQueryWarehouse

    return BigQueryWarehouse(settings, is_spare)


def _open_publisher(settings: Settings) -> Publisher | None:
    if isinstance(settings, Local):
        from dropload.local.event_file import EventFile

        return EventFile(settings.home)
    from dropload.gcp.pubsub import TopicPublisher

    return TopicPublisher(settings) if settings.topic else None


def import_what_a_job_needs(*, in_the_cloud: bool) -> None:
    """Import a job's adapters ahead of time, in a process that is kept warm."""
    needed = (
        ("gcp.storage", "gcp.bigquery", "gcp.pubsub") if in_the_cloud else ("local.folder", "local.duckdb")
    )
    for module in needed:
        import_module(f"dropload.{module}")


def _last_outcome(settings: Local, name: str) -> Outcome | None:
    with open_warehouse(settings).session() as session:
        return last_under_name(session, name)


@contextmanager
def scratch_store() -> Iterator[Store]:
    """Open a temporary local store, as for a dry run, and delete it afterwards."""
    with tempfile.TemporaryDirectory(prefix="dropload-") as home:
        yield open_store(Local(home=Path(home)))


def read_cloud_object(address: str, project: str | None, endpoint: str | None) -> bytes:
    """Read one gs:// object, before any settings are known."""
    from dropload.gcp.storage import read_object

    return read_object(address, project, endpoint)


class Place:
    """One home or deployment: its settings, feeds and seams. Each seam is opened on first use."""

    def __init__(self, settings: Settings, feeds_folder: Path) -> None:
        self.settings = settings
        self.feeds_folder = feeds_folder
        self.options: list[str] = []  # The command-line options that select this place.
        self._catalog: tuple[object, Catalog] | None = None

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self:
        return cls(configuration.from_variables(variables), configuration.feeds_folder(variables))

    def catalog(self) -> Catalog:
        """Return today's feeds, and read them again if any feed file has changed."""
        stats = {path: path.lstat() for path in self.feeds_folder.glob("*.y*ml")}
        stats |= {path: path.stat() for path in stats if path.is_symlink() and path.exists()}
        state = {path: (stat.st_ctime_ns, stat.st_size) for path, stat in stats.items()}
        if self._catalog is None or self._catalog[0] != state:
            self._catalog = state, read_catalog(self.feeds_folder)
        return self._catalog[1]

    def command(self, *arguments: str) -> str:
        """Return a dropload command for this place, quoted for a person to copy into a shell."""
        return shlex.join(["dropload", *arguments, *self.options])

    def feeds(self) -> Mapping[str, Feed]:
        """Return the feeds that aren't broken, by name."""
        return self.catalog().feeds

    def keeps(self, delivery: Delivery) -> bool:
        """Say whether all of a delivery's objects can still be read."""
        return all(map(self.store.exists, delivery.objects))

    def feed_created_at(self, feed: str) -> datetime:
        """Return when a feed was created.

        In a deployment, Terraform stores the time. On one machine, the first call stores the modification
        time of the feed's file.
        """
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
    def spare_warehouse(self) -> Warehouse:
        """The tables into which a rebuild loads, out of readers' sight. Open one warehouse at a time."""
        return open_warehouse(self.settings, is_spare=True)

    def upgrade(self, since: datetime = EVER) -> None:
        """Count the rows of the loads that earlier releases made in a deployment, unless that is done.

        `since` bounds the search for such loads, and so what BigQuery bills for it.
        On one machine this does nothing, because the warehouse upgrades itself when it is opened.
        """
        if not isinstance(self.settings, Local):
            with self.warehouse.session(write=True) as session:
                upgrade(session, since)

    @cached_property
    def launcher(self) -> Launcher:
        if isinstance(self.settings, Local):
            return self.local_launcher()
        from dropload.gcp.dataflow import DataflowLauncher

        return DataflowLauncher(self.settings, self.store)

    @cached_property
    def quick_lane(self) -> QuickLane | None:
        if isinstance(self.settings, Local) or not self.settings.quick_mb:
            return None
        from dropload.gcp.tasks import TaskQueues

        return TaskQueues(self.settings)

    def keeper_of(self, job: Job) -> Jobs:
        return self.quick_lane if job.is_quick and self.quick_lane else self.launcher

    @cached_property
    def secrets(self) -> Secrets:
        if isinstance(self.settings, Local):
            from dropload.local.secrets import SecretFiles

            return SecretFiles(self.settings.home)
        from dropload.gcp.secrets import SecretManager

        return SecretManager(self.settings)

    @cached_property
    def announcer(self) -> Announcer:
        return Announcer(self.store, _open_publisher(self.settings), self._receipt_issuer())

    def announcer_for(self, feed: Feed) -> Announcer:
        """Return the announcer for a job, whose copy of its feed may be newer than the feeds beside it."""
        return replace(self.announcer, before_events=self._receipt_issuer(feed))

    def _receipt_issuer(self, *own: Feed) -> BeforeEvents:
        def catalog() -> Catalog:
            known = self.catalog() if self.feeds_folder.is_dir() else Catalog({})
            # Either copy may be the newer one, so go by the one that hides more.
            given = {
                f.name: f for f in own if f.receipts and (f.sensitive_columns or not known.hides(f.name))
            }
            return Catalog(
                {**known.feeds, **given}, {n: b for n, b in known.broken.items() if n not in given}
            )

        return Issuer(lambda: self._receipt_shelf, catalog).issue

    @cached_property
    def _receipt_shelf(self) -> ReceiptShelf:
        if isinstance(self.settings, Local):
            from dropload.local.receipt_folder import ReceiptFolder

            return ReceiptFolder(self.settings.home)
        from dropload.gcp.receipt_bucket import ReceiptBucket

        return ReceiptBucket(self.settings)

    def keep_warm(self) -> None:
        """On one machine, start each job from now on in a process that has imported Beam already."""
        if isinstance(self.settings, Local):
            self.launcher = self.local_launcher(warm=True)

    @property
    def local(self) -> Local:
        if not isinstance(self.settings, Local):
            raise UsageError(
                "This command runs on this machine only. Give it --home instead of a deployment."
            )
        return self.settings

    def local_launcher(self, *, warm: bool = False) -> "ProcessLauncher":
        from dropload.local.process import ProcessLauncher

        return ProcessLauncher(self.local.home, self.feeds_folder, warm)

    def watcher(
        self,
        post: Callable[[StoredObject], None],
        unknown: Callable[[list[StoredObject]], list[StoredObject]],
    ) -> "Watcher":
        from dropload.local.landing import Landing
        from dropload.local.watcher import Watcher

        return Watcher(Landing(self.local.home, lambda name: _last_outcome(self.local, name)), post, unknown)
