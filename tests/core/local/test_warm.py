"""The process that `dev` and the bare function keep warm."""

import os
import signal
import sys
from pathlib import Path

import pytest

from dropload.control.sweep import sweep_tickets
from dropload.local import warm
from dropload_function.arrival import receive
from tests.harness import COLUMNS, csv, function, ids, kill_jobs, outcomes, warm_pids
from tests.support import wait_for

pytestmark = [
    pytest.mark.mishaps,
    pytest.mark.skipif(sys.platform != "linux", reason="finds its processes in /proc"),
]

TRANSFORM = "import pyarrow as pa\ndef transform(rows): return rows.set_column(1, 'note', pa.array([%r]))"


def test_it_follows_edits_and_is_replaced_when_it_dies_or_hangs(project, monkeypatch):
    def load(id):
        receive(project.place, project.deliver(f"t/{id}.csv", csv(id)), "event")
        outcomes(project, id)
        wait_for(lambda: not sweep_tickets(project.place).tally)
        return warm_pids(project)

    monkeypatch.setattr(warm, "ANSWER_SECONDS", 2)
    project.add_feed(columns=COLUMNS)
    project.place.keep_warm()
    try:
        [first] = load(1)
        project.add_feed(columns=COLUMNS, transform="f.py")
        for id, note in (2, "one"), (3, "two"):
            project.write("feeds/f.py", TRANSFORM % note)
            assert load(id) == [first]
        os.kill(first, signal.SIGSTOP)
        assert load(4) == []
        [second] = load(5)
        sockets = [link for link in Path(f"/proc/{second}/fd").iterdir() if "socket" in str(link.readlink())]
        assert [link.name for link in sockets] == ["0"]
    finally:
        kill_jobs(project)
    assert [note for (note,) in project.rows("SELECT note FROM t ORDER BY id")] == ["x", "one", *["two"] * 3]


def test_it_finishes_the_jobs_of_a_function_that_was_killed_and_then_ends(project):
    project.add_feed(columns=COLUMNS)
    project.drop("t/a.csv", csv(1))
    with function(project) as server:
        assert server.announce("t/a.csv") == 200
        server.kill()
        outcomes(project, 1)
        wait_for(lambda: not warm_pids(project))
    assert ids(project) == [1]
