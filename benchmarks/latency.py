"""Times the function's start and replies against an empty function's, and the commands that must be quick."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from statistics import median, quantiles

import duckdb
import requests
from cloudevents.conversion import to_binary

from benchmarks.measure import DROPLOAD, OUT, ROOT, fresh_output, once
from dropload.local.landing import Landing
from dropload.settings import Cloud
from dropload_function.event import make_event

EVENTS = 300
LOCAL = {"DROPLOAD_HOME": str(OUT), "DROPLOAD_FEEDS": str(ROOT / "feeds"), "NO_GCE_CHECK": "true"}
CLOUD = LOCAL | {
    f"DROPLOAD_{name.upper()}": "1" for name, field in Cloud.model_fields.items() if field.is_required()
}
SAMPLE = ROOT / "samples" / "customers" / "spend.csv"


def with_own_rows(number):
    """Return the sample with ids that no other number gives, so that the file is no duplicate."""
    header, *rows = SAMPLE.read_text().splitlines(keepends=True)
    return header + "".join(f"{number + 1}{row}" for row in rows)


def seconds(command, env=LOCAL):
    return median(once(command, env).seconds for _ in range(5))


@contextmanager
def serving(source):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        DROPLOAD.with_name("functions-framework"),
        f"--source={source}",
        "--target=on_file",
        "--host=127.0.0.1",
    ]
    with subprocess.Popen(
        [*command, f"--port={port}"], env=os.environ | LOCAL, stdout=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(100):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def percentile_95(source, events):
    """Post the events to the function in `source`, and return the 95th percentile of its reply times in ms.

    Any jobs that the events launch run meanwhile, as they would in real use.
    """
    times = []
    with serving(source) as address:
        for headers, body in events:
            start = time.perf_counter()
            requests.post(address, body, headers=headers, timeout=30).raise_for_status()
            times.append(time.perf_counter() - start)
            time.sleep(0.02)
    return quantiles(times[1:], n=20)[-1] * 1000


def cold_and_warm():
    """Yield five pairs of seconds for loading a small file: by a cold `dropload run`, and by the function.

    The function's time runs from posting the event until the outcome has been announced.
    """
    landing, events = Landing(OUT, lambda name: None), OUT / "events.jsonl"
    (landing.folder / "customers").mkdir(parents=True, exist_ok=True)
    with serving(ROOT / "function" / "main.py") as address:
        time.sleep(6)  # For the warm process to start.
        for n in range(10):
            name = f"customers/small{n}.csv"
            (landing.folder / name).write_text(with_own_rows(n))
            if n % 2 == 0:
                cold = once([DROPLOAD, "run", landing.folder / name], LOCAL).seconds
                continue
            headers, body = to_binary(make_event(landing.live(name)))
            start = time.perf_counter()
            requests.post(address, body, headers=headers, timeout=30).raise_for_status()
            while name not in events.read_text():
                time.sleep(0.005)
            yield cold, time.perf_counter() - start
            time.sleep(0.5)
    assert events.read_text().count("dropload.load.loaded") == 10


fresh_output()
empty = OUT / "empty.py"
empty.write_text("import functions_framework as f\n@f.cloud_event\ndef on_file(event): pass\n")
entry = "import dropload_function.entry as entry; entry.start()"
print(f"Cold import, an empty function    {seconds([sys.executable, empty]):.2f} s")
print(f"Cold import, local                {seconds([sys.executable, '-c', entry]):.2f} s")
with_clients = f"{entry}; entry.start().store, entry.start().launcher"
print(f"Cold import, with Google clients  {seconds([sys.executable, '-c', with_clients], CLOUD):.2f} s")
print(f"check, a small file               {seconds([DROPLOAD, 'check', SAMPLE]):.2f} s")

cold, warm = zip(*cold_and_warm(), strict=True)
print(f"A small file, by a cold run       {median(cold):.2f} s")
print(f"The same, from event to commit    {median(warm):.2f} s, {median(warm) / median(cold):.2f} of that")

with duckdb.connect(OUT / "warehouse.duckdb") as connection:
    connection.execute(
        """INSERT INTO _loads SELECT _loads.* REPLACE (
            md5(n::TEXT)[:24] AS load_id, md5(n::TEXT)[:24] AS delivery_id,
            md5(n::TEXT) AS content_hash, n AS seq, 'customers/' || n || '.csv' AS source_file,
            now() - INTERVAL (n) SECOND AS recorded_at,
            IF(n % 100 = 0, 'refused', 'loaded') AS status) FROM (FROM _loads LIMIT 1) AS _loads,
            range(11, 100001) AS numbers(n)"""
    )
print(f"status, 100,000 loads             {seconds([DROPLOAD, 'status']):.2f} s")

landing = Landing(OUT, lambda name: None)
for n in range(EVENTS):
    (landing.folder / "customers" / f"new{n}.csv").write_text(with_own_rows(10 + n))
events = [to_binary(make_event(landing.live(name))) for name in landing.files() if "new" in name]
print(f"95th percentile, an empty function {percentile_95(empty, events):.0f} ms")
print(f"95th percentile, a new file        {percentile_95(ROOT / 'function' / 'main.py', events):.0f} ms")
once([DROPLOAD, "sweep"], LOCAL)
