"""Each of these gets a clear outcome, and loses nothing."""

import os
import signal
import subprocess
import sys
import time

import pytest

from dropload.control.sweep import sweep_tickets
from dropload.control.tickets import Tickets
from dropload.limits import MIB
from dropload.local.folder import COPY_BYTES, DAY
from dropload_function.arrival import receive
from tests.harness import COLUMNS, csv, function, ids, outcomes, statuses
from tests.support import BIN, wait_for

pytestmark = pytest.mark.mishaps


def test_generation_is_read_as_it_came_though_its_file_is_overwritten_or_deleted(project, place, jobs):
    for n in 1, 2:
        path = project.drop("t/a.csv", csv(*range(10 * n, 11 * n)))
        receive(place, place.store.describe("t/a.csv"), "event")
    path.unlink()
    while sweep_tickets(place).tally:
        jobs.finish_all()
    assert ids(project) == [10, 20, 21]


@pytest.mark.parametrize("overwritten", [False, True])
def test_generation_that_is_no_more_fails_and_says_so(project, place, jobs, overwritten):
    path = project.drop("t/a.csv", csv(1))
    delivery = place.store.describe("t/a.csv")
    receive(place, delivery, "event")
    (project.home / "copies" / delivery.id).unlink()
    path.write_text(csv(2, 3)) if overwritten else path.unlink()
    jobs.finish_all()
    assert sweep_tickets(place).tally == {"closed": 1}
    [(status, reason, message)] = project.rows("SELECT status, reason, message FROM _loads")
    assert (status, reason) == ("failed", "gone")
    assert "overwritten or deleted" in message


def test_other_bytes_with_the_same_size_and_time_are_a_new_generation_but_a_chmod_is_not(project, place):
    path = project.drop("t/a.csv", csv(1))
    first, stat = place.store.describe("t/a.csv"), path.stat()
    wait_for(lambda: path.chmod(0o600) or path.stat().st_ctime_ns != stat.st_ctime_ns)
    assert place.store.describe("t/a.csv") == first
    path.write_text(csv(2))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # As `cp -p` and `tar` do.
    assert place.store.describe("t/a.csv").arrival > first.arrival


_WITH_A_LIMIT = """import os, resource, sys
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
os.execv(sys.argv[2], sys.argv[2:])"""


@pytest.mark.parametrize(("limit", "in_commit"), [(20_000, False), (200_000, False), (600_000, True)])
def test_full_disk_leaves_nothing_half_loaded(project, limit, in_commit):
    """No room for the file's copy, for its staged rows, or for the commit."""
    project.load(csv(-1))
    project.write("t/b.csv", csv(*range(20_000)))
    command = [sys.executable, "-c", _WITH_A_LIMIT, str(limit), BIN / "dropload", "run", "t/b.csv"]
    done = subprocess.run(
        command, cwd=project.folder, env=project.environment, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert ("warehouse.duckdb" in done.stderr) == in_commit
    assert ids(project) == [-1]
    assert not list(project.home.glob("scratch/*")) and not list(
        project.home.glob("work/staging/**/*.parquet")
    )

    if Tickets(project.place.store).open.ids():
        project.dropload("sweep")
        assert ids(project) == list(range(-1, 20_000))


_HOLD_OPEN = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"


def test_job_waits_while_a_user_holds_the_database_open(project):
    project.load(csv(1))
    project.drop("t/b.csv", csv(2))
    command = [sys.executable, "-c", _HOLD_OPEN, project.home / "warehouse.duckdb"]
    with function(project) as server:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
            user.stdout.readline()
            assert server.announce("t/b.csv") == 200
            [log] = project.home.glob("jobs/logs/*")
            wait_for(lambda: "Waiting until it is closed" in log.read_text())
        outcomes(project, 2)
    assert ids(project) == [1, 2]


_SLOW_ONCE = """import pathlib, time
def transform(rows):
    started = pathlib.Path(__file__).with_name("started")
    if not started.exists():
        started.touch()
        time.sleep(600)
    return rows
"""


def test_ctrl_c_in_run_loads_nothing_and_sweep_finishes_it(project):
    project.add_feed(columns=COLUMNS, transform="slow.py:transform")
    project.write("feeds/slow.py", _SLOW_ONCE)
    project.write("t/a.csv", csv(1, 2))
    run = subprocess.Popen(
        [BIN / "dropload", "run", "t/a.csv"],
        cwd=project.folder,
        env=project.environment,
        stderr=subprocess.PIPE,
        text=True,
        # A suite that was started in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_for((project.feeds / "started").exists)
        assert sweep_tickets(project.place).tally == {"running": 1}
        run.send_signal(signal.SIGINT)
        assert "dropload sweep" in run.communicate(timeout=90)[1]
    finally:
        run.kill()
    assert (run.returncode, statuses(project)) == (130, [])
    assert "loaded 2 rows" in project.dropload("sweep").stdout
    assert ids(project) == [1, 2]
    assert not Tickets(project.place.store).open.ids()


def test_files_staged_by_a_dead_job_are_removed(project, place, jobs):
    receive(place, project.deliver("t/a.csv", csv(1)), "event")
    next(jobs.steps(jobs.active.popitem()[1]))
    assert list(place.store.keys("staging/"))
    while sweep_tickets(place).tally:
        jobs.finish_all()
    assert not list(project.home.glob("work/staging/*"))


def test_copies_do_not_pile_up_but_those_of_open_tickets_stay(project, place, jobs):
    def copy(name, size, days):
        path = project.home / "copies" / project.deliver(name, csv(1)).id
        os.truncate(path, size)
        os.utime(path, (0, time.time() - days * DAY))
        return path

    receive(place, project.deliver("t/open.csv", csv(1)), "event")
    [needed] = project.home.glob("copies/*")
    leftover = project.write(project.home / "scratch/draft", "")
    for path in needed, leftover:
        os.utime(path, (0, 0))
    newest = copy("t/newest.csv", COPY_BYTES - MIB, days=1)
    copy("t/beyond_the_room.csv", 2 * MIB, days=2)
    copy("t/old.csv", 1, days=31)
    Tickets(place.store).expire_work()
    assert set(project.home.glob("copies/*")) == {needed, newest}
    assert not leftover.exists()


def test_file_that_comes_in_a_moved_folder_outranks_the_one_it_replaces(project, place):
    """Moving a folder changes no time of the files in it."""
    prepared = project.write("prepared/a.csv", csv(2, 3))
    time.sleep(0.05)
    folder = project.drop("t/a.csv", csv(1)).parent
    first = place.store.describe("t/a.csv")
    folder.rename(project.folder / "retired")
    prepared.parent.rename(folder)
    assert place.store.describe("t/a.csv").arrival > first.arrival
