"""/mcp, through the official client."""

import json
import threading

import anyio
import httpx2
import pytest
from django.contrib.auth.models import Group
from django.db import connections
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from assistant import tasks
from assistant.models import Assistant, ToolCall
from assistant.remote.tls import certificates
from project.accounts.tokens import create_token
from project.audit.models import Event, Payload
from tests.support.driving import add_rule, approve, reject, together
from tests.support.servers import wait_for
from tests.support.site import Site

LETTER = {"to": "ann@example.com", "idempotency_key": "one"}


class Agent:
    def __init__(self, url, token, mode="auto"):
        self.url, self.token, self.mode = f"{url}/mcp", token, mode

    def run(self, work):
        async def connected():
            headers = {"Authorization": f"Bearer {self.token}"}
            async with httpx2.AsyncClient(
                headers=headers, timeout=60, verify=certificates()
            ) as http:
                transport = streamable_http_client(self.url, http_client=http)
                async with Client(transport, mode=self.mode) as client:
                    return await work(client)

        return anyio.run(connected)

    def tools(self):
        return {tool.name: tool for tool in self.run(lambda client: client.list_tools()).tools}

    def call(self, name, **arguments):
        result = self.run(lambda client: client.call_tool(name, arguments))
        content = json.loads(result.content[0].text)
        assert content == result.structured_content
        assert result.is_error == ("error" in content or "error" in content.get("result", {}))
        return content


@pytest.fixture
def agent_of(people, live_server):
    return lambda user: Agent(live_server.url, create_token(user, actor=None))


@pytest.fixture
def agent(agent_of, customer):
    return agent_of(customer)


@pytest.fixture
def worker(people):
    """Runs reads, as a worker would."""
    done = threading.Event()

    def work():
        while not done.wait(0.02):
            for read in ToolCall.objects.filter(state="proposed", kind="read"):
                tasks.execute(str(read.pk))
        connections.close_all()

    (thread := threading.Thread(target=work)).start()
    yield
    done.set()
    thread.join()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_read_answers_at_once_as_the_tokens_owner(agent, worker, world, mode):
    agent.mode = mode
    assert agent.call("look_up", key="a") == {"value": "value of a"}
    assert agent.call("look_up", key="missing")["error"]["code"] == "not_found"
    assert world.lookups[0] == ("customer", "a")


def test_only_a_write_asks_for_a_key(agent):
    tools = agent.tools()
    assert tools["post_letter"].input_schema["required"] == ["to", "idempotency_key"]
    assert tools["look_up"].input_schema["required"] == ["key"]
    assert "action_status" in tools


def test_a_write_waits_in_the_queue_and_the_status_tool_gives_its_outcome(agent, supervisor, world):
    pending = agent.call("post_letter", **LETTER, pin="4711x")
    assert (pending["state"], world.letters) == ("awaiting_approval", [])

    letter = ToolCall.objects.get(pk=pending["action_id"], origin="mcp", conversation=None)
    approve(letter, supervisor)

    status = agent.call("action_status", action_id=pending["action_id"])
    assert (status["state"], status["result"]) == ("succeeded", {"letter": 1})
    assert agent.call("post_letter", **LETTER, pin="4711x") == status
    assert len(world.letters) == 1
    kinds = Event.objects.filter(call_id=letter.pk).values_list("kind", flat=True)
    assert {"call.proposed", "request.voted", "call.succeeded"} <= set(kinds)
    assert not Payload.objects.filter(text__contains="4711x").exists()


def test_a_rejection_carries_its_reason(agent, supervisor):
    pending = agent.call("post_letter", **LETTER)
    reject(ToolCall.objects.get(), supervisor, "Wrong address")
    status = agent.call("action_status", action_id=pending["action_id"])
    assert "Wrong address" in status["result"]["error"]["message"]


def test_one_key_sent_at_once_makes_one_call(agent):
    answers = together(*[lambda: agent.call("post_letter", **LETTER)] * 4)
    assert [answer["action_id"] for answer in answers] == [str(ToolCall.objects.get().pk)] * 4


