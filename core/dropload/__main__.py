"""`python -m dropload` is the command line. The core doesn't import it."""

import runpy

runpy.run_module("dropload_cli", run_name="__main__")
