"""A real OpenID Connect provider on loopback."""

import os
from contextlib import contextmanager
from unittest import mock

import httpx2
from oidc_provider_mock import run_server_in_thread


class Provider:
    def __init__(self, port):
        self.url = f"http://localhost:{port}"

    def set_user(self, subject, **claims):
        httpx2.put(f"{self.url}/users/{subject}", json=claims, timeout=60).raise_for_status()

    def answer(self, address, **form):
        """Submit its sign-in page. Gives the address that it sends the browser back to."""
        return httpx2.post(address, data=form, timeout=60).headers["Location"]


@contextmanager
def identity_provider():
    with (
        mock.patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"),
        run_server_in_thread() as server,
    ):
        yield Provider(server.server_port)
