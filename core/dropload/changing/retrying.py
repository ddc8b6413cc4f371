"""Calls a function again after a transient error, as when a commit has come in between."""

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from dropload.errors import TransientError

persistently = Retrying(
    retry=retry_if_exception_type(TransientError),
    wait=wait_random_exponential(0.1, max=10),
    stop=stop_after_attempt(20),
    reraise=True,
)
