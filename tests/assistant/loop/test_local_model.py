"""The loop, driven by a real language model in a running demo."""

import time

import pytest

from tests.support.servers import wait_for
from tests.support.site import Site
from tests.support.small_model import SMALL

pytest.importorskip("mistralrs", reason="mistralrs has no wheel for this platform")


def draft(site):
    return site.query("SELECT draft FROM assistant_conversation")[0][0].strip()


def test_a_real_model_proposes_a_write_and_answers_once_it_has_run(tmp_path, small_model):
    # A model this small chooses poorly and rambles in free text. So its tool is forced, and is
    # one that takes only a number. The number and the answer are its own work.
    variables = {
        "SAYSO_MODEL": f"local:{SMALL}",
        "SAYSO_TOOLS": "tests.support.tools",
        "SAYSO_TOOL_CHOICE": "charge",
    }

    with Site(tmp_path, **variables) as site:
        customer, supervisor = site.api("customer"), site.api("supervisor")
        path = "/conversations/" + customer.post("/conversations", json={}).json()["id"]

        def at_rest():
            time.sleep(0.5)
            return (page := customer.get(path).json())["state"] != "working" and page

        customer.post(f"{path}/messages", json={"text": "Please charge 20 to my card."})
        assert wait_for(at_rest, seconds=300)["state"] == "waiting"
        (request,) = supervisor.get("/approvals?state=pending").json()["items"]
        assert request["arguments"] == {"amount": "20"}

        decision = {"decision": "approve", "digest": request["digest"]}
        supervisor.post(f"/approvals/{request['id']}/decisions", json=decision)
        # It may well go on to its length limit, so its first words are enough.
        wait_for(lambda: at_rest() or draft(site), seconds=300)
        customer.post(f"{path}/stop")
        page = wait_for(at_rest)

    assert [call["result"] for call in page["calls"]] == [{"charged": "20"}]
    assert page["messages"][1]["role"] == "assistant"
