import hashlib
import os
import shutil
from importlib.resources import files
from pathlib import Path

from dropload.loads import Load
from dropload.local.landing import BUCKET
from dropload.places import Place
from dropload_cli import outcomes, terminal
from dropload_cli.terminal import say
from dropload_cli.where import local_home, open_place

_SAMPLES = {"customers/spend.csv": "customer_spend", "covid/cases.csv": "covid_cases"}
_QUERIES = (
    "SELECT customer_id, customer_name, country, spend FROM customer_spend ORDER BY 1",
    "SELECT line, column_name, reason, raw FROM _rejects",
    "SELECT date, count FROM covid_data ORDER BY date DESC LIMIT 3",
)


def demo() -> None:
    """Take the built-in samples the whole way: bucket, event, function, template, tables."""
    from dropload_cli.page import write_report
    from dropload_cli.serving import post_event, serve_function

    examples = files("dropload_examples")
    usual_home = local_home()
    os.environ["DROPLOAD_FEEDS"] = str(examples / "feeds")
    home = usual_home / "demo" if _holds_other_data(open_place(), usual_home) else usual_home
    with serve_function(home, 0) as address:
        place, loads = open_place(), []
        for name, feed in _SAMPLES.items():
            target = home / BUCKET / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(str(examples / "samples" / name), target)
            loads.append(Load(delivery=place.store.describe(name), feed=feed))
            terminal.note(f"Dropped {name} in the bucket, and sent its event to the function.")
            post_event(address, loads[-1].delivery)
        results = outcomes.await_outcomes(place, loads)
    say()
    outcomes.show(place, results)
    flag = "" if home == usual_home else f" --home {_shown(home)}"
    for sql in _QUERIES:
        say()
        say(f'$ dropload query{flag} "{sql}"')
        headers, *rows = place.warehouse.query(sql)
        terminal.table(headers, rows)
    write_report(place, home / "report.html")
    say()
    say(f"Open the report: {_shown(home / 'report.html')}")


def _holds_other_data(place: Place, home: Path) -> bool:
    """The samples must never replace or join someone's own rows."""
    examples = files("dropload_examples") / "samples"
    samples = {name: (examples / name).read_bytes() for name in _SAMPLES}
    landed = [path for path in (home / BUCKET).rglob("*") if path.is_file()]
    if any(path.stat().st_size > 10**6 or path.read_bytes() not in samples.values() for path in landed):
        return True
    hashes = [hashlib.sha256(data).hexdigest() for data in samples.values()]
    sql = """SELECT 1 FROM `_loads`
        WHERE NOT (COALESCE(content_hash, '') IN UNNEST(@hashes) AND source_file IN UNNEST(@names))"""
    with place.warehouse.session() as session:
        return any(session.select(sql, {"hashes": hashes, "names": list(samples)}))


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
