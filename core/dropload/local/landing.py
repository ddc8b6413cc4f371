"""Gives a plain folder the generations of a versioned bucket, by keeping copies."""

import fcntl
import filecmp
import os
import shutil
import signal
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dropload.errors import LoadError, TransientError, gone
from dropload.loads import Delivery, Frozen, short_hash
from dropload.local.locks import locked

BUCKET = "landing"
QUIET_SECONDS = 2.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Sighting(Frozen):
    """The state of a file when its latest generation was copied."""

    delivery: Delivery
    origin: str  # In hex, as paths aren't always text. Empty for a file in the landing folder.
    modified: int
    changed: int


@contextmanager
def drafted(scratch: Path) -> Iterator[Path]:
    """A place to write a file whole before it takes its name."""
    scratch.mkdir(parents=True, exist_ok=True)
    draft = scratch / uuid.uuid4().hex
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def object_name(path: str | Path) -> str:
    """Object names are UTF-8, whatever the locale."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _open_for_writing(path: Path) -> bool:
    """Only Linux can tell: it grants no read lease on such a file."""
    if sys.platform != "linux":
        return False
    with suppress(OSError), path.open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # Should a writer come now; SIGIO would kill us.
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False


class Landing:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.folder = home / BUCKET
        self.copies = home / "copies"

    def files(self) -> dict[str, os.stat_result]:
        found = {}
        for parent, _, names in os.walk(self.folder):
            folder = Path(parent).relative_to(self.folder)
            for name in names:
                with suppress(OSError):  # Just removed, or a link that leads nowhere.
                    found[object_name(folder / name)] = Path(parent, name).stat()
        return found

    def is_complete(self, name: str) -> bool:
        """Whether a file looks like a finished upload."""
        path = self._path(name)
        return abs(time.time() - path.stat().st_ctime) >= QUIET_SECONDS and not _open_for_writing(path)

    def live(self, name: str) -> Delivery:
        """The file's generation: the known one while the file is unchanged, or one made from its times."""
        path, seen = self._path(name), self._sighting(name, in_landing=True)
        if seen and self._unchanged(seen):
            return seen.delivery
        stat = path.stat()
        # A move keeps the modification time, but not the change time.
        return self._next(name, stat.st_ctime_ns, stat.st_size, seen)

    def holds(self, delivery: Delivery) -> bool:
        """Whether the file is there, and no newer than this delivery."""
        with suppress(LoadError, FileNotFoundError):
            return self.live(delivery.name).created <= delivery.created
        return False

    def pin(self, delivery: Delivery) -> Delivery:
        with self._lock(delivery.name):
            copy = self.copies / delivery.id
            if copy.exists():
                return delivery.model_copy(update={"size": copy.stat().st_size})
            path = self._path(delivery.name)
            if _open_for_writing(path):
                raise TransientError(f"{delivery.name} is still being written.")
            return self._keep(path, delivery, in_landing=True)

    def deliver(self, file: Path, name: str) -> Delivery:
        in_landing = file.resolve() == self._place(name)
        with self._lock(name):
            delivery = self._next(name, time.time_ns(), 0, self._sighting(name, in_landing))
            return self._keep(file, delivery, in_landing)

    def copy_of(self, delivery: Delivery) -> Path:
        """An expired copy is made again if its file hasn't changed."""
        copy = self.copies / delivery.id
        for in_landing in True, False:
            if copy.exists():
                return copy
            with self._lock(delivery.name):
                seen = self._sighting(delivery.name, in_landing)
                if seen and seen.delivery.id == delivery.id and self._unchanged(seen):
                    self._keep(self._origin(seen), seen.delivery, in_landing)
                    return copy
        raise gone(delivery.name)

    def _lock(self, name: str) -> AbstractContextManager[None]:
        return locked(self.home / "locks" / f"name-{short_hash(name)[:2]}")

    def _keep(self, file: Path, delivery: Delivery, in_landing: bool) -> Delivery:
        self.copies.mkdir(parents=True, exist_ok=True)
        with drafted(self.home / "scratch") as draft:
            before = file.stat()
            shutil.copyfile(file, draft)
            after = file.stat()
            if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
                raise TransientError(f"{delivery.name} is still being written.")
            delivery = delivery.model_copy(update={"size": after.st_size})
            draft.replace(self.copies / delivery.id)
            origin = "" if in_landing else os.fsencode(file.resolve()).hex()
            seen = _Sighting(
                delivery=delivery, origin=origin, modified=after.st_mtime_ns, changed=after.st_ctime_ns
            )
            draft.write_text(seen.model_dump_json(), encoding="utf-8")
            (self.home / "seen").mkdir(exist_ok=True)
            draft.replace(self.home / "seen" / short_hash(delivery.name, in_landing))
        return delivery

    def _next(self, name: str, nanoseconds: int, size: int, seen: _Sighting | None) -> Delivery:
        generation = max(nanoseconds // 1000, seen.delivery.generation + 1 if seen else 0)
        created = _EPOCH + timedelta(microseconds=nanoseconds // 1000)
        if seen:  # Clocks get set back, and a moved folder brings its files' old times along.
            created = max(created, seen.delivery.created)
        return Delivery(bucket=BUCKET, name=name, generation=generation, created=created, size=size)

    def _sighting(self, name: str, in_landing: bool) -> _Sighting | None:
        path = self.home / "seen" / short_hash(name, in_landing)
        return _Sighting.model_validate_json(path.read_bytes()) if path.exists() else None

    def _unchanged(self, seen: _Sighting) -> bool:
        path, copy = self._origin(seen), self.copies / seen.delivery.id
        if not path.is_file():
            return False
        stat = path.stat()
        if (stat.st_size, stat.st_mtime_ns) != (seen.delivery.size, seen.modified):
            return False
        # A chmod or a restored backup is no new generation, but `cp -p` of other bytes is.
        filecmp.clear_cache()  # It goes by size and time too.
        return stat.st_ctime_ns == seen.changed or not copy.exists() or filecmp.cmp(path, copy, shallow=False)

    def _origin(self, seen: _Sighting) -> Path:
        return (
            Path(os.fsdecode(bytes.fromhex(seen.origin))) if seen.origin else self._place(seen.delivery.name)
        )

    def _place(self, name: str) -> Path:
        return (self.folder / os.fsdecode(name.encode())).resolve()

    def _path(self, name: str) -> Path:
        """An event may name anything, and only the landing folder's files may be read."""
        with suppress(ValueError, OSError, RuntimeError):  # The last is a loop of links.
            path = self._place(name)
            if path.is_relative_to(self.folder.resolve()) and path.is_file():
                return path
        raise gone(name)
