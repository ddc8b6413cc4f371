"""Judges a file as a whole, once all of its chunks are staged."""

from dataclasses import replace
from pathlib import Path

from dropload import limits
from dropload.checking.date_order import SHORT_YEAR
from dropload.checking.times import FIRST_SHORT_YEAR
from dropload.commit.committer import Findings
from dropload.errors import LoadError, TransientError
from dropload.seams import Store
from dropload.steps.faults import Interruption, Trouble
from dropload.steps.review import StagedFile, with_layout_settled, with_notation_settled
from dropload.tables import REJECTS


def judge(file: StagedFile, store: Store, transforms: Path) -> Findings | Interruption:
    if len(file.chunks) != file.plan.chunk_count:
        raise TransientError(f"The runner gathered {len(file.chunks)} of {file.plan.chunk_count} chunks.")
    try:
        file = with_layout_settled(file, store, transforms)
        notes = _layout_notes(file) if file.is_read else []
        file = with_notation_settled(file, store, transforms)
    except LoadError as refusal:
        return Findings.of_error(refusal)
    if error := _first_error(file):
        return error if isinstance(error, Interruption) else Findings.of_error(error)
    message = " ".join(notes + _year_notes(file)) or None
    if not any(report.read for report in file.reports):
        return Findings.without_rows(file.plan.feed, message)
    return _within_thresholds(_as_loaded(file, message, store), file)


def _first_error(file: StagedFile) -> Trouble | None:
    """A transform's error counts only if every chunk was read, or it may have been shown a misread row."""
    chunks = sorted(file.chunks, key=lambda chunk: chunk.report is not None)
    errors = [
        file.plan.error,
        *(chunk.error for chunk in chunks),
        *(staged.error for staged in file.summaries),
    ]
    return next(filter(None, errors), None)


def _layout_notes(file: StagedFile) -> list[str]:
    layout, reports = file.plan.layout, file.reports
    if layout is None:
        return []
    remarks = layout.conclude([report.seen for report in reports], file.plan.feed)
    around = layout.left_out(sum(report.read for report in reports))
    return remarks + sum((report.left_out for report in reports), around).notes()


def _year_notes(file: StagedFile) -> list[str]:
    short = {
        name for report in file.reports for name, seen in report.evidence.items() if seen.count(SHORT_YEAR)
    }
    return [
        f"Read the two-digit years in column {column.name} as {FIRST_SHORT_YEAR} to "
        f"{file.plan.notations[column.name].latest_year}."
        for column in file.plan.feed.columns
        if column.name in short and not column.first_year
    ]


def _as_loaded(file: StagedFile, message: str | None, store: Store) -> Findings:
    read = sum(report.read for report in file.reports)
    kept, rejected = sum(chunk.kept for chunk in file.chunks), sum(chunk.rejected for chunk in file.chunks)
    if kept and len(file.summaries) != len(file.plan.feed.summaries):
        raise TransientError(
            f"The runner gathered {len(file.summaries)} of {len(file.plan.feed.summaries)} summaries."
        )
    staged: dict[str, list[str]] = {}
    for files in [chunk.files for chunk in file.chunks] + [summary.files for summary in file.summaries]:
        for table, key in files.items():
            staged.setdefault(table, []).append(store.address(key))
    return Findings(
        "loaded", None, message, read, kept, rejected, read - kept - rejected, file.plan.content_hash, staged
    )


def _within_thresholds(findings: Findings, file: StagedFile) -> Findings:
    feed, read, kept, rejected = (
        file.plan.feed,
        findings.rows_read,
        findings.rows_loaded,
        findings.rows_rejected,
    )
    if not feed.allows(rejected, read):
        reason, why = (
            "too_many_rejects",
            f"{rejected:,} of {read:,} rows are bad, and max_rejected is {feed.max_rejected}.",
        )
    elif rejected and not kept:
        reason, why = "no_valid_rows", "No row is valid."
    elif kept < feed.min_rows:
        reason, why = "too_few_rows", f"The file has {kept:,} good rows, and min_rows is {feed.min_rows:,}."
    else:
        return findings
    first = next((f"The first is at {chunk.first_reject}" for chunk in file.chunks if chunk.rejected), None)
    return replace(
        findings,
        status="refused",
        reason=reason,
        message=" ".join(filter(None, [why, first, findings.message])),
        rows_loaded=0,
        rows_skipped=0,
        staged={REJECTS.name: findings.staged.get(REJECTS.name, [])[: limits.REFUSED_REJECTS]},
    )
