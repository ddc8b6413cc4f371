"""The statements of a commit. Names come from validated feeds; everything else is a parameter."""

from collections.abc import Mapping, Sequence
from typing import Any

from dropload.feeds import Feed, Measure, Summary
from dropload.loads import Outcome
from dropload.seams import Session
from dropload.tables import LOADS, Field, Table, constants_of, summary_table

# True while no commit of the feed has come after the history that was read.
STILL_CURRENT = (
    "NOT EXISTS (SELECT 1 FROM `_loads` WHERE recorded_at >= @lately AND feed = @feed AND seq >= @seq)"
)
# BigQuery takes no NULL in a parameter, so these stand in for it.
_NOTHING: dict[str, Any] = {"string": "", "int64": -1}


def into(table: Table) -> str:
    return f"INSERT INTO `{table.name}` ({', '.join(f'`{field.name}`' for field in table.fields)})"


def _recorded(field: Field) -> str:
    return f"l.`{field.name}`" if field.required else f"NULLIF(l.`{field.name}`, {_NOTHING[field.type]!r})"


RECORD = f"{into(LOADS)} SELECT {', '.join(map(_recorded, LOADS.fields))} FROM UNNEST(@outcomes) AS l"


def as_parameter(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """The @outcomes of `RECORD`."""
    return [
        {
            f.name: _NOTHING[f.type] if (value := getattr(outcome, f.name)) is None else value
            for f in LOADS.fields
        }
        for outcome in outcomes
    ]


def insert(table: Table, source: str, computed: Mapping[str, str] | None = None) -> str:
    """`source` must call its rows sent__."""
    given = constants_of(table) | dict(computed or {})
    values = ", ".join(given.get(field.name, f"sent__.`{field.name}`") for field in table.fields)
    return f"{into(table)} SELECT {values} FROM {source}"


def truncate(table: Table) -> str:
    return f"TRUNCATE TABLE `{table.name}`"


def remove_names(table: Table) -> str:
    return f"DELETE FROM `{table.name}` WHERE _source_file IN UNNEST(@removed_names)"


def remove_loads(table: Table) -> str:
    return f"DELETE FROM `{table.name}` WHERE _load_id IN UNNEST(@removed_loads)"


def catch_up(session: Session, feed: Feed, summary: Summary) -> list[str]:
    """Work a summary out anew. An edit may have changed what it measures, or added it."""
    table, rows = summary_table(feed, summary), f"`{feed.name}`"
    groups = grouped(session, feed, summary)
    measures = [measured(session, measure) for measure in summary.columns]
    lineage = ["kept__._load_id", "kept__._source_file"]
    return [
        truncate(table),
        f"""{into(table)} SELECT {", ".join(groups + measures + lineage)} FROM {rows} AS kept__
        GROUP BY {", ".join(groups + lineage)}""",
    ]


def grouped(session: Session, feed: Feed, summary: Summary) -> list[str]:
    """The SQL for its groups. The feed's table must be called kept__, here and for `measured`."""
    return [
        session.nfc(f"kept__.`{name}`") if feed.column(name).type == "string" else f"kept__.`{name}`"
        for name in summary.group_by
    ]


def measured(session: Session, measure: Measure) -> str:
    source = "*" if measure.source == "*" else f"kept__.`{measure.source}`"
    if measure.operation == "mean" and measure.type == "numeric":
        return session.exact_mean(source)
    function = "AVG" if measure.operation == "mean" else measure.operation.upper()
    return f"CAST({function}({source}) AS {session.type_name(measure.type)})"
