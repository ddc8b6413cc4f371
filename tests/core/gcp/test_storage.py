"""What only Cloud Storage does."""

import gzip

import pytest

from dropload.errors import TransientError
from dropload.loads import Interruption, Load
from tests.cloud.loopback import Reply
from tests.support import columns

pytestmark = pytest.mark.cloud


@pytest.mark.parametrize("name", ["t/a.csv", "t/a.csv.gz"])
def test_content_encoding_gzip_is_decompressed_once(deployment, name):
    deployment.add_feed(columns=columns(n="int64"))
    data = gzip.compress(b"n\n" + b"".join(b"%d\n" % n for n in range(5_000)))
    deployment.drop(name, data, encoding="gzip")
    deployment.carry_out(Load(delivery=deployment.place.store.describe(name), feed="t"))
    assert deployment.rows("SELECT COUNT(DISTINCT n) FROM t") == [(5_000,)]


@pytest.mark.parametrize("damaged", [b"n\n7\n", b"n\n"], ids=["changed", "cut short"])
def test_download_that_fails_its_checksum_loads_nothing_and_can_be_tried_again(deployment, damaged):
    deployment.add_feed(columns=columns(n="int64"))
    load = Load(delivery=deployment.deliver("t/a.csv", "n\n1\n"), feed="t")
    deployment.storage.fail("^GET /download", Reply(206, damaged))
    result = deployment.carry_out(load)
    assert isinstance(result, Interruption) and "checksum" in result.cause
    deployment.carry_out(load)
    assert deployment.rows("SELECT n FROM t") == [(1,)]


def test_deleted_generation_is_recorded_as_gone(deployment):
    deployment.add_feed(columns=columns(n="int64"))
    old = deployment.deliver("t/a.csv", "n\n1\n")
    deployment.deliver("t/a.csv", "n\n2\n")
    assert len(list(deployment.place.store.objects(old=True))) == 2
    deployment.landing.delete_blob(old.name, generation=old.generation)
    outcome = deployment.carry_out(Load(delivery=old, feed="t"))
    assert (outcome.status, outcome.reason, deployment.rows("SELECT n FROM t")) == ("failed", "gone", [])


def test_503_is_tried_again(deployment):
    store = deployment.place.store
    faults = [deployment.storage.fail(f"^{m} .*/o\\b", Reply.error(503)) for m in ("POST", "GET", "DELETE")]
    store.put("staging/a", b"x")
    assert store.get("staging/a") == b"x"
    store.delete("staging/a")
    assert store.get("staging/a") is None
    assert not any(fault.left for fault in faults)


def test_ticket_whose_reply_is_lost_still_exists_once(deployment):
    deployment.storage.fail("^POST /upload", Reply.error(503), after_serving=True)
    assert not deployment.place.store.create("tickets/open/a", b"ours")
    assert deployment.place.store.get("tickets/open/a") == b"ours"


def test_denied_read_is_not_taken_for_a_missing_file(deployment):
    delivery = deployment.deliver("t/a.csv", "x")
    deployment.storage.fail("^GET .*/o/", Reply.error(403), times=2)
    with pytest.raises(TransientError):
        deployment.place.store.open(delivery)
    with pytest.raises(TransientError):
        deployment.place.store.get("tickets/open/a")
