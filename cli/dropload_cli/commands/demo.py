import hashlib
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

from dropload.ledger.lookups import has_other_files
from dropload.loads import Delivery, Load
from dropload.places import Place
from dropload_cli import terminal
from dropload_cli.loading import outcomes, waiting
from dropload_cli.options import scope_of
from dropload_cli.terminal import say

_SAMPLES = {"customers/spend.csv": "customer_spend", "covid/cases.csv": "covid_cases"}
_QUERIES = (
    "SELECT customer_id, customer_name, country, spend FROM customer_spend ORDER BY 1",
    "SELECT line, column_name, reason, raw FROM _rejects",
    "SELECT date, count FROM covid_data ORDER BY date DESC LIMIT 3",
)


def demo(place: Place) -> None:
    """Take the built-in samples the whole way: bucket, event, function, template, tables."""
    from dropload_cli.loading.serving import post_event, serve_function
    from dropload_cli.page import write_report

    examples, usual_home, options = files("dropload_examples"), place.local.home, place.options
    home = usual_home / "demo" if _holds_other_data(place) else usual_home
    place, loads = Place(place.local.model_copy(update={"home": home}), Path(str(examples / "feeds"))), []
    place.keep_warm()
    with serve_function(place, 0) as address:
        for name, feed in _SAMPLES.items():
            target = place.local.landing / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(str(examples / "samples" / name), target)
            stored = place.store.describe(name)
            loads.append(Load(delivery=Delivery.of(stored), feed=feed))
            terminal.note(f"Dropped {name} in the bucket, and sent its event to the function.")
            post_event(address, stored)
        waiting.sweep_until_done(place, loads)
    results = waiting.answers(place, loads)
    say()
    outcomes.show(place, results)
    place.options = options if home == usual_home else ["--home", str(_shown(home))]
    flag = "".join(f" {shlex.quote(word)}" for word in place.options)
    for sql in _QUERIES:
        say()
        say(f'$ dropload query{flag} "{sql}"')
        headers, *rows = place.warehouse.query(sql)
        terminal.table(headers, rows)
    write_report(place, home / "report.html", scope_of())
    say()
    say(f"Open the report: {_shown(home / 'report.html')}")


def _holds_other_data(place: Place) -> bool:
    """Say whether the landing folder or the ledger has any file other than the samples.

    If so, the demo uses a home of its own, since the samples must never replace or join a user's rows.
    """
    examples = files("dropload_examples") / "samples"
    samples = {name: (examples / name).read_bytes() for name in _SAMPLES}
    landed = [path for path in place.local.landing.rglob("*") if path.is_file()]
    if any(path.stat().st_size > 10**6 or path.read_bytes() not in samples.values() for path in landed):
        return True
    hashes = [hashlib.sha256(data).hexdigest() for data in samples.values()]
    with place.warehouse.session() as session:
        return has_other_files(session, samples, hashes)


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
