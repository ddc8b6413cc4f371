"""Short versions of `make chaos` and `make burst`."""

import sys

import pytest

from tests.stress.burst import burst
from tests.stress.chaos import Chaos
from tests.support import Project

pytestmark = pytest.mark.mishaps


@pytest.mark.skipif(sys.platform != "linux", reason="finds its jobs in /proc")
def test_kills_at_random_moments_lose_and_double_no_row(tmp_path):
    Chaos(Project(tmp_path, {"DROPLOAD_MAX_JOBS": "2"}), seed=1).run(kills=4)


def test_files_dropped_at_once_all_load_once_in_shared_jobs(tmp_path):
    jobs, _ = burst(Project(tmp_path, {"DROPLOAD_MAX_JOBS": "2"}), files=20)
    assert jobs < 20
