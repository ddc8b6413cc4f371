"""The warehouse on BigQuery. Terraform owns the lasting tables; staging tables and locks are made here."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from google.api_core.exceptions import BadRequest, Conflict, Forbidden, NotFound, Unauthorized
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from dropload.errors import CommitConflict, FeedError, TransientError, UsageError
from dropload.feeds import Feed
from dropload.gcp.clients import CLIENT_ERRORS, client_arguments
from dropload.seams import STILL_CURRENT, Row, Values, used
from dropload.settings import Cloud
from dropload.tables import Field, Table, safe_changes, tables_of

URIS_PER_LOAD = 10_000
STAGING_LIFETIME = timedelta(days=1)
REQUEST_SECONDS = 60
JOB_SECONDS = 6 * 3_600  # BigQuery's own limit. Without one, the client waits for ever on a dead connection.

_STALE = "dropload: another commit came first"
# A lost race and some limits come as a plain 400, which only its words tell from a wrong query.
_PASSING_WORDS = (_STALE, "concurrent update", "exceeded rate limits", "too many dml statements")
_PASSING_REASONS = {"jobBackendError", "jobInternalError", "jobRateLimitExceeded", "rateLimitExceeded"}
_LEGACY_TYPES = {"INTEGER": "int64", "FLOAT": "float64", "BOOLEAN": "bool"}
_PARAMETER_TYPES = {bool: "BOOL", int: "INT64", datetime: "TIMESTAMP"}

_patiently = retry(
    retry=retry_if_exception_type(CLIENT_ERRORS),
    wait=wait_random_exponential(0.5, max=20),
    stop=stop_after_attempt(6),
    reraise=True,
)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except CLIENT_ERRORS as error:
        raise TransientError(f"BigQuery: {_first_line(error)}") from error


class BigQueryWarehouse:
    """Holds no state between calls, so it is its own session."""

    def __init__(self, settings: Cloud) -> None:
        self._settings = settings
        self._dataset = f"{settings.project}.{settings.dataset}"
        self._staging = f"{settings.project}.{settings.staging_dataset}"

    @cached_property
    def _client(self) -> bigquery.Client:
        settings = self._settings
        arguments = client_arguments(settings.bigquery_endpoint)
        return bigquery.Client(settings.project, location=settings.bigquery_location, **arguments)

    @contextmanager
    def session(self, *, write: bool = False) -> Iterator["BigQueryWarehouse"]:
        with _translated():
            yield self

    def _config(self, sql: str, values: Values, **more: Any) -> bigquery.QueryJobConfig:
        parameters = [
            bigquery.ArrayQueryParameter(name, "STRING", value)
            if isinstance(value, list)
            else bigquery.ScalarQueryParameter(name, _PARAMETER_TYPES.get(type(value), "STRING"), value)
            for name, value in used(sql, values).items()
        ]
        labels = {"dropload": self._settings.name}
        return bigquery.QueryJobConfig(
            default_dataset=self._dataset, query_parameters=parameters, labels=labels, **more
        )

    def select(self, sql: str, values: Values) -> Iterator[Row]:
        rows = self._client.query_and_wait(
            sql, job_config=self._config(sql, values), api_timeout=REQUEST_SECONDS
        )
        return (dict(row.items()) for row in rows)

    def query(self, sql: str) -> Iterator[Sequence[Any]]:
        with _translated():
            try:
                dry_run = self._client.query(sql, job_config=self._config("", {}, dry_run=True))
                if dry_run.statement_type != "SELECT":
                    raise UsageError("query only reads: give it one SELECT.")
                rows = self._client.query(sql, job_config=self._config("", {})).result()
            except (BadRequest, NotFound) as error:
                raise UsageError(_first_line(error)) from error
            yield [field.name for field in rows.schema]
            yield from (row.values() for row in rows)

    def prepare(self, feed: Feed) -> None:
        for table in tables_of(feed):
            if not self._fits(feed, table):
                raise FeedError(f"The table {table.name} is behind {feed.name}.yaml. Run make deploy.")

    def has_table(self, name: str) -> bool:
        return bool(self._schema(name))

    def _schema(self, name: str) -> list[bigquery.SchemaField]:
        try:
            return list(self._client.get_table(f"{self._dataset}.{name}", timeout=REQUEST_SECONDS).schema)
        except NotFound:
            return []

    def _fits(self, feed: Feed, table: Table) -> bool:
        if not (schema := self._schema(table.name)):
            return False
        # A queued job's feed may be older than a nullable column. Terraform refuses to drop one.
        declared = {field.name.lower() for field in table.fields}
        required = {field.name.lower() for field in table.fields if field.required}
        existing = [
            Field(
                f.name,
                _LEGACY_TYPES.get(f.field_type, f.field_type.lower()),
                f.mode == "REQUIRED" or f.name.lower() in required,
            )
            for f in schema
            if f.name.lower() in declared or f.mode == "REQUIRED"
        ]
        return not any(safe_changes(feed, table, existing))

    @contextmanager
    def stage(self, addresses: Sequence[str], fields: Sequence[Field]) -> Iterator[str]:
        name = f"staged_{uuid.uuid4().hex}"
        # Parquet can't say DATETIME, so the schema must.
        schema = [bigquery.SchemaField(field.name, field.type.upper()) for field in fields]
        table = bigquery.Table(f"{self._staging}.{name}", schema)
        table.expires = datetime.now(UTC) + STAGING_LIFETIME
        config = bigquery.LoadJobConfig(
            source_format="PARQUET", schema=schema, create_disposition="CREATE_NEVER"
        )
        self._client.create_table(table, exists_ok=True, timeout=REQUEST_SECONDS)
        try:
            for start in range(0, len(addresses), URIS_PER_LOAD):
                self._load(
                    addresses[start : start + URIS_PER_LOAD], table, f"dropload_{name}_{start}", config
                )
            yield f"`{self._staging}.{name}`"
        finally:
            with suppress(*CLIENT_ERRORS):  # It expires anyway.
                self._client.delete_table(table, not_found_ok=True, timeout=REQUEST_SECONDS)

    def _load(
        self, addresses: Sequence[str], table: bigquery.Table, job_id: str, config: bigquery.LoadJobConfig
    ) -> None:
        try:
            job = self._client.load_table_from_uri(
                addresses, table, job_id=job_id, job_config=config, timeout=REQUEST_SECONDS
            )
        except Conflict:
            # The client's own retry met the first request. The job can take a moment to show.
            job = _patiently(self._client.get_job)(job_id, timeout=REQUEST_SECONDS)  # type: ignore[assignment]
        job.result(timeout=JOB_SECONDS)

    def nfc(self, expression: str) -> str:
        return f"NORMALIZE({expression}, NFC)"

    def transact(self, statements: Sequence[str], values: Values) -> None:
        lock = f"`{self._staging}._lock_{values['feed']}`"
        _patiently(self.select)(f"CREATE TABLE IF NOT EXISTS {lock} AS SELECT 0 AS n", {})
        script = ";\n".join(
            [
                "BEGIN TRANSACTION",
                *self._locking(lock),
                f"IF NOT ({STILL_CURRENT}) THEN RAISE USING MESSAGE = '{_STALE}'; END IF",
                *statements,
                "COMMIT TRANSACTION",
            ]
        )
        try:
            config = self._config(script, values)
            job = self._client.query(script, job_config=config, job_retry=None, timeout=REQUEST_SECONDS)
            job.result(timeout=JOB_SECONDS)
        except CLIENT_ERRORS as error:
            if _is_lasting(error):
                raise
            raise CommitConflict(f"BigQuery: {_first_line(error)}") from error

    def _locking(self, lock: str) -> list[str]:
        # BigQuery lets insert-only transactions race. Updating a shared row makes one of them lose.
        return [
            f"UPDATE {lock} SET n = n + 1 WHERE TRUE",
            "IF @@row_count = 0 THEN RAISE USING MESSAGE = 'Drop the empty lock table'; END IF",
        ]


def _is_lasting(error: Exception) -> bool:
    """False for a lost race, a rate limit or an unknown outcome."""
    reasons = {detail.get("reason") for detail in getattr(error, "errors", ())}
    if reasons & _PASSING_REASONS or any(words in str(error).lower() for words in _PASSING_WORDS):
        return False
    return isinstance(error, BadRequest | Forbidden | NotFound | Unauthorized | GoogleAuthError)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
