"""Measures a file that repeats most of a load of 5 million rows, and so is compared with it row by row."""

from itertools import islice

from benchmarks.files import HEADER, as_line, customer_file, customers, written
from benchmarks.measure import DROPLOAD, OUT, ROOT, fresh_output, once, verdict

ROWS = 5_000_000

again = written("most-again.csv", HEADER, map(as_line, islice(customers(ROWS), ROWS // 5, None)))
place = ["--feed", "customer_spend", "--feeds", ROOT / "feeds", "--home", OUT]
fresh_output()
once([DROPLOAD, "run", customer_file(ROWS), *place])
cost = once([DROPLOAD, "run", again, *place], exit_code=1)  # The file is held.
print(f"{'run, with 4 million rows that stand already':<46}{cost}")
verdict("Its peak memory, in GB", cost.megabytes / 1000, "at most 1", cost.megabytes <= 1000)
