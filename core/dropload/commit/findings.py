"""What reading a delivery found, before the commit compares that with the ledger and the tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from dropload.codes import Reason, Status
from dropload.commit.fates import Doubt
from dropload.errors import LoadError
from dropload.feeds import Feed
from dropload.feeds.name_dates import dates_as_text
from dropload.ledger.samples import Sample, Sampled
from dropload.loads import Load


@dataclass(frozen=True)
class Findings:
    load: Load
    status: Status
    reason: Reason | None = None
    message: str | None = None
    rows_read: int = 0
    rows_loaded: int = 0
    rows_rejected: int = 0
    rows_skipped: int = 0
    rows_forgotten: int = 0  # Those of the skipped rows that name a forgotten person.
    # For a refused file that keeps only some rejects: the whole file's counts, by column and reason.
    reject_counts: tuple[tuple[str | None, str, int], ...] = ()
    content_hash: str | None = None
    content_size: int | None = None
    # The content hash of each part that holds rows, by name.
    part_hashes: Mapping[str, str] = field(default_factory=dict)
    absent_columns: frozenset[str] = frozenset()  # Declared, but not in the file.
    columns_read: str | None = None  # The other declared columns, as the ledger records them.
    sample: Sample | None = None  # If the feed compares rows, and there are any.
    extra_columns: tuple[str, ...] = ()  # In the file, but not declared.
    staged: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Parquet addresses, by table.
    job: str | None = None
    doubts: tuple[Doubt, ...] = ()  # Those that its checks raise.
    warnings: tuple[str, ...] = ()
    awaits_checks: bool = False  # Some of its checks need the warehouse, and have yet to run.

    @classmethod
    def of_error(cls, load: Load, error: LoadError, feed: Feed) -> Self:
        return cls(load, error.status, error.reason, error.told(discreetly=feed.hides_names))

    @classmethod
    def of_undo(cls, load: Load) -> Self:
        """Make the findings of an undo, which are empty since an undo reads no file."""
        return cls(load, Status.UNDONE)

    @property
    def good_rows(self) -> int:
        """The rows that a threshold counts. A sender is not at fault for those of forgotten people."""
        return self.rows_loaded + self.rows_forgotten

    @property
    def sampled(self) -> Sampled | None:
        dates = dates_as_text(self.load.delivery.name)
        return Sampled(self.load.id, self.rows_loaded, dates, self.sample) if self.sample else None

    def with_warnings(self, warnings: Iterable[str]) -> Self:
        """Return these findings with further warnings, which their message begins with."""
        warnings = tuple(warnings)
        message = " ".join([*(f"Warning: {warning}" for warning in warnings), self.message or ""]).strip()
        return replace(self, warnings=self.warnings + warnings, message=message or None)

    def failed(self, reason: Reason, message: str) -> "Findings":
        """Return the findings of the same load and job, as a failure without rows."""
        # The ticket of an earlier release may list more parts than an outcome can.
        load = self.load.model_copy(update={"delivery": self.load.delivery.recordable()})
        return Findings(load, Status.FAILED, reason, message, job=self.job)


def staged_addresses(findings: Iterable[Findings], table: str) -> tuple[str, ...]:
    """Return the addresses of the Parquet files that these loads have staged for a table."""
    return tuple(address for one in findings for address in one.staged.get(table, ()))
