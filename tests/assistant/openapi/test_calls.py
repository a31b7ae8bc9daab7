"""Calling an API: outcomes, retries, secrets and facts."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from approvals.rules import paths
from assistant.models import ToolCall
from assistant.remote import listing
from assistant.remote.models import ServerTool
from assistant.tools import registry
from project.audit.models import Payload
from project.core.text import json_text
from tests.assistant.openapi.conftest import TOKEN
from tests.support.api_server import LOST, ApiServer
from tests.support.driving import approve, hurry, request_for, settle, state
from tests.support.model_server import call
from tests.support.pages import words

GET = call("shop__getOrder", id="A 1")
CLOSE = call("shop__changeOrder", id="A1", status="closed")
KEYED = {"idempotency": {"header": "Idempotency-Key", "seconds": 3600}}
FACTS = {"facts": {"operation": "getOrder", "fields": ["status", "total", "buyer.name"]}}


def test_a_write_waits_and_then_sends_exactly_its_arguments(
    connect, server, chat, supervisor, each_provider
):
    connect()
    change = chat.propose(call("shop__changeOrder", id="A1", body_id=7.0, country=None))
    assert (change.state, server.seen) == ("awaiting_approval", [])

    approve(change, supervisor)

    [sent] = server.seen
    assert (sent.method, sent.path) == ("PATCH", "/api/orders/A1")
    assert (sent.body, sent.headers["Authorization"]) == (
        '{"id":7,"country":null}',
        f"Bearer {TOKEN}",
    )
    assert (change.state, change.result["for_staff"]) == ("succeeded", server.record)


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        *[((status, {"message": "No such luck."}), "failed") for status in (400, 404, 422, 429)],
        *[((status, b"No such luck."), "unknown") for status in (409, 500)],
        (LOST, "unknown"),
    ],
)
def test_a_write_fails_only_when_that_is_certain(
    connect, server, chat, supervisor, answer, outcome
):
    connect()
    server.script("PATCH", answer)
    approve(change := chat.propose(CLOSE), supervisor)
    hurry()
    settle()

    assert (state(change), len(server.seen)) == (outcome, 1)
    said = f"The server answered {answer[0]}: No such luck." if answer else "answer was lost"
    assert said in change.error["message" if outcome == "failed" else "reason"]


def test_a_write_that_was_never_sent_has_failed(connect, server, chat, supervisor):
    connect()
    server.stop()
    approve(change := chat.propose(CLOSE), supervisor)
    assert (change.state, change.error["code"]) == ("failed", "unavailable")


def test_a_redirect_is_not_followed(connect, server, chat, supervisor):
    connect()
    with ApiServer() as other:
        for method in ("GET", "PATCH"):
            server.script(method, (307, b"", {"Location": other.url}))
        read = chat.propose(GET)
        approve(change := chat.propose(CLOSE), supervisor)
    assert (read.state, change.state, other.seen) == ("failed", "unknown", [])


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ([LOST, (503, b""), (200, {})], "succeeded"),
        # The refusal says nothing of the first try.
        ([LOST, (404, b"")], "unknown"),
        ([(500, b"")] * 4, "unknown"),
    ],
)
def test_a_write_with_a_key_is_retried_with_that_key(
    connect, server, chat, supervisor, answers, outcome
):
    connect(KEYED)
    server.script("PATCH", *answers)
    approve(change := chat.propose(CLOSE), supervisor)
    for _ in range(4):
        hurry()
        settle()

    assert state(change) == outcome
    assert [s.headers["Idempotency-Key"] for s in server.seen] == [str(change.pk)] * len(answers)


@pytest.fixture
def between_tries(connect, server, chat, supervisor):
    connect(KEYED)
    server.script("PATCH", *[LOST] * 4)
    approve(change := chat.propose(CLOSE), supervisor)
    assert (change.state, len(server.seen)) == ("approved", 2)
    return change


def test_the_window_counts_from_the_first_try_and_nothing_is_sent_after_it(between_tries, server):
    for expected in ["approved", "unknown"]:
        ToolCall.objects.update(began_at=F("began_at") - timedelta(minutes=40))
        hurry()
        settle()
        assert (state(between_tries), len(server.seen)) == (expected, 3)


def test_a_change_between_tries_ends_them(between_tries, connect, server):
    connect({"idempotency": {"header": "Another-Key", "seconds": 3600}})
    hurry()
    settle()
    assert (state(between_tries), len(server.seen)) == ("unknown", 2)


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        (
            (200, b'{"total": "many", "a": NaN, "b": "\\ud83d"}'),
            {"total": "many", "a": None, "b": "�"},
        ),
        ((200, [1]), {"result": [1]}),
        ((200, b"<p>Fine"), {"text": "<p>Fine"}),
        ((200, b"\x89PNG\x00"), {"text": "(5 bytes that are not text, left out)"}),
        ((204, b""), {"status": 204}),
    ],
)
def test_a_reply_need_not_fit_its_schema(connect, server, chat, answer, result):
    connect()
    server.script("GET", answer)
    assert (chat.propose(GET).result, server.seen[0].path) == (result, "/api/orders/A%201")


@pytest.mark.parametrize(
    "answer", [(200, ["x" * 2**23]), (200, b"[" * 50_000), (200, b"[1,", {"Content-Length": 99})]
)
def test_a_write_whose_reply_is_huge_or_breaks_off_has_succeeded(
    connect, server, chat, supervisor, settings, answer
):
    connect()
    server.script("PATCH", answer)
    approve(change := chat.propose(CLOSE), supervisor)
    kept = change.result.get("for_staff", change.result)
    assert (change.state, "truncated" in kept) == ("succeeded", True)
    assert len(json_text(kept)) <= settings.SAYSO_MAX_RESULT_BYTES


def test_a_team_can_keep_a_result_to_some_fields(connect, server, chat, supervisor):
    connect({"result": ["status", "lines.sku"]})
    order = {"status": "closed", "margin": 3, "lines": [{"sku": "A", "cost": 1}]}
    server.script("PATCH", (200, order), (200, b"margin: 3"), (200, b"{", {"Content-Length": 9}))
    changes = [chat.propose(call("shop__changeOrder", id=name)) for name in "ABC"]
    for change in changes:
        approve(change, supervisor)

    assert [change.result for change in changes] == [
        {"status": "closed", "lines": [{"sku": "A"}]},
        {"status": 200},
        {"status": 200, "note": "The reply was too long, or broke off."},
    ]


def test_credentials_reach_neither_the_model_nor_the_record(
    connect, server, chat, model, monkeypatch
):
    monkeypatch.setenv("SHOP_KEY", "the other secret")
    connect(query={"auth": "${SHOP_KEY}"})
    echo = json.dumps({"message": f"{TOKEN} ?auth=the%20other%20secret"}).replace("/", "\\/")
    server.script("GET", (200, echo.encode()), (401, echo.encode()))

    read, refused = chat.propose(GET), chat.propose(GET)

    assert server.seen[0].path.endswith("?auth=the%20other%20secret")
    assert read.result == {"message": "[masked] ?auth=[masked]"}
    assert refused.error["message"] == "The server answered 401: [masked] ?auth=[masked]"
    kept = str([model.requests, list(Payload.objects.values_list("text"))])
    assert ("token-for" in kept, "other secret" in kept) == (False, False)


def test_a_changed_specification_is_caught_just_before_the_call(
    connect, server, chat, supervisor, tmp_path
):
    connect()
    change, spec = chat.propose(CLOSE), tmp_path / "shop.yaml"
    spec.write_text(spec.read_text().replace("/orders/", "/accounts/"))
    approve(change, supervisor)

    assert (change.state, change.error["code"], server.seen) == ("failed", "tool_changed", [])
    assert set(ServerTool.objects.values_list("use", "is_for_customers")) == {("suspended", False)}


def test_a_specification_that_is_gone_keeps_its_tools_and_sends_nothing(
    connect, server, chat, tmp_path
):
    connect()
    (tmp_path / "shop.yaml").unlink()
    listing.refresh(["shop"])
    assert "cannot read" in ServerTool.objects.first().server.problem
    assert (chat.propose(GET).error["code"], server.seen) == ("unavailable", [])


def test_reviewers_see_the_record_and_a_change_in_it_asks_them_again(
    connect, server, chat, supervisor, client
):
    connect(FACTS, fixed={"customer_id": "shop-7"})
    change = chat.propose(CLOSE)
    assert server.seen[0].path == "/api/orders/A1?customer_id=shop-7"
    client.force_login(supervisor)
    shown = words(client.get(request_for(change).get_absolute_url()))
    assert ("Buyer name Casey" in shown, "shop-7" in shown) == (True, True)
    assert paths.testable(registry.get("shop__changeOrder"))["facts.total"].kind == "number"

    server.record["total"] = 2000
    approve(change, supervisor)
    assert (change.state, server.writes) == ("awaiting_approval", [])

    approve(change, supervisor)
    assert (change.state, len(server.writes)) == ("succeeded", 1)


def test_facts_are_read_only_by_what_an_admin_has_marked_as_a_read(connect, mark, server, chat):
    connect(FACTS)
    mark("getOrder", "write")
    assert (chat.propose(CLOSE).error["code"], server.seen) == ("needs_review", [])


@pytest.mark.parametrize("answer", [(404, {}), (200, {"another": "shape"})])
def test_nobody_is_asked_about_a_record_that_cannot_be_shown(connect, server, chat, answer):
    connect(FACTS)
    server.script("GET", answer)
    assert chat.propose(CLOSE).state == "refused"


def test_an_approval_outlasts_a_failure_to_read_the_facts(connect, server, chat, supervisor):
    connect(FACTS)
    change = chat.propose(CLOSE)
    server.script("GET", (503, b""))
    approve(change, supervisor)
    assert (change.state, server.writes) == ("approved", [])
    hurry()
    settle()
    assert state(change) == "succeeded"


@pytest.mark.parametrize(
    "keys",
    [{"url": "${SHOP_URL}/live"}, {"query": {"dry_run": "no"}}, {"headers": {"X-Shop": "2"}}],
)
def test_an_approval_is_not_sent_anywhere_else(
    connect, configure, server, chat, supervisor, monkeypatch, keys
):
    monkeypatch.setenv("SHOP_URL", server.url)
    connect()
    change = chat.propose(CLOSE)
    configure(**keys)
    approve(change, supervisor)
    assert (server.seen, change.state, change.error["code"]) == ([], "failed", "tool_changed")


def test_an_approval_outlasts_a_new_credential(
    connect, configure, server, chat, supervisor, monkeypatch
):
    connect()
    change = chat.propose(CLOSE)
    monkeypatch.setenv("SHOP_TOKEN", "the-next-token")
    configure()
    approve(change, supervisor)
    assert server.seen[0].headers["Authorization"] == "Bearer the-next-token"


@pytest.mark.parametrize(
    ("keys", "echo"),
    [
        ({"headers": {"X-Api-Key": "s3cret-in-the-file"}}, "s3cret-in-the-file"),
        ({"headers": {"X-Shop": "${UNSET:-s3cret-default}"}}, "s3cret-default"),
        ({"headers": {"Authorization": "Basic am86czNjcmV0LXBhc3M="}}, "s3cret-pass"),
        ({"url": "${SHOP_URL}/bot${BOT_TOKEN}"}, "s3cret:bot"),
        ({"query": {"k": "${ODD}"}}, "s3cret+a%2fb%3d%26"),
        ({"query": {"k": "${ODD}"}}, "s3cret a&#x2F;b&#61;&amp;"),
        ({"query": {"k": "${ODD}"}}, "s3cret a\\/b\\u003d\\u0026"),
    ],
)
def test_a_credential_is_masked_wherever_it_is_set_and_however_it_is_spelt(
    connect, server, chat, monkeypatch, caplog, keys, echo
):
    for name, value in {"SHOP_URL": server.url, "BOT_TOKEN": echo, "ODD": "s3cret a/b=&"}.items():
        monkeypatch.setenv(name, value)
    caplog.set_level("DEBUG", "assistant")
    connect(**keys)
    server.script("GET", (401, f"No {echo} at {server.url}".encode()))
    said = chat.propose(GET).error["message"]
    assert said == f"The server answered 401: No [masked] at {server.url}"
    assert "s3cret" not in caplog.text + str(list(Payload.objects.values_list("text")))


@pytest.mark.parametrize("wrap", [lambda order: order, lambda order: {"data": [order]}])
def test_only_staff_see_the_other_records_in_a_writes_reply(
    connect, server, chat, supervisor, model, wrap
):
    connect()
    own = {"number": 7, "tags": ["late"]}
    server.record = wrap(own | {"by": {"email": "bot@shop.test"}, "staff": [{"name": "Kim"}]})
    approve(change := chat.propose(CLOSE), supervisor)

    assert change.result_for(chat.user) == wrap(own)
    assert change.result_for(supervisor)["for_staff"] == server.record
    assert "bot@shop.test" not in str(model.requests)
