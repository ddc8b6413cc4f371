"""The sweep notices a trigger that has fallen silent."""

from datetime import UTC, datetime, timedelta

import pytest

from dropload.control.probe import PROBE
from dropload.control.sweep import full_sweep
from dropload_function.arrival import receive
from tests.support import columns

pytestmark = pytest.mark.cloud


@pytest.mark.parametrize("is_heard", [True, False])
def test_silent_trigger_raises_an_alert_and_the_sweep_finds_the_files(
    deployment, alerts, is_heard, monkeypatch
):
    deployment.add_feed(columns=columns(n="int64"))
    deployment.dataflow.starts_jobs = False
    place = deployment.place
    assert (full_sweep(place), alerts) == ({}, [])
    place.store.put("sweep/probe-heard", (datetime.now(UTC) - timedelta(hours=1)).isoformat().encode())
    if is_heard:
        receive(place, place.store.describe(PROBE), "event")
    deployment.drop("t/a.csv", "n\n1\n")
    monkeypatch.setattr("dropload.control.sweep.PROBE_EVERY", timedelta())
    assert full_sweep(place) == ({} if is_heard else {"found": 1, "launched": 1})
    assert [alert["event"] for alert in alerts] == ([] if is_heard else ["trigger_silent"])
