"""The function's entry points: `on_file` for finalize events, `on_sweep` for Cloud Scheduler."""

from dropload_function.entry import on_file, on_sweep, start

__all__ = ["on_file", "on_sweep"]

start().keep_warm()  # Now, so that wrong settings stop a deploy, and not each event.
