"""The report's charts, as Plotly's traces and layouts."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from dropload.feeds import Feed, Summary
from dropload.seams import Row, Session
from dropload_cli.overview import Scope
from dropload_cli.terminal import plain, safe

POINTS = 20_000
SERIES = 8
BLUE, RED = "#2563eb", "#dc2626"

# A summary has a row for each group and file. These put the files together.
_ACROSS_FILES = {"min": "MIN", "max": "MAX", "sum": "SUM", "count": "SUM", "mean": "AVG"}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any] = field(default_factory=dict)
    wide: bool = False


def _label(*parts: object) -> str:
    """Plotly reads some HTML in its labels."""
    return html.escape(safe(", ".join(str(plain(part)) for part in parts))[:60], quote=False)


def loads_chart(session: Session, scope: Scope) -> Iterator[Chart]:
    sql = f"""SELECT CAST(created_at AS DATE) AS day, COUNT(*) AS files,
        SUM(rows_loaded) AS loaded, SUM(rows_rejected) AS rejected
        FROM ({scope.latest}) AS latest GROUP BY day ORDER BY day"""
    if rows := list(session.select(sql, scope.values)):
        days, files = [plain(row["day"]) for row in rows], [f"{row['files']:,} files" for row in rows]
        traces = [
            {
                "type": "bar",
                "name": name,
                "x": days,
                "y": [int(row[name]) for row in rows],
                "hovertext": files,
            }
            | {"marker": {"color": colour}, "width": 0.8 * 86_400_000}
            for name, colour in (("loaded", BLUE), ("rejected", RED))
        ]
        first, last = min(rows[0]["day"], rows[-1]["day"] - timedelta(days=13)), rows[-1]["day"]
        axis = {"type": "date", "range": [plain(first - timedelta(days=1)), plain(last + timedelta(days=1))]}
        yield Chart(
            "Loads over time",
            "Rows, by the day their file arrived.",
            traces,
            {"barmode": "stack", "xaxis": axis},
        )


def rejects_chart(groups: list[Row]) -> Iterator[Chart]:
    totals: Counter[str] = Counter()
    for group in groups:
        totals[group["reason"]] += group["count"]
    if totals:
        reasons, counts = zip(*totals.most_common(), strict=True)
        trace = {"type": "bar", "orientation": "h", "y": reasons, "x": counts, "marker": {"color": RED}}
        layout = {
            "yaxis": {"range": [max(len(reasons), 4) - 0.5, -0.5], "ticksuffix": " "},
            "xaxis": {"dtick": 1} if counts[0] < 8 else {},
        }
        yield Chart("Rejects by reason", "Rows that are rejected now.", [trace], layout)


def summary_charts(session: Session, feed: Feed) -> Iterator[Chart]:
    for summary in feed.summaries:
        dates = [n for n in summary.group_by if feed.column(n).type in ("date", "datetime", "timestamp")]
        if dates and session.fields_of(summary.table):
            yield from _summary_charts(session, feed, summary, dates[0])


def _summary_charts(session: Session, feed: Feed, summary: Summary, date: str) -> Iterator[Chart]:
    measures = [m for m in summary.columns if m.type in ("int64", "float64", "numeric")]
    others = [name for name in summary.group_by if name != date]
    keys = ", ".join(f"summary__.`{name}`" for name in summary.group_by)
    values = "".join(f", {_ACROSS_FILES[m.operation]}(summary__.`{m.name}`) AS `{m.name}`" for m in measures)
    sql = f"""SELECT {keys}{values} FROM `{summary.table}` AS summary__ WHERE summary__.`{date}` IS NOT NULL
        GROUP BY {keys} ORDER BY summary__.`{date}` DESC LIMIT {POINTS}"""
    rows = list(session.select(sql, {}))[::-1]
    for measure in measures if rows else ():
        series: dict[tuple[Any, ...], list[tuple[str, float]]] = defaultdict(list)
        for row in rows:
            if row[measure.name] is not None:
                series[tuple(row[name] for name in others)].append(
                    (plain(row[date]), float(row[measure.name]))
                )
        largest = sorted(series, key=lambda key: -sum(abs(y) for _, y in series[key]))[:SERIES]
        traces = [
            {"type": "scatter", "mode": "lines" if len(series[key]) > 30 else "lines+markers"}
            | {
                "name": _label(*key or [measure.name]),
                "x": [x for x, _ in series[key]],
                "y": [y for _, y in series[key]],
            }
            for key in largest
        ]
        caption = (
            f"The {measure.operation} of {measure.source} in {feed.name}, by {', '.join(summary.group_by)}."
        )
        if summary.description and len(measures) == 1:
            caption = summary.description
        if measure.operation == "mean":
            caption += " Where files overlap, the mean of their means."
        if len(series) > SERIES:
            caption += f" The largest {SERIES} of {len(series):,} series."
        if len(rows) == POINTS:
            caption += f" The latest {POINTS:,} points."
        yield Chart(
            f"{summary.table}: {measure.name}", caption, traces, {"xaxis": {"type": "date"}}, wide=True
        )
