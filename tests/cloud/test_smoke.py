"""`make smoke`, against the emulators."""

import shutil

import pytest

from dropload.errors import PermanentError
from terraform.scripts.inputs import SMOKE_FEEDS
from terraform.scripts.smoke import Smoke

pytestmark = pytest.mark.cloud


@pytest.fixture
def deployment(deployment):
    shutil.copytree(SMOKE_FEEDS, deployment.feeds, dirs_exist_ok=True)
    deployment.apply()
    return deployment


def test_it_passes_through_both_lanes(deployment, capsys):
    deployment.open_quick_lane()
    deployment.connect_trigger()
    Smoke(deployment.place.settings, seconds=240, pause=1).run()
    assert "Passed: the trigger, the quick lane and Dataflow" in capsys.readouterr().out
    assert (len(deployment.tasks.created), len(deployment.dataflow.jobs)) == (3, 1)


def test_it_gives_up_and_says_where_it_stuck(deployment):
    with pytest.raises(PermanentError, match="No upload's event reached the function"):
        Smoke(deployment.settings, seconds=0, pause=0).run()
    deployment.connect_trigger()
    deployment.dataflow.starts_jobs = False
    with pytest.raises(PermanentError, match=r"still queued or running: .*/dataflow/jobs/"):
        Smoke(deployment.settings, seconds=10, pause=1).run()
