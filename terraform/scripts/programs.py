"""Runs gcloud and Terraform."""

import re
import shlex
import subprocess
import sys
import time

_DENIED = re.compile(r"(?i)permission|denied|forbidden|\b403\b|does not have .*access")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output_of(*command: str) -> str:
    say(f"+ {shlex.join(command)}")
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def run(*command: str, grant_seconds: float = 0) -> None:
    """Show its output. For so long, take a denial to mean that a new grant hasn't spread yet."""
    deadline = time.monotonic() + grant_seconds
    while True:
        say(f"+ {shlex.join(command)}")
        lines = []
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            for line in process.stdout or ():
                say(line.rstrip())
                lines.append(line)
        if not process.returncode:
            return
        # Terraform's plan speaks of permissions too, so only what follows the first error counts.
        errors = re.split(r"(?i)error", "".join(lines), maxsplit=1)[-1]
        if time.monotonic() > deadline or not _DENIED.search(errors):
            raise subprocess.CalledProcessError(process.returncode, command)
        say("A new grant can take seven minutes or more to take effect. Trying again shortly.")
        time.sleep(grant_seconds / 20)
