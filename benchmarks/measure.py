"""Measures the elapsed time, CPU time and peak memory of whole processes."""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parent.parent
WORK = ROOT / "benchmarks" / ".work"
OUT = WORK / "out"
DROPLOAD = Path(sys.executable).with_name("dropload")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.cpu:7.2f} s CPU {self.megabytes:6.0f} MB"


def once(command, env=None, exit_code=0):
    start = time.perf_counter()
    with (WORK / "last.log").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **(env or {})})
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{command} failed:\n{(WORK / 'last.log').read_text()[-2000:]}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def fresh_output():
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)


def measure(command, runs=3, env=None):
    """Run a command `runs` times, each time with an empty output folder, and return its typical cost."""
    costs = []
    for _ in range(runs):
        fresh_output()
        costs.append(once(command, env))
    return typical(costs)


def typical(costs):
    """Combine several runs' costs into one: the median times, and the highest peak of memory."""
    return Cost(
        median(c.seconds for c in costs), median(c.cpu for c in costs), max(c.megabytes for c in costs)
    )


def measure_run(file, loaded, feeds=ROOT / "feeds", feed="customer_spend", runs=3):
    """Measure `dropload run` on a file, and exit unless the table then has exactly `loaded` rows."""
    cost = measure([DROPLOAD, "run", file, "--feed", feed, "--feeds", feeds, "--home", OUT], runs)
    count = [DROPLOAD, "query", f"SELECT COUNT(*) AS n FROM {feed}", "--home", OUT, "--format", "json"]
    found = json.loads(subprocess.check_output(count))[0]["n"]
    if found != loaded:
        sys.exit(f"{file}: {found:,} rows were loaded, not {loaded:,}")
    return cost


def verdict(label, value, target, met):
    value = math.ceil(value * 100) / 100  # Lower is always better, so rounding up never flatters dropload.
    print(f"{label:<46}{value:>8.2f}   target {target:<14}{'met' if met else 'MISSED'}")
