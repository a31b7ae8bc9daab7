import uuid

from django.test import Client

from tests.project.accounts.test_entrance import mailed_code, token

SHOP = "https://shop.example"


class Widget(Client):
    """Keeps its credential as the loader does."""

    def __init__(self, credential="none"):
        super().__init__(enforce_csrf_checks=True)
        self.credential = credential

    def request(self, **request):
        response = super().request(**request, HTTP_SAYSO_WIDGET=self.credential)
        self.credential = response.get("Sayso-Widget", self.credential)
        assert not response.cookies
        return response

    def from_shop(self, path, **data):
        return self.post(f"/widget/{path}/", data, headers={"Origin": SHOP})

    def identify(self, **claims):
        return self.from_shop("identify", token=token(**claims))


def ask(client, text="Hello?", **extra):
    return client.post(f"/conversations/new/{uuid.uuid4()}/", {"text": text}, **extra)


def prove(client, smtp, email):
    return client.post("/accounts/code/enter/", {"code": mailed_code(client, smtp, email)})


def who(client):
    return client.get("/conversations/").wsgi_request.user
