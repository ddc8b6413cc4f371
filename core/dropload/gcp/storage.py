"""The store on Cloud Storage."""

import base64
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from io import RawIOBase
from pathlib import Path
from typing import Any

import google_crc32c
from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption

from dropload.errors import TransientError, gone
from dropload.gcp.clients import CLIENT_ERRORS, client_arguments
from dropload.limits import MIB
from dropload.loads import StoredObject
from dropload.settings import Cloud

_READ_BYTES = 32 * MIB
_DELETES_PER_BATCH = 100


@contextmanager
def storage_errors(name: str | None = None) -> Iterator[None]:
    """Turn the client's errors into ours. If a landing object's `name` is given, its absence is final."""
    try:
        yield
    except (*CLIENT_ERRORS, DataCorruption) as error:
        if name is not None and isinstance(error, NotFound):
            raise gone(name) from error
        raise TransientError(f"Cloud Storage: {error}") from error


def storage_client(project: str | None, endpoint: str | None) -> Any:
    return Client(project, **client_arguments(endpoint))


class CloudStore:
    def __init__(self, settings: Cloud) -> None:
        self.bucket = settings.landing_bucket
        self._settings = settings

    @cached_property
    def _client(self) -> Any:
        return storage_client(self._settings.project, self._settings.storage_endpoint)

    def _landing(self, name: str, generation: int | None = None) -> Any:
        return self._client.bucket(self.bucket).blob(name, generation=generation)

    def _work(self, key: str) -> Any:
        return self._client.bucket(self._settings.work_bucket).blob(key)

    def _object(self, blob: Any) -> StoredObject:
        return StoredObject(
            bucket=self.bucket,
            name=blob.name,
            generation=blob.generation,
            created=blob.time_created,
            size=blob.size,
        )

    def pin(self, stored: StoredObject) -> StoredObject:
        return stored  # The bucket keeps old generations, so there is nothing to do.

    def describe(self, name: str, generation: int | None = None) -> StoredObject:
        with storage_errors(name):
            blob = self._landing(name, generation)
            blob.reload()
        return self._object(blob)

    def exists(self, stored: StoredObject) -> bool:
        with storage_errors():
            return bool(self._landing(stored.name, stored.generation).exists())

    def deliver(self, file: Path, name: str) -> StoredObject:
        with storage_errors():
            blob = self._landing(name)
            blob.upload_from_filename(str(file), checksum="crc32c")
        return self._object(blob)

    def objects(self, prefix: str = "", start: str = "", *, old: bool = False) -> Iterator[StoredObject]:
        with storage_errors():
            blobs = self._client.list_blobs(
                self.bucket, prefix=prefix or None, start_offset=start or None, versions=old or None
            )
            yield from (self._object(blob) for blob in blobs if blob.name >= start)

    def open(self, stored: StoredObject) -> RawIOBase:
        with storage_errors(stored.name):
            blob = self._landing(stored.name, stored.generation)
            blob.reload()
        return _CheckedStream(self, self._object(blob), base64.b64decode(blob.crc32c))

    def read_range(self, stored: StoredObject, start: int, length: int) -> bytes:
        # Without raw_download, an object with Content-Encoding: gzip ignores the range.
        with storage_errors(stored.name):
            blob = self._landing(stored.name, stored.generation)
            return bytes(
                blob.download_as_bytes(start=start, end=start + length - 1, raw_download=True, checksum=None)
            )

    def create(self, key: str, data: bytes) -> bool:
        with storage_errors(), suppress(PreconditionFailed):
            self._work(key).upload_from_string(data, if_generation_match=0, checksum="crc32c")
            return True
        return False

    def put(self, key: str, data: bytes) -> None:
        with storage_errors():
            self._work(key).upload_from_string(data, checksum="crc32c")

    def get(self, key: str) -> bytes | None:
        with storage_errors(), suppress(NotFound):
            return bytes(self._work(key).download_as_bytes(checksum="crc32c"))
        return None

    def keys(self, folder: str) -> Iterator[str]:
        with storage_errors():
            yield from (b.name for b in self._client.list_blobs(self._settings.work_bucket, prefix=folder))

    def delete(self, key: str) -> None:
        with storage_errors(), suppress(NotFound):
            self._work(key).delete()

    def clear(self, *folders: str) -> None:
        with ThreadPoolExecutor(8) as pool:
            keys = [
                key for listed in pool.map(lambda folder: list(self.keys(folder)), folders) for key in listed
            ]
        for start in range(0, len(keys), _DELETES_PER_BATCH):
            # Ignore errors: another process may have deleted a file, and whatever is left expires.
            with storage_errors(), self._client.batch(raise_exception=False):
                for key in keys[start : start + _DELETES_PER_BATCH]:
                    self._work(key).delete()

    def address(self, key: str) -> str:
        return f"gs://{self._settings.work_bucket}/{key}"

    def expire(self, needed: set[str]) -> None:
        """Do nothing, since the buckets' lifecycle rules delete old files."""


def read_object(address: str, project: str | None, endpoint: str | None) -> bytes:
    """Read one gs:// object, before any settings are known."""
    bucket, _, name = address.removeprefix("gs://").partition("/")
    with storage_errors():
        return bytes(storage_client(project, endpoint).bucket(bucket).blob(name).download_as_bytes())


class _CheckedStream(RawIOBase):
    """Reads an object in ranges, and verifies its checksum, which `Blob.open` doesn't."""

    def __init__(self, store: CloudStore, stored: StoredObject, crc32c: bytes) -> None:
        self._store, self._object, self._expected = store, stored, crc32c
        self._checksum = google_crc32c.Checksum()
        self._fetched = 0
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        remaining = self._object.size - self._fetched
        if remaining and not self._unread:
            wanted = min(remaining, _READ_BYTES)
            block = self._store.read_range(self._object, self._fetched, wanted)
            self._checksum.update(block)
            if len(block) != wanted or (wanted == remaining and self._checksum.digest() != self._expected):
                raise TransientError(f"The download of {self._object.name} doesn't match its checksum.")
            self._fetched += wanted
            self._unread = memoryview(block)
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        return count
