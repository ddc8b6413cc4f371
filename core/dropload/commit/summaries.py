"""The SQL that works a summary out from the rows of its feed's table."""

from dropload.commit.writer import comparable
from dropload.feeds import Feed, Measure, Summary
from dropload.seams import Session
from dropload.tables import insert_into, summary_table


def work_out_anew(session: Session, feed: Feed, summary: Summary) -> list[str]:
    """Return the statements that empty a summary's table and fill it again from the feed's table.

    An edit to the feed may have changed what the summary measures.
    """
    table = summary_table(feed, summary)
    return [
        f"TRUNCATE TABLE `{table.name}`",
        f"{insert_into(table)} {query(session, feed, summary, feed.name)}",
    ]


def query(session: Session, feed: Feed, summary: Summary, rows: str) -> str:
    """Return the query for all of a summary's rows. `rows` names the table that has the feed's."""
    groups = grouped(session, feed, summary)
    measures = [measured(session, measure) for measure in summary.columns]
    lineage = ["kept__._load_id", "kept__._source_file"]
    return f"""SELECT {", ".join(groups + measures + lineage)} FROM `{rows}` AS kept__
        GROUP BY {", ".join(groups + lineage)}"""


def grouped(session: Session, feed: Feed, summary: Summary) -> list[str]:
    """Return the SQL for each of a summary's `group_by` columns.

    The query must call the feed's table kept__, both for this SQL and for that of `measured`.
    """
    return [comparable(session, "kept__", feed.column(name)) for name in summary.group_by]


def measured(session: Session, measure: Measure) -> str:
    source = "*" if measure.source == "*" else f"kept__.`{measure.source}`"
    if measure.operation == "mean" and measure.type == "numeric":
        return session.exact_mean(source)
    function = "AVG" if measure.operation == "mean" else measure.operation.upper()
    return f"CAST({function}({source}) AS {session.type_name(measure.type)})"
