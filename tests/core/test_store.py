import gzip
import random

import pytest

from dropload.errors import LoadError
from dropload.parallel import in_parallel
from tests.support import columns

ODD_NAMES = [
    "t/day[1].csv",
    "t/day1.csv",
    "t/day*.csv",
    "t/day?.csv",
    "t/q 1.csv",
    "t/q+1.csv",
    "t/q%201.csv",
    "t/a.csv#123",
    "t/it's.csv",
    "t/café 東京.csv",
]


def read(store, delivery):
    with store.open(delivery) as stream:
        return stream.read()


def test_generation_keeps_its_bytes_after_an_overwrite(anywhere):
    store = anywhere.place.store
    old, new = anywhere.deliver("t/a.csv", "old bytes"), anywhere.deliver("t/a.csv", "new")
    assert old.arrival < new.arrival
    assert (old.size, read(store, old), store.read_range(old, 4, 3)) == (9, b"old bytes", b"byt")
    assert (new.size, read(store, new), store.read_range(new, 0, 3)) == (3, b"new", b"new")
    assert store.exists(old) and store.exists(new)


def test_generation_that_is_no_more_is_gone(anywhere):
    store = anywhere.place.store
    lost = anywhere.deliver("t/a.csv", "x").model_copy(update={"generation": 5})
    assert not store.exists(lost)
    for attempt in (
        lambda: read(store, lost),
        lambda: store.read_range(lost, 0, 1),
        lambda: store.describe(lost.name, lost.generation),
        lambda: store.describe("t/never.csv"),
    ):
        with pytest.raises(LoadError) as raised:
            attempt()
        assert raised.value.reason == "gone"


def test_names_are_never_patterns(anywhere):
    store = anywhere.place.store
    for name in ODD_NAMES:
        anywhere.drop(name, name)
    assert [read(store, store.describe(name)).decode() for name in ODD_NAMES] == ODD_NAMES
    assert [delivery.name for delivery in store.objects()] == sorted(ODD_NAMES)
    assert [delivery.name for delivery in store.objects("t/day[")] == ["t/day[1].csv"]
    assert [delivery.name for delivery in store.objects(start="t/q%")] == ["t/q%201.csv", "t/q+1.csv"]


@pytest.mark.parametrize("size", [0, 1_000, 33 << 20])
def test_every_byte_comes_back(anywhere, size):
    data = random.Random(0).randbytes(size)
    assert read(anywhere.place.store, anywhere.deliver("t/a.bin", data)) == data


def test_only_one_of_eight_racers_creates_a_work_file(anywhere):
    store = anywhere.place.store
    won = list(in_parallel(lambda racer: store.create("tickets/open/a", b"%d" % racer), range(8)))
    assert won.count(True) == 1
    assert store.get("tickets/open/a") == b"%d" % won.index(True)
    store.delete("tickets/open/a")
    assert store.create("tickets/open/a", b"")


def test_work_files_are_written_listed_and_cleared_by_folder(anywhere):
    store = anywhere.place.store
    for key in "staging/a/2", "staging/a/1", "staging/a-1/1":
        store.put(key, b"first")
    store.put("staging/a/1", b"second")
    assert store.get("staging/a/1") == b"second"
    assert list(store.keys("staging/a/")) == ["staging/a/1", "staging/a/2"]
    store.clear("staging/a/")
    store.delete("staging/a/1")
    assert store.get("staging/a/1") is None
    assert list(store.keys("staging/")) == ["staging/a-1/1"]
    assert list(store.objects()) == []


@pytest.mark.parametrize("name", ["t/a.csv", "t/a.csv.gz"])
def test_compressed_file_loads_whatever_its_name(anywhere, name):
    anywhere.add_feed(columns=columns(n="int64"))
    data = gzip.compress(b"n\n" + b"".join(b"%d\n" % n for n in range(5_000)))
    assert anywhere.load(data, name, chunk_bytes=10_000).rows_loaded == 5_000
