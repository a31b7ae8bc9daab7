import pytest


@pytest.fixture
def browse(client, auditor):
    client.force_login(auditor)
    return client
