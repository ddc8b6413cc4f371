"""Generates the benchmarks' input files from a fixed seed. Each file is written once, and then reused."""

import random

from benchmarks.measure import WORK

HEADER = "customer_id,customer_name,country,spend\n"
NAMES = ["Asha", "Ravi", "Mina", "Leo", "Noor", "Jonas", "Priya", "José", "Müller, Zoë"]
NAME_SHAPES = ("different", "repeating")
COUNTRIES = ["AU", "IN", "SG", "US", "DE"]


def customers(count, bad_every=100, names="different", first_names=NAMES):
    rng = random.Random(1)
    for n in range(count):
        spend = "not_available" if n % bad_every == bad_every - 1 else f"{rng.random() * 1000:.2f}"
        name = rng.choice(first_names) + (str(n * 7_654_321 % 10**8) if names == "different" else "")
        yield str(n), name, rng.choice(COUNTRIES), spend


def plain_customers(count, bad_every=100):
    """Give customers whose names need no quotes, for the files that add one difficulty each."""
    return customers(count, bad_every, first_names=[name for name in NAMES if name.isascii()])


def as_line(fields):
    return ",".join(f'"{field}"' if "," in field else field for field in fields)


def written(name, header, lines, opener=open):
    path = WORK / name
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        draft = WORK / "draft"
        with opener(draft, "wt", encoding="utf-8", newline="") as file:
            file.write(header)
            file.writelines(line + "\n" for line in lines)
        draft.rename(path)
    return path


def customer_file(count, names="different"):
    """Return the path of a CSV file of `count` customers, in which one row in a hundred is bad."""
    return written(f"people-{count}-{names}.csv", HEADER, map(as_line, customers(count, names=names)))


def small_files(count):
    """Return a folder of `count` files, each with 100 good rows of an id and a note, and then a bad row."""
    (folder := WORK / f"small-{count}").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rows = [f"{number * 100 + row},note {row}" for row in range(100)]
        written(f"{folder.name}/{number}.csv", "id,note\n", [*rows, "bad,x"])
    return folder
