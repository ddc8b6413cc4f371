"""The report: one HTML page with everything in it."""

from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from dropload.places import Place
from dropload_cli import overview, terminal
from dropload_cli.page.charts import loads_chart, rejects_chart, summary_charts


def write_report(place: Place, path: Path, scope: overview.Scope | None = None) -> None:
    scope = scope or overview.Scope.of()
    found = overview.gather(place, scope)
    loaded = {row["feed"] for row in found["feeds"] if row["last_arrival"] and not row["broken"]}
    with place.warehouse.session() as session:
        rejects = overview.reject_groups(session, scope)
        charts = [
            *(chart for name in sorted(loaded) for chart in summary_charts(session, place.feeds()[name])),
            *loads_chart(session, scope),
            *rejects_chart(rejects),
        ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "when": terminal.when,
        "health": overview.health,
        "number": "{:,}".format,
        "visible": terminal.safe,
    }
    template = environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8"))
    page = template.render(
        found, now=datetime.now(UTC), charts=charts, rejects=rejects, plotly=get_plotlyjs()
    )
    path.write_text(page, encoding="utf-8")
