"""Loads a sample through a deployment, checks its rows and takes them out again.

Usage: smoke.py DROPLOAD_PROGRAM DEPLOYMENT_JSON, from the repository's root.
"""

import json
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any

SAMPLE = Path("samples/customers/spend.csv")


def smoke(program: str, *place: str) -> None:
    """`place` is the options that tell each command where dropload runs."""

    def dropload(*arguments: str) -> str:
        command = [program, *arguments, *place]
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout

    def query(sql: str) -> Any:
        return json.loads(dropload("query", sql, "--format", "json"))

    def count(table: str, column: str, load_id: str) -> int:
        return int(query(f"SELECT COUNT(*) AS n FROM {table} WHERE {column} = '{load_id}'")[0]["n"])

    name = f"smoke-{uuid.uuid4().hex}.csv"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, SAMPLE.parent.name, name)
        file.parent.mkdir()
        # Its name serves as a title, since bytes that are loaded already would be a duplicate.
        file.write_bytes(f"{name}\n".encode() + SAMPLE.read_bytes())
        dropload("run", str(file))

    loads = query(f"SELECT load_id FROM _loads WHERE status = 'loaded' AND source_file LIKE '%/{name}'")
    if len(loads) != 1:
        sys.exit(f"Expected one load of {name}, and found {len(loads)}. See `dropload status`.")
    load_id = loads[0]["load_id"]
    try:
        rows, rejects = count("customer_spend", "_load_id", load_id), count("_rejects", "load_id", load_id)
    finally:
        dropload("undo", load_id)
    if (rows, rejects) != (3, 1):
        sys.exit(f"Expected 3 rows and 1 reject from load {load_id}, and found {rows} and {rejects}.")
    if left := count("customer_spend", "_load_id", load_id):
        sys.exit(f"Undoing load {load_id} left {left} rows in customer_spend.")
    print(f"Passed: {name} gave 3 rows and 1 reject, and its rows were removed again.")


if __name__ == "__main__":
    program, deployment = sys.argv[1:]
    if not Path(deployment).exists():
        sys.exit(f"There is no {deployment}. `make deploy` writes it.")
    try:
        smoke(program, "--deployment", deployment)
    except subprocess.CalledProcessError as error:
        sys.exit(f"`dropload {error.cmd[1]}` failed. See `dropload status --deployment {deployment}`.")
