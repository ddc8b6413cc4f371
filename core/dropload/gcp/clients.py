"""What the three Google adapters share."""

from typing import Any

from google.api_core.exceptions import GoogleAPIError
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from requests import RequestException

CLIENT_ERRORS = (GoogleAPIError, GoogleAuthError, RequestException, ConnectionError, TimeoutError)


def client_arguments(endpoint: str | None) -> dict[str, Any]:
    """An endpoint is an emulator's, and is never shown credentials."""
    if endpoint is None:
        return {}
    return {"credentials": AnonymousCredentials(), "client_options": {"api_endpoint": endpoint}}
