"""Receipts in a bucket of their own, which has no trigger."""

import logging
from functools import cached_property
from typing import Any

from dropload.errors import TransientError
from dropload.gcp.storage import storage_client, storage_errors
from dropload.logs import log
from dropload.settings import Cloud

_NAME_BYTES = 1_024  # Cloud Storage's limit, which an upload's name may have reached without a suffix.


class ReceiptBucket:
    def __init__(self, settings: Cloud) -> None:
        self._settings = settings

    @cached_property
    def _bucket(self) -> Any:
        client = storage_client(self._settings.project, self._settings.storage_endpoint)
        return client.bucket(self._settings.receipts_bucket)

    def put(self, name: str, text: str, content_type: str) -> None:
        if not self._settings.receipts_bucket:
            raise TransientError("The deployment has no bucket for receipts yet. Run make deploy.")
        if len(name.encode()) > _NAME_BYTES:
            log("receipt_skipped", logging.WARNING, source_file=name)
            return
        with storage_errors():
            self._bucket.blob(name).upload_from_string(text, content_type, checksum="crc32c")
