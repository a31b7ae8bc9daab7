import json

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from project.accounts.models import ApiToken
from project.accounts.tokens import create_token
from tests.support.driving import add_rule, approve, request_for, settle
from tests.support.model_server import call, say

LETTER = call("post_letter", to="ann@example.com")


def decision(api, user, pending, **body):
    request = request_for(pending)
    body = {"decision": "approve", "digest": request.current.digest, **body}
    return api(user, "post", f"/approvals/{request.pk}/decisions", body)


def test_the_whole_job_works_through_the_api(api, model, customer, supervisor):
    model.script(LETTER, say("Posted."))
    path = "/conversations/" + api(customer, "post", "/conversations", {}).json()["id"]
    for _ in range(2):
        sent = api(
            customer, "post", f"{path}/messages", {"text": "Go."}, **{"Idempotency-Key": "k"}
        )
        assert sent.status_code == 202
    assert api(customer, "get", path).json()["state"] == "working"
    settle()
    assert api(customer, "get", path).json()["state"] == "waiting"

    (item,) = api(supervisor, "get", "/approvals?state=pending").json()["items"]
    assert (item["tool"], item["arguments"]["to"]) == ("post_letter", "ann@example.com")
    body = {"decision": "approve", "digest": item["digest"]}
    decided = api(supervisor, "post", f"/approvals/{item['id']}/decisions", body).json()
    assert (decided["state"], decided["votes"][0]["voter"]) == ("approved", "supervisor")
    assert api(customer, "get", path).json()["state"] == "working"
    settle()

    page = api(customer, "get", path).json()
    assert page["state"] == "idle"
    assert [(m["role"], m["text"]) for m in page["messages"]] == [
        ("user", "Go."),
        ("assistant", "Posted."),
    ]
    assert [(c["id"], c["result"]) for c in page["calls"]] == [(item["call_id"], {"letter": 1})]


def test_a_decision_has_the_documented_statuses(api, chat, people):
    letter, supervisor = chat.propose(LETTER), people["supervisor"]

    assert decision(api, people["customer"], letter).status_code == 403
    assert decision(api, people["auditor"], letter).status_code == 403
    assert decision(api, people["customer2"], letter).status_code == 404
    assert decision(api, supervisor, letter, digest="stale").status_code == 409
    assert decision(api, supervisor, letter, decision="maybe").status_code == 422
    assert decision(api, supervisor, letter, argumnets={"to": "x"}).status_code == 422
    invalid = decision(api, supervisor, letter, arguments={"to": 5})
    assert (invalid.status_code, list(invalid.json()["fields"])) == (422, ["to"])
    assert decision(api, supervisor, letter, arguments={"to": "b@x.com"}).status_code == 200
    assert decision(api, people["supervisor2"], letter).status_code == 409


def test_an_unknown_call_is_listed_and_settled(api, chat, world, supervisor):
    world.after = lambda: 1 / 0
    approve(chat.propose(LETTER), supervisor)

    (item,) = api(supervisor, "get", "/approvals?state=unknown").json()["items"]
    body = {"outcome": "done", "note": "It arrived."}
    settled = api(supervisor, "post", f"/approvals/{item['id']}/settlement", body)

    assert settled.json()["call_state"] == "succeeded"


def test_a_conversation_is_seen_only_by_those_with_a_reason(api, chat, people):
    path = f"/conversations/{chat.conversation.pk}"

    def readers():
        return {name for name in people if api(people[name], "get", path).status_code == 200}

    assert readers() == {"customer", "auditor", "admin"}
    chat.propose(LETTER)
    assert readers() == {"customer", "auditor", "admin", "supervisor", "supervisor2"}

    for name, status in [("customer2", 404), ("supervisor", 403), ("auditor", 403), ("admin", 403)]:
        assert api(people[name], "post", f"{path}/messages", {"text": "Hi"}).status_code == status
        assert api(people[name], "post", f"/calls/{chat.calls[0].pk}/cancel").status_code == status
    assert api(people["customer2"], "get", "/approvals").json()["items"] == []


def test_a_supervisor_of_another_group_sees_neither_request_nor_conversation(api, chat, supervisor):
    add_rule(approver_group=chat.user.groups.create(name="Others"))
    chat.propose(LETTER)

    assert api(supervisor, "get", "/approvals").json() == {"items": [], "count": 0}
    assert api(supervisor, "get", f"/conversations/{chat.conversation.pk}").status_code == 404


def test_a_long_conversation_is_paged_from_its_end(api, chat, monkeypatch):
    monkeypatch.setattr("assistant.api.PAGE", 4)
    for text in "ABC":
        chat.ask(text)
    path = f"/conversations/{chat.conversation.pk}"

    latest = api(chat.user, "get", path).json()
    earlier = api(chat.user, "get", f"{path}?before={latest['before']}").json()

    assert [m["text"] for m in earlier["messages"] + latest["messages"]] == chat.shown
    assert (len(latest["messages"]), earlier["before"]) == (4, None)


@pytest.mark.parametrize(
    ("body", "status"),
    [("{", 400), ("[]", 422), ({}, 422), ({"text": 5}, 422), ({"text": "\ud800"}, 422)],
)
def test_a_bad_body_gets_a_clear_error(api, chat, body, status):
    text = body if isinstance(body, str) else json.dumps(body)

    response = api(chat.user, "post", f"/conversations/{chat.conversation.pk}/messages", text)

    assert (response.status_code, "detail" in response.json()) == (status, True)


def test_a_token_is_printed_alone_stored_hashed_and_dies_with_its_user(client, customer, capsys):
    call_command("token", "customer")
    (token,) = capsys.readouterr().out.splitlines()

    def status(secret):
        headers = {"Authorization": f"Bearer {secret}"}
        return client.generic("POST", "/api/v1/conversations", headers=headers).status_code

    assert token not in str(ApiToken.objects.values())
    assert (status(token), status(token + "x")) == (201, 401)
    customer.is_active = False
    customer.save()
    assert status(token) == 401
    with pytest.raises(CommandError):
        call_command("token", "customer")


def test_a_browser_session_is_not_a_way_into_the_api(client, customer):
    client.force_login(customer)

    assert client.post("/api/v1/conversations").status_code == 401


def test_polling_for_a_first_answer_takes_three_queries(chat, django_assert_num_queries):
    token = create_token(chat.user, actor=None)
    chat.send("Hello")
    with django_assert_num_queries(3):
        page = Client().get(
            f"/api/v1/conversations/{chat.conversation.pk}",
            headers={"Authorization": f"Bearer {token}"},
        )
    assert page.json()["state"] == "working"
