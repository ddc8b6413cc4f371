"""The function under the real functions-framework, on loopback."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

import functions_framework
import requests
from cloudevents.conversion import to_binary
from werkzeug.serving import make_server

from dropload.errors import TransientError, UsageError
from dropload.loads import Delivery
from dropload_function.event import make_event


@contextmanager
def serve_function(home: os.PathLike[str], port: int) -> Iterator[str]:
    """Gives the function's address."""
    os.environ["DROPLOAD_HOME"] = os.fspath(home)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = functions_framework.create_app("on_file", str(files("dropload_function") / "entry.py"))  # type: ignore[no-untyped-call]
    app.logger.disabled = True  # The function logs its own faults.
    try:
        server = make_server("127.0.0.1", port, app, threaded=True)
    except SystemExit:
        raise UsageError(f"Can't listen on port {port}. Choose another with --port.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def post_event(address: str, delivery: Delivery) -> None:
    """Do what Eventarc does."""
    headers, body = to_binary(make_event(delivery))
    with requests.Session() as session:
        session.trust_env = False  # No proxy belongs between two ends of one machine.
        try:
            session.post(address, body, headers=headers, timeout=600).raise_for_status()
        except requests.RequestException as error:
            raise TransientError(f"The function didn't take {delivery.name}: {error}") from error
