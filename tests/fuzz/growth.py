"""Eight times the input must not take much more than eight times as long."""

import time

from tests.core.dry import read

_UNITS = [
    *('"', '""', '"\n', '"a\n', '","\n', '",\n"', 'a"', 'a",', '" ', ' "', '"\r', '""\n', '\\"', "\\"),
    *(" ", ",", ";", "\n", "\r", "\t", "1", "1,", "1.", "1 ", "1e", "(", "$", "-", "1/", "1:", "Total "),
    *("Total,1\n", "\u0301\u0316", "[]", "{}", '"a":1,', "\\u", "1,a\n", "sep="),
]
# Where the repeats go: above the header, in it, in values of each type, in the footer, and in JSON.
_PLACES = [
    *(("a.csv", place) for place in ("@\ns,n,d\na,1,\n", "s,n,d,@\na,1,,\n", "s,n,d\n@", 's,n,d\n"@')),
    *(("a.csv", f"s,n,d\n{row}\n") for row in ('"@",1,', 'a,"@x",', 'a,1,"@"', 'Total,"@x",', "Total@x,1,")),
    *(("a.jsonl", place) for place in ("@", '{"s":"@","n":1,"d":null}', '{"s":"a","n":1,"d":null,"@":1}')),
]
_TYPES = {"s": "string", "n": "numeric", "d": "timestamp"}
_SUMMARY = {"table": "u", "group_by": "s", "columns": [{"name": "c", "type": "int64", "count": "*"}]}


def growth(random):
    (name, place), unit = random.choice(_PLACES), "".join(random.choices(_UNITS, k=random.choice([1, 1, 2])))

    def seconds(size):
        data, start = place.replace("@", unit * (size // len(unit))), time.process_time()
        read(data, _TYPES, name=name, summaries=[_SUMMARY])
        return time.process_time() - start

    # Other work on the machine can spoil one measurement, but hardly three.
    assert any(seconds(80_000) < 24 * seconds(10_000) + 0.05 for _ in range(3)), (place, unit)
    return 1
