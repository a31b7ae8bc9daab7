import pytest
from django.test import Client

from tests.support.driving import Chat, request_for
from tests.support.model_server import call


@pytest.fixture
def browse():
    """`browse(user)` is a client that is signed in as that person."""

    def signed_in(user, **options):
        client = Client(**options)
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def sam(browse, supervisor):
    return browse(supervisor)


@pytest.fixture
def ask(customer, model):
    """The request that a new conversation's one write makes."""

    def propose(tool="post_letter", *, user=customer, said="Please do it.", **arguments):
        return request_for(Chat(user, model).propose(call(tool, **arguments), said))

    return propose
