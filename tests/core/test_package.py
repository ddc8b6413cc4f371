import subprocess
import sys

import dropload
from dropload import loads, places


def test_public_names_are_those_of_their_homes():
    assert (dropload.Load, dropload.open_store) == (loads.Load, places.open_store)
    assert all(getattr(dropload, name).__name__ == name for name in dropload.__all__)


def test_importing_the_package_imports_nothing_else():
    script = (
        "import sys, dropload; print([m for m in sys.modules if m.startswith(('dropload.', 'pydantic'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
