"""A load of several members, and a chunk that meets a transient error."""

from dropload.errors import TransientError
from dropload.loads import Delivery, Load
from tests.core.commit.helpers import PAIRS, TOTALS, counts, pairs
from tests.harness import Intercepted


def of_parts(project, **files):
    parts = [project.deliver(f"t/set/{name}.csv", data) for name, data in files.items()]
    return project.carry_out(Load(delivery=Delivery.of_set("t/set/", parts), feed="t"))


def test_objects_of_one_delivery_commit_together_and_keep_their_own_names(anywhere):
    anywhere.add_feed(columns=PAIRS, write="replace_file", max_rejected="25%", summaries=TOTALS)
    of_parts(anywhere, old="k,v\nz,9\n")
    outcome = of_parts(anywhere, a="k,v\na,1\nb,bad\n", b="v;k\n2;a\n3;c\n", c="")
    assert (counts(outcome), pairs(anywhere, "totals")) == (("loaded", 4, 3, 1, 0), "a,3 c,3")
    assert anywhere.rows("SELECT DISTINCT _source_file FROM t ORDER BY 1") == [
        ("t/set/a.csv",),
        ("t/set/b.csv",),
    ]
    refused = of_parts(anywhere, a="k,v\na,5\n", b="k,w\nb,5\n")
    assert (refused.status, refused.message[:13], pairs(anywhere)) == (
        "refused",
        "t/set/b.csv: ",
        "a,1 a,2 c,3",
    )


def test_transient_error_in_one_chunk_retries_that_chunk_alone(project):
    def around(name, call):
        calls.append(name)
        if name in ("read_range", "put") and calls.count(name) % 2:
            raise TransientError("Unavailable.")
        return call()

    calls = []
    project.add_feed(columns=PAIRS)
    load = Load(delivery=project.deliver("t/a.csv", "k,v\na,1\nb,2\nc,3\n"), feed="t")
    project.place.store = Intercepted(project.place.store, around)
    assert project.carry_out(load, chunk_bytes=5).status == "loaded"
    assert (calls.count("open"), pairs(project)) == (1, "a,1 b,2 c,3")
    assert min(calls.count("read_range"), calls.count("put")) >= 6
