import os
from contextlib import ExitStack

import pytest
import requests

from tests.cloud.deployment import PROJECT, Deployment
from tests.cloud.install_emulators import HOME, PROGRAMS, is_installed
from tests.cloud.processes import free_ports, serving

# Even in memory, it would write out its whole index at each change: minutes, for a thousand files.
_STORAGE = """
import sys
from gcp_storage_emulator import server, storage
storage.Storage._write_config_to_file = lambda self: None
server.create_server("127.0.0.1", int(sys.argv[1]), in_memory=True).run()
"""


@pytest.fixture(scope="session")
def emulators(tmp_path_factory):
    """The addresses of the storage emulator and the BigQuery emulator."""
    if not is_installed():
        pytest.fail("The emulators aren't installed. Run make test-cloud.", pytrace=False)
    folder = tmp_path_factory.mktemp("emulators")
    storage_port, http_port, grpc_port = free_ports(3)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(HOME),
        "STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{storage_port}",
    }
    storage = [PROGRAMS / "python", "-c", _STORAGE, storage_port]
    bigquery = [PROGRAMS / "local-bigquery", "--host=127.0.0.1", f"--port={http_port}"]
    bigquery += [f"--grpc-port={grpc_port}", f"--data-dir={folder / 'data'}", f"--project={PROJECT}"]
    with (
        serving(storage, storage_port, environment, folder / "gcs.log") as gcs,
        serving(bigquery, http_port, environment, folder / "bigquery.log") as warehouse,
    ):
        # It opens its database at the first call.
        requests.get(f"{warehouse}/bigquery/v2/projects/{PROJECT}/datasets", timeout=120).raise_for_status()
        yield gcs, warehouse


@pytest.fixture
def deploy(emulators, tmp_path):
    """Makes a deployment, with any settings that a test names."""
    with ExitStack() as cleanup:
        yield lambda **settings: cleanup.enter_context(Deployment(tmp_path / "cloud", *emulators, **settings))


@pytest.fixture
def deployment(deploy):
    return deploy()
