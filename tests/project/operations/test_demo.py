"""The embedded size, from outside: a real process, its own workers, and only HTTP."""

import signal

import pytest

from tests.support.model_server import call, say
from tests.support.servers import free_port, wait_for
from tests.support.site import Site

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, model):
    with Site(tmp_path, from_scratch=True, SAYSO_TOOLS="tests.support.tools", **model.env) as site:
        yield site


def at_rest(client, path):
    return wait_for(lambda: (page := client.get(path).json())["state"] != "working" and page)


def decide(client, request, decision):
    body = {"decision": decision, "digest": request["digest"]}
    client.post(f"/approvals/{request['id']}/decisions", json=body).raise_for_status()


def test_two_writes_in_one_step_survive_a_restart_between_their_decisions(site, model):
    customer, supervisor = site.api("customer"), site.api("supervisor")
    model.script(call("add_company", name="One") + call("add_company", name="Two"), say("Done."))
    path = "/conversations/" + customer.post("/conversations", json={}).json()["id"]
    customer.post(f"{path}/messages", json={"text": "Add both."}).raise_for_status()
    assert at_rest(customer, path)["state"] == "waiting"
    first, second = supervisor.get("/approvals?state=pending").json()["items"]
    decide(supervisor, first, "approve")
    assert [c["state"] for c in at_rest(customer, path)["calls"]] == [
        "succeeded",
        "awaiting_approval",
    ]

    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(30) == 0
    site.start()

    assert supervisor.get("/approvals?state=pending").json()["items"] == [second]
    decide(supervisor, second, "reject")
    page = at_rest(customer, path)
    assert [c["state"] for c in page["calls"]] == ["succeeded", "rejected"]
    assert page["messages"][-1]["text"] == "Done."
    assert [item[0] for item in model.requests[1].history[-2:]] == ["result", "result"]
    assert len(model.requests) == 2
    assert "Traceback" not in site.log.read_text()


def test_a_second_server_on_one_data_folder_is_refused_until_the_first_is_gone(tmp_path, model):
    with Site(tmp_path, **model.env) as site:
        for command in ["serve", "demo"]:
            second = site.spawn(command, "--port", str(free_port()))
            try:
                assert second.wait(60) == 1
            finally:
                second.kill()
            assert "already running on" in site.log.read_text().splitlines()[-1]
        assert "Traceback" not in site.log.read_text()
        site.kill()
        site.start("serve")
