import pytest
from django.test import Client


@pytest.fixture
def as_user(people):
    def sign_in(user):
        client = Client()
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def web(as_user, customer, model):
    return as_user(customer)


@pytest.fixture
def url(chat):
    return f"/conversations/{chat.conversation.pk}/"
