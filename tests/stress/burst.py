"""1,000 small files at once, under `dropload dev`. All must load, once."""

import sys
import tempfile
import time
from pathlib import Path

from tests.harness import COLUMNS, csv, dev, ids, job_count
from tests.support import Project

FILES, MOST_JOBS, MOST_SECONDS = 1_000, 30, 180


def burst(project, files):
    """Drop many files under `dropload dev`, check that each loads once, and return (jobs, seconds)."""
    project.add_feed(columns=COLUMNS)
    with dev(project):
        start = time.monotonic()
        for n in range(files):
            project.drop(f"t/{n}.csv", csv(*range(3 * n, 3 * n + 3)))
        while (done := project.rows("SELECT COUNT(*) FROM _loads")[0][0]) < files:
            assert time.monotonic() - start < 5 * MOST_SECONDS, f"Only {done} files have an outcome."
            print(f"{done:,} of {files:,} files", end="\r", file=sys.stderr)
            time.sleep(2)
        seconds = time.monotonic() - start
    assert project.rows("SELECT status, COUNT(*) FROM _loads GROUP BY status") == [("loaded", files)]
    assert ids(project) == list(range(3 * files))
    return job_count(project), seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="dropload-burst-") as folder:
        jobs, seconds = burst(Project(Path(folder, "dev")), FILES)
    print(f"{FILES:,} files loaded once each, in {jobs} jobs and {seconds:.0f} seconds.")
    if jobs > MOST_JOBS or seconds > MOST_SECONDS:
        sys.exit(f"The limits are {MOST_JOBS} jobs and {MOST_SECONDS} seconds.")
