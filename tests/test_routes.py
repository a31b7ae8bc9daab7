"""Every route, tried as every role. A new route fails this until it has a row in routes.txt."""

import re

from asgiref.sync import async_to_sync
from django.contrib import admin
from django.test import AsyncClient, Client
from django.urls import get_resolver, resolve, reverse

from project.accounts.models import Scope
from project.accounts.tokens import create_token
from project.api import api
from project.audit.models import Event
from tests.project.accounts.support import signed_in
from tests.support.routes import PRIVATE, ROLES, one_of_everything, routes, rows, undone

OUTSIDERS = ROLES[0], ROLES[2]
# Events that record a look or a refusal. Any other means that something was changed.
HARMLESS = ["conversation.opened", "request.decision_refused", "audit.exported"]


def send(method, path, body, *, session=None, token=None, headers=None):
    """What comes of one request, as the table writes it, and the text of the answer."""
    browser, options = Client(raise_request_exception=False, headers=headers), {}
    request = getattr(browser, method.lower())
    if path == "/live/":
        # Its view reads what `with_live_streams` puts in the ASGI scope.
        browser = AsyncClient()
        sent = [(k.lower().encode(), v.encode()) for k, v in (headers or {}).items()]
        scope = {"path": path, "headers": [(b"host", b"testserver"), *sent], "live_topics": []}

        def request(path):
            return async_to_sync(browser.request)(**scope)

    if session:
        browser.cookies["sessionid"] = session
    if token:
        options["headers"] = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
    if method != "GET":
        options["data"] = body
        if path.startswith(("/api/", "/mcp")):
            options["content_type"] = "application/json"
    with undone():
        later = Event.objects.filter(pk__gt=Event.objects.latest("pk").pk)
        response = request(path, **options)
        text = b"".join(response).decode(errors="replace")
        has_changed = later.exclude(kind__in=HARMLESS).exists()
    is_sent_away = response.get("Location", "").startswith(("/accounts/login/", "/admin/login/"))
    return ("login" if is_sent_away else str(response.status_code)) + "*" * has_changed, text


def test_every_route_answers_each_role_as_the_table_says(people, model, settings):
    table = rows(one_of_everything(people, model, settings))
    sessions = {role: signed_in(role).session.session_key for role in ROLES[1:]}
    tokens = {role: create_token(people[role], actor=None) for role in ROLES[1:]}
    wrong = []

    for row in table:
        for role, expected in row.expected.items():
            proof = {"token": tokens.get(role)} if row.scope else {"session": sessions.get(role)}
            outcome, text = send(row.method, row.path, row.body, **proof)
            if outcome != expected:
                wrong.append(f"{row.name} as {role}: {outcome}, not {expected}")
            if role in OUTSIDERS and PRIVATE in text:
                wrong.append(f"{row.name} shows {role} what is the customer's")
        if row.scope:
            others = create_token(people["admin"], actor=None, scopes=set(Scope) - {row.scope})
            if "insufficient_scope" not in send(row.method, row.path, row.body, token=others)[1]:
                wrong.append(f"{row.name} works without the scope {row.scope}")
            if send(row.method, row.path, row.body, session=sessions["admin"])[0] != "401":
                wrong.append(f"{row.name} takes a cookie for a token")

    # The admin and allauth are listed by pattern.
    for model in admin.site._registry:
        path = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        for role in ROLES:
            outcome = send("GET", path, {}, session=sessions.get(role))[0]
            if outcome not in (["200", "302"] if role == "admin" else ["login"]):
                wrong.append(f"GET {path} as {role}: {outcome}")
    every = list(routes(get_resolver().url_patterns))
    allauths = {route for route, module in every if module.startswith("allauth.")}
    for route in sorted(route for route in allauths if "<" not in route):
        for role in ROLES:
            outcome, text = send("GET", f"/{route}", {}, session=sessions.get(role))
            if outcome.startswith("5") or outcome.endswith("*") or PRIVATE in text:
                wrong.append(f"GET /{route} as {role}: {outcome}")

    listed = allauths | {resolve(row.path.partition("?")[0]).route for row in table}
    unlisted = {route for route, _ in every if not route.startswith("admin/")} - listed
    wrong += [f"/{route} has no row" for route in sorted(unlisted)]
    # Several of the API's methods may share one route.
    tried = {re.sub(r"\{\w+\}", "{}", row.name.partition("?")[0]) for row in table if row.scope}
    for path, methods in api.get_openapi_schema()["paths"].items():
        names = {re.sub(r"\{\w+\}", "{}", f"{method.upper()} {path}") for method in methods}
        wrong += [f"{name} has no row with a scope" for name in names - tried]
    assert not wrong, "\n".join(wrong)
