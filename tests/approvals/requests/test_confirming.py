"""The outcome "Ask the requester"."""

from datetime import timedelta
from functools import partial

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.models import ApprovalRequest, Rule
from assistant import tasks
from assistant.calls import states
from assistant.mcp.serving import actions as mcp
from project.accounts.tokens import create_token
from project.audit.models import Event
from tests.project.audit.tampering import failure
from tests.support.driving import (
    Chat,
    add_rule,
    approve,
    request_for,
    results,
    settle,
    state,
    together,
)
from tests.support.model_server import call
from tests.support.pages import words

CHARGE = call("charge", amount=5)


@pytest.fixture(autouse=True)
def rule(people):
    return add_rule(name="Own charges", tool="charge", outcome="requester")


@pytest.fixture
def confirm(api, customer):
    def post(asked, user=customer, digest=None):
        body = {"digest": digest or request_for(asked).current.digest}
        status = api(user, "post", f"/calls/{asked.pk}/confirm", body).status_code
        settle()
        return status

    return post


def test_the_requester_confirms_and_no_staff_are_asked(
    chat, world, api, confirm, supervisor, client
):
    asked = chat.propose(CHARGE, "Charge 5")
    path, digest = f"/conversations/{chat.conversation.pk}", request_for(asked).current.digest
    assert api(chat.user, "get", path).json()["calls"][0]["confirm"] == {"digest": digest}
    assert api(supervisor, "get", "/approvals").json()["items"] == []

    assert [confirm(asked), confirm(asked)] == [200, 409]

    assert (state(asked), len(world.charge_tries)) == ("succeeded", 1)
    assert "confirm" not in api(chat.user, "get", path).json()["calls"][0]
    assert api(supervisor, "get", path).status_code == 404
    client.force_login(supervisor)
    page = words(client.get(request_for(asked).get_absolute_url()))
    assert ("Confirmed by the requester" in page, "Charge 5" in page) == (True, False)
    call_command("audit", "verify")


def test_auditors_see_that_the_requester_decided(chat, confirm, people, client):
    confirm(asked := chat.propose(CHARGE, "Charge 5"))
    client.force_login(people["auditor"])
    assert "Decided by The requester" in words(client.get(f"/audit/calls/{asked.pk}/"))
    assert ">The requester</td>" in client.get("/audit/").text


def test_the_card_confirms_exactly_what_it_shows(chat, client):
    asked = chat.propose(CHARGE, "Charge 5")
    client.force_login(chat.user)
    digest = request_for(asked).current.digest
    assert f'value="{digest}"' in client.get(f"/conversations/{chat.conversation.pk}/").text
    posts = [client.post(f"/calls/{asked.pk}/confirm/", {"digest": d}) for d in ["old", digest]]
    assert ([post.status_code for post in posts], state(asked)) == ([409, 204], "approved")


def test_nobody_and_nothing_else_confirms(chat, model, confirm, people, client):
    asked = chat.propose(CHARGE, "Charge 5")
    others = ["customer2", "supervisor", "auditor", "admin"]
    assert [confirm(asked, people[name]) for name in others] == [404] * 4
    agent = {"Authorization": f"Bearer {create_token(chat.user, actor=None, scopes=['mcp'])}"}
    assert client.post(f"/api/v1/calls/{asked.pk}/confirm", headers=agent).status_code == 403

    chat.ask("Yes, I confirm.", call("confirm", id=str(asked.pk)))

    assert "must press Confirm" in results(model.requests[-1])[0]["message"]
    assert state(asked) == "awaiting_approval"


@pytest.mark.parametrize(
    "why", ["warning", "another rule", "its twin", "editor", "agent", "later rule", "rule gone"]
)
def test_staff_decide_instead(chat, rule, confirm, supervisor, why):
    if why in ("another rule", "its twin"):
        add_rule(tool="charge", outcome="approvals" if why == "another rule" else "requester")
    Rule.objects.filter(pk=rule.pk).update(last_editor=chat.user if why == "editor" else None)
    if why == "agent":
        Rule.objects.update(tool="add_company")
        asked = mcp.call_tool(
            "add_company", {"name": "Acme", "idempotency_key": "1"}, actor=chat.user
        )
    else:
        asked = chat.propose(CHARGE, "Charge something" if why == "warning" else "Charge 5")
    if why == "later rule":
        add_rule()
    elif why == "rule gone":
        rule.delete()

    assert (confirm(asked), state(asked)) == (403, "awaiting_approval")
    approve(asked, supervisor)
    assert asked.state == "succeeded"
    call_command("audit", "verify")


def test_staff_are_told_which_rule_passed_it_to_them(chat, supervisor, client):
    asked = chat.propose(CHARGE, "Charge something")
    client.force_login(supervisor)
    page = words(client.get(request_for(asked).get_absolute_url()))
    assert "rule “Own charges” leaves this one to staff" in page
    assert "no rule matched" not in page


def test_a_return_to_review_is_for_staff(chat, world, confirm):
    asked = chat.propose(CHARGE, "Charge 5")
    world.balance += 1
    assert [confirm(asked), confirm(asked)] == [200, 403]
    assert (state(asked), world.charges) == ("awaiting_approval", {})


def test_one_that_no_longer_fits_is_refused_with_the_reason(chat, world, confirm):
    asked = chat.propose(CHARGE, "Charge 5")
    world.balance = 1
    confirm(asked)
    assert (state(asked), asked.error["code"]) == ("refused", "too_much")


def test_the_cap_holds_under_parallel_calls_and_over_midnight(customer, model):
    Rule.objects.update(daily_cap=2)
    chats = [Chat(customer, model) for _ in range(5)]
    model.script(*(call("charge", amount=amount) for amount in range(1, 6)))
    for chat in chats[:4]:
        chat.send("Charge 1 2 3 4")
    together(*(partial(tasks.advance, chat.conversation.pk) for chat in chats[:4]))
    ApprovalRequest.objects.update(created_at=timezone.now() - timedelta(days=1))
    chats[4].ask("Charge 5")
    assert (
        sorted(r.awaits_requester for r in ApprovalRequest.objects.all())
        == [False] * 3 + [True] * 2
    )


@pytest.mark.parametrize("forger", [None, "supervisor"])
def test_verification_wants_the_requesters_own_confirmation(chat, people, forger):
    asked = chat.propose(CHARGE, "Charge 5")
    request = request_for(asked)
    evidence = {"digest": request.current.digest, "requester_rule": "Own charges"}
    if forger:
        states.record_call(asked, "request.confirmed", actor=people[forger], **evidence)
    ApprovalRequest.objects.update(confirmed_digest=request.current.digest)
    states.move(asked, "approved", **evidence)
    settle()
    assert Event.objects.filter(kind="call.succeeded").exists()
    assert "its requester did not confirm it" in failure()
