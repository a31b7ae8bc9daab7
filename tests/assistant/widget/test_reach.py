"""The whole of routes.txt, as each kind of visitor and with the widget's credential."""

import re

from asgiref.sync import async_to_sync
from django.contrib import admin
from django.test import AsyncClient, Client
from django.urls import get_resolver, reverse

from project.runtime import live
from tests.assistant.widget.support import Widget, ask, prove, who
from tests.support.routes import PRIVATE, one_of_everything, routes, rows
from tests.test_routes import send

# Written out again, so that opening a route to them takes a change here too.
OF_STRANGERS = (
    r"/|/model/|/live/|/conversations/(new/.*|\{conversation\}/.*)?|/helpdesk/articles/.*"
)
OF_THE_CHAT = (
    rf"{OF_STRANGERS}|/conversations/keep/|/attachments/.*|/helpdesk/(handover|tickets)/.*"
)
OF_THE_WIDGET = rf"{OF_THE_CHAT}|/calls/.*|/approvals/questions/.*|/accounts/code/.*|/widget/.+"


def is_in(pattern, row):
    return re.fullmatch(pattern, row.name.split()[1])


def others():
    """The routes that the table lists by pattern."""
    for model in admin.site._registry:
        yield reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    for route, module in routes(get_resolver().url_patterns):
        if module.startswith("allauth.") and "<" not in route and "logout" not in route:
            yield f"/{route}"


def test_a_visitor_is_a_customer_who_owns_nothing_in_the_chat_and_nobody_elsewhere(
    people, model, settings, smtp
):
    table = rows(one_of_everything(people, model, settings))
    settings.SAYSO_LINK_SECRET = ""
    stranger, proved, wrong = Client(), Client(), []
    ask(stranger)
    prove(proved, smtp, "new@example.com")

    for client, theirs in [(stranger, OF_STRANGERS), (proved, OF_THE_CHAT)]:
        session = client.session.session_key
        for row in table:
            expected = row.expected["customer2" if is_in(theirs, row) else "anonymous"]
            expected = "200" if row.name == "GET /widget.js" else expected
            # It is not public.
            expected = "404" if "{article}" in row.name else expected
            if client is stranger:
                # They are asked for their address.
                expected = "200" if "/helpdesk/handover/" in row.name else expected
            outcome, text = send(row.method, row.path, row.body, session=session)
            if outcome != expected or PRIVATE in text:
                wrong.append(f"{row.name} as {who(client)}: {outcome}, not {expected}")
        for path in others():
            if send("GET", path, {}, session=session)[0] != send("GET", path, {})[0]:
                wrong.append(f"GET {path} knows {who(client)}")
    assert not wrong, "\n".join(wrong)


def test_a_credential_opens_its_owners_chat_and_nothing_else(people, model, settings, smtp):
    table = rows(one_of_everything(people, model, settings))
    widgets, wrong = {name: Widget() for name in ["customer", "customer2", "stranger"]}, []
    ask(widgets["stranger"])
    for name in ["customer", "customer2"]:
        prove(widgets[name], smtp, people[name].email)

    for role, widget in widgets.items():
        headers = {"Sayso-Widget": widget.credential}
        for row in table:
            outcome, text = send(row.method, row.path, row.body, headers=headers)
            if not is_in(OF_THE_WIDGET, row):
                is_right = outcome == "403"
            elif role == "stranger":
                is_right = "*" not in outcome or "/conversations/new/" in row.name
            else:
                # A redirect comes as a header.
                expected = "200" if "sign-in" in row.name else row.expected[role]
                is_right = outcome == expected.replace("302", "200")
            if not is_right or (role != "customer" and PRIVATE in text):
                wrong.append(f"{row.name} as {role}: {outcome}")
        for path in [*others(), "/accounts/logout/"]:
            if send("GET", path, {}, headers=headers)[0] != "403":
                wrong.append(f"GET {path} as {role}")
    assert not wrong, "\n".join(wrong)


def test_a_visitors_stream_has_their_own_topic_and_everyones():
    widget, topics = Widget(), []
    ask(widget)
    headers = [(b"host", b"testserver"), (b"sayso-widget", widget.credential.encode())]
    async_to_sync(AsyncClient().request)(path="/live/", headers=headers, live_topics=topics)
    assert topics == [live.user_topic(who(widget).pk), live.EVERYONE]
