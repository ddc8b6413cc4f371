"""What the release of format version 1 really wrote still opens. Its code is taken from git, and run."""

import json
import subprocess
import sys

import pytest
from google.cloud import bigquery

from dropload.control.tickets import Tickets
from tests.cloud.deployment import Deployment
from tests.core.commit.helpers import PAIRS, TOTALS, pairs, send
from tests.support import ROOT

RELEASE = "d9bafe1"
WRITE = """
import os, sys
from pathlib import Path
import dropload
from dropload.loads import Load
from dropload.steps.dry_run import stage_all
from dropload.steps.finish import finish_load
from dropload_function.site import Site
from dropload_function.tickets import Ticket

assert dropload.__file__.startswith(os.getcwd())
site = Site.from_variables(os.environ)
files = [("t", "a", "a,1\\nx,bad"), ("t", "b", "b,1"), ("u", "a", "a,1"), ("u", "a", "a,2")]
files.append(("t", "open", "c,1"))
for feed, name, rows in files:
    Path("upload").write_text(f"k,v\\n{rows}\\n")
    load = Load(delivery=site.store.deliver(Path("upload"), f"{feed}/{name}.csv"), feed=feed)
    if name == "open":
        site.tickets.create(Ticket(load=load))
    else:
        staged = stage_all(load, site.feeds()[feed], site.store, site.feeds_folder, 1000)
        assert finish_load(*staged, site.store, site.warehouse, None).status == "loaded"
"""


@pytest.fixture
def release(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE, "core", "function"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {RELEASE}")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def with_loads_of_version_1(deployment, release):
    fields = json.loads((release / "core/dropload/warehouse/system_tables.json").read_text())["_loads"]
    schema = [
        bigquery.SchemaField(f["name"], f["type"].upper(), "REQUIRED" if f["required"] else "NULLABLE")
        for f in fields
    ]
    name = f"{deployment.settings.project}.{deployment.settings.dataset}._loads"
    deployment.client.delete_table(name)
    deployment.client.create_table(bigquery.Table(name, schema))


def test_old_rows_read_the_same_and_old_loads_still_count(anywhere, release):
    anywhere.add_feed(columns=PAIRS, max_rejected=1, summaries=TOTALS)
    anywhere.add_feed("u", columns=PAIRS, write="replace_file")
    if in_cloud := isinstance(anywhere, Deployment):
        with_loads_of_version_1(anywhere, release)
        anywhere.bigquery.is_strict = False  # The release sends NULL parameters.
    environment = anywhere.environment | anywhere.variables
    paths = [release / "core", release / "function", environment.get("PYTHONPATH", "")]
    environment["PYTHONPATH"] = ":".join(map(str, filter(None, paths)))
    subprocess.run([sys.executable, "-c", WRITE], cwd=release, env=environment, check=True)

    tables = ["SELECT * FROM t", "SELECT * FROM totals", "SELECT * FROM _rejects", "SELECT * FROM _loads"]
    before = [anywhere.rows(sql) for sql in tables]
    assert {row[-1] for row in before[-1]} == {1}
    if in_cloud:
        anywhere.bigquery.is_strict = True
        anywhere.apply()  # As `make deploy` does.
    assert [feed["rows_loaded"] for feed in anywhere.json("status")["feeds"]] == [2, 1]
    assert "t/open.csv -> t: loaded" in anywhere.dropload("sweep").stdout
    assert not Tickets(anywhere.place.store).open.ids()
    for sql, rows in zip(tables, before, strict=True):
        assert set(rows) <= {row[: len(rows[0])] for row in anywhere.rows(sql)}

    assert send(anywhere, "t/b.csv", "b,1").status == "duplicate"
    assert send(anywhere, "t/b.csv", "b,1 b,2").status == "loaded"
    for table in "t", "u":
        anywhere.dropload("undo", anywhere.rows(f"SELECT _load_id FROM {table} WHERE k = 'a'")[0][0])
    assert (pairs(anywhere), pairs(anywhere, "totals"), pairs(anywhere, "u")) == (
        "b,1 b,2 c,1",
        "b,3 c,1",
        "a,1",
    )