def test_a_key_belongs_to_one_person_and_one_set_of_arguments(agent, agent_of, customer2):
    first = agent.call("post_letter", **LETTER)
    assert agent.call("post_letter", **LETTER, text="Bye")["error"]["code"] == "key_reused"
    assert agent_of(customer2).call("post_letter", **LETTER)["action_id"] != first["action_id"]


@pytest.mark.parametrize("key", [None, "", 7, "x" * 256, "a\x00"])
def test_a_write_without_a_usable_key_is_refused(agent, key):
    answer = agent.call("post_letter", to="ann", idempotency_key=key)
    assert "idempotency_key: Give a text" in answer["result"]["error"]["message"]


def test_nobody_else_can_ask_for_an_actions_status(agent, agent_of, customer2, admin):
    action_id = agent.call("post_letter", **LETTER)["action_id"]
    for other, asked in [(customer2, action_id), (admin, action_id), (customer2, "nonsense")]:
        assert (
            agent_of(other).call("action_status", action_id=asked)["error"]["code"] == "not_found"
        )


def test_rules_apply_and_none_approves_a_guarded_value_that_no_user_typed(agent):
    add_rule(tool="charge", outcome="deny")
    add_rule(tool="post_letter", outcome="automatic")
    denied = agent.call("charge", amount=1, idempotency_key="two")
    assert denied["result"]["error"]["code"] == "denied"
    assert agent.call("post_letter", **LETTER)["state"] == "awaiting_approval"


def test_the_rate_and_the_open_requests_are_limited(agent, settings):
    settings.SAYSO_MESSAGES_PER_MINUTE, settings.SAYSO_MAX_OPEN_REQUESTS = 2, 1
    first, second, third = (agent.call("post_letter", to=k, idempotency_key=k) for k in "abc")

    assert second["result"]["error"]["code"] == "limit_reached"
    assert 0 < third["error"]["retry_after_seconds"] <= 60
    assert Event.objects.filter(kind="limit.reached").count() == 2
    assert agent.call("post_letter", to="a", idempotency_key="a") == first


def test_an_assistants_groups_hold_here_too(agent):
    Assistant.objects.create(name="Finder", tools=["look_up"], is_for_everyone=True)
    post = Assistant.objects.create(name="Post", tools=["post_letter"])
    post.groups.add(Group.objects.create(name="Clerks"))

    assert list(agent.tools()) == ["look_up", "action_status"]
    assert agent.call("post_letter", **LETTER)["result"]["error"]["code"] == "permission_denied"


def test_an_auditor_gets_no_tools(agent_of, auditor):
    assert agent_of(auditor).tools() == {}
    assert agent_of(auditor).call("look_up", key="a")["error"]["code"] == "permission_denied"
    assert not ToolCall.objects.exists()


def test_it_takes_a_token_and_never_a_session_or_another_sites_page(client, customer):
    client.force_login(customer)
    bearer = {"Authorization": f"Bearer {create_token(customer, actor=None)}"}

    def status(**headers):
        headers["Accept"] = "application/json, text/event-stream"
        return client.post("/mcp", "{", "application/json", headers=headers).status_code

    assert (status(), status(Authorization="Bearer wrong")) == (401, 401)
    assert status(**bearer, Origin="https://elsewhere.example") == 403
    assert status(**bearer) == 400


@pytest.mark.slow
def test_an_agent_reads_and_refunds_on_a_running_site(tmp_path, model):
    with Site(tmp_path, **model.env) as site:
        agent = Agent(site.url, site.manage("token", "customer").stdout.strip())
        assert agent.call("get_order_status", order_id="ORD-1042")["status"] == "shipped"
        refund = {"order_id": "ORD-1042", "amount": 25, "reason": "Broken", "idempotency_key": "1"}
        action_id = agent.call("issue_refund", **refund)["action_id"]

        queue = site.api("supervisor")
        items = queue.get("/approvals?state=pending").json()["items"]
        (item,) = [item for item in items if item["call_id"] == action_id]
        decision = {"decision": "approve", "digest": item["digest"]}
        queue.post(f"/approvals/{item['id']}/decisions", json=decision).raise_for_status()

        wait_for(lambda: agent.call("action_status", action_id=action_id)["state"] == "succeeded")
