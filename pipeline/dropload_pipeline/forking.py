"""Runs each job in a copy of a process that has imported all it needs, so that the job starts at once.

The original never runs one. So a job sees today's transforms, and takes its memory and its hangs with it.
"""

import gc
import os
import sys
import traceback
from collections.abc import Callable
from importlib import import_module

from dropload.places import import_what_a_job_needs
from dropload.startup import tune_memory


def warm_up(*, in_the_cloud: bool) -> None:
    tune_memory()
    import_what_a_job_needs(in_the_cloud=in_the_cloud)
    for module in "dropload_pipeline.template", "apache_beam.runners.portability.fn_api_runner":
        import_module(module)
    gc.freeze()


def forked(job: Callable[[], None]) -> int:
    """Returns the copy's process id."""
    if pid := os.fork():
        return pid
    code = 1
    try:
        job()
        code = 0
    except SystemExit as error:
        print(error, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
