"""The warehouse's tables as a check sees them, and the SQL that checks share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dropload.commit.findings import Findings
from dropload.commit.writer import Outlook, Writer
from dropload.seams import Row, Session, Values


@dataclass(frozen=True)
class Tables:
    """What one load is checked against."""

    writer: Writer
    findings: Findings
    # The feed's table as the commit would leave it. None for a file that is held, and so changes nothing.
    outlook: Outlook | None
    earlier: Sequence[str] = ()  # The ids of the loads that go in before this one, in the same transaction.


def all_equal(ones: Sequence[str], others: Sequence[str]) -> str:
    return " AND ".join(f"{one} = {other}" for one, other in zip(ones, others, strict=True))


def none_is_null(values: Sequence[str]) -> str:
    return " AND ".join(f"{value} IS NOT NULL" for value in values)


def counted_rows(session: Session, sql: str, values: Values) -> tuple[int, Iterator[Row]]:
    """Count a query's rows, and list them by their `file` and `line` if there are any."""
    [counted] = session.select(f"SELECT COUNT(*) AS n FROM ({sql}) AS failing__", values, spill=True)
    if not counted["n"]:
        return 0, iter(())
    return int(counted["n"]), session.select(f"{sql} ORDER BY file, line", values, spill=True)
