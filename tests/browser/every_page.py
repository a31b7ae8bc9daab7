"""Every page of the site, as its view answers, for a browser to look at afterwards."""

import json
import re
from dataclasses import dataclass
from html.parser import HTMLParser

from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.admin.templatetags.admin_urls import admin_urlname
from django.template.loader import render_to_string
from django.test import Client
from django.urls import get_resolver, reverse

from assistant.helpdesk.models import Article, Order
from assistant.models import Assistant
from assistant.remote.models import Server
from project.accounts.models import User
from project.runtime.models import Message
from project.web.admin_access import ReadOnly
from tests.project.accounts.support import set_up_app, signed_in
from tests.support.driving import add_rule
from tests.support.mcp_server import NOTE
from tests.support.routes import ROLES, routes, rows, undone

# Pages that only a fault or another site leads to, with what their views give them.
WITHOUT_A_ROUTE = {
    "400.html": {},
    "403_csrf.html": {},
    "429.html": {},
    "500.html": {},
    "failure.html": {"heading": "Not available just now", "detail": "Try again in a moment."},
    "assistant/widget/sign_in.html": {},
    "project/audit/behind.html": {"is_behind": True},
    "project/accounts/sso_confirm.html": {},
    "project/accounts/sso_refused.html": {"problem": "The provider could not be reached."},
    "project/accounts/entrance/link.html": {"claims": {"email": "maria@example.com"}},
    "project/accounts/entrance/link_refused.html": {"problem": "This link has expired."},
}
# Classes that name a model or a field, or mark the current one.
ADMINS_NAMES = re.compile(r"\b(app|model|field|column|current)-\w+")


@dataclass
class Page:
    name: str
    html: str
    templates: set[str]

    @property
    def shape(self):
        """Pages of one shape differ only in their words, and in how often a part repeats."""
        parser = Shape()
        parser.feed(self.html)
        return frozenset(parser.found)


class Shape(HTMLParser):
    """Each kind of element, with the tag or the text that comes next."""

    def __init__(self):
        super().__init__()
        self.found, self.last = set(), ""

    def handle_starttag(self, tag, attrs):
        classes = ADMINS_NAMES.sub("", dict(attrs).get("class") or "").split()
        self.meet((tag, *classes, *(name for name, _ in attrs if name != "aria-current")))

    def handle_data(self, data):
        if data.strip():
            self.meet("text")

    def meet(self, part):
        self.found.add((self.last, part))
        self.last = part


def every_page(objects, people):
    """Each address once, and again for any role that is shown something new there."""
    add_what_only_the_admin_shows(objects, people)
    clients = {role: signed_in(role) for role in ROLES}
    pages, addresses, templates = [], set(), set()
    for role, method, path, body in [*of_the_table(objects), *of_allauth(), *of_the_admin()]:
        with undone():
            page = fetch(clients[role], method, path, body, role)
        if page and (path not in addresses or page.templates - templates):
            pages.append(page)
            addresses.add(path)
            templates |= page.templates
    decision = {"decision": "approve", "id": objects["request"]}
    clients["supervisor"].post("/approvals/bulk/decide/", decision)
    pages.append(fetch(clients["supervisor"], "GET", "/approvals/bulk/results/", role="supervisor"))
    return [*pages, *of_signing_in(), *without_a_route(clients["customer"])]


def fetch(client, method, path, body=None, role="anonymous"):
    response = getattr(client, method.lower())(path, body)
    if response.streaming or "<html" not in response.text:
        return None
    templates = {template.name for template in response.templates}
    return Page(f"{method} {path} as {role}", response.text, templates)


def of_the_table(objects):
    for row in rows(objects):
        if not row.scope and row.path != "/live/":
            for role, expected in row.expected.items():
                if role != "customer2" and expected.rstrip("*") in ("200", "422"):
                    yield role, row.method, row.path, row.body
    yield "customer", "GET", "/nothing/", {}
    yield "customer", "GET", "/helpdesk/", {}
    yield "anonymous", "GET", "/accounts/invitation/used/", {}
    yield "customer", "GET", "/accounts/tokens/new/", {}
    for name in ["unknown", "expired"]:
        yield "supervisor", "GET", f"/approvals/{objects[name]}/", {}


def of_allauth():
    for route, module in routes(get_resolver().url_patterns):
        if module.startswith("allauth.") and "<" not in route:
            for role in ["anonymous", "supervisor"]:
                yield role, "GET", f"/{route}", {}
    yield "anonymous", "GET", "/accounts/password/reset/key/1-used/", {}


def of_the_admin():
    for model, model_admin in admin.site._registry.items():
        row = model.objects.first()
        assert row, f"Add a {model.__name__}, so that its pages can be looked at."
        changes = [] if isinstance(model_admin, ReadOnly) else ["add", "delete"]
        for view in ["changelist", "change", "history", *changes]:
            arguments = [] if view in ("changelist", "add") else [row.pk]
            path = reverse(admin_urlname(model_admin.opts, view), args=arguments)
            yield "admin", "GET", path, {}
    yield "admin", "GET", "/admin/accounts/", {}
    yield "admin", "GET", f"/admin/accounts/user/{User.objects.first().pk}/password/", {}
    yield "admin", "POST", "/admin/helpdesk/order/add/?with-errors", {}


def of_signing_in():
    """Those that follow from an earlier step in the same session."""
    client = signed_in("supervisor2")
    set_up_app(client)
    for path in ["", "totp/deactivate/", "recovery-codes/", "recovery-codes/generate/"]:
        yield fetch(client, "GET", f"/accounts/2fa/{path}", role="supervisor2")
    yield fetch(client, "GET", "/accounts/2fa/reauthenticate/", role="supervisor2")
    yield fetch(signed_in("supervisor2"), "GET", "/accounts/2fa/authenticate/")
    client = Client()
    yield fetch(client, "POST", "/accounts/login/", {"login": "nobody", "password": "wrong"})
    client.post("/accounts/code/", {"email": "customer@example.com"})
    yield fetch(client, "POST", "/accounts/code/enter/", {"code": "1"})


def without_a_route(client):
    request = client.get("/brand/logo").wsgi_request
    for template, context in WITHOUT_A_ROUTE.items():
        yield Page(template, render_to_string(template, context, request), {template})


def add_what_only_the_admin_shows(objects, people):
    add_rule(("arguments.amount", "above", "50"), tool="charge")
    Article.objects.create(slug="returns", title="Returns", body="Within 30 days.")
    Assistant.objects.create(
        name="Sales", instructions="Sell.", is_for_everyone=True, tools=["post_letter"]
    )
    Order.objects.update(status="shipped")
    order = Order.objects.first()
    order.lines.create(item="Lamp", quantity=1)
    order.invoices.create(external_id="INV-1", status="paid", issued_on=order.placed_on, total=9)
    LogEntry.objects.log_actions(people["admin"].pk, [order], CHANGE, "Changed the total.")
    Message.objects.create(kind="notification.slack", details={"request": str(objects["request"])})
    server, definition = Server.objects.create(name="notes"), {"parameters": NOTE}
    for name, accepted in {"add": "Adds a note.", "changed": "Said something else."}.items():
        server.tools.create(
            name=f"notes__{name}",
            definition_json=json.dumps(definition | {"description": "Adds a note."}),
            accepted_json=json.dumps(definition | {"description": accepted}),
            hints={"read_only_hint": True},
        )
