"""The loop and the help desk, driven by a real language model in a running demo."""

import pytest
from huggingface_hub import snapshot_download

from assistant.providers.local import weights
from tests.support.servers import wait_for
from tests.support.site import Site

pytest.importorskip("mistralrs", reason="mistralrs has no wheel for this platform")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.local_model
def test_a_real_model_proposes_a_write_and_reports_its_real_result(tmp_path):
    try:
        snapshot_download(SMALL, allow_patterns=weights.FILES)
    except Exception as error:
        pytest.skip(f"{SMALL} could not be downloaded: {error}")
    # A model this small chooses tools poorly, so the choice is forced. The rest is its own work.
    variables = {"SAYSO_MODEL": f"local:{SMALL}", "SAYSO_TOOL_CHOICE": "issue_refund"}

    with Site(tmp_path, **variables) as site:
        customer, supervisor = site.api("customer"), site.api("supervisor")
        path = "/conversations/" + customer.post("/conversations", json={}).json()["id"]

        def at_rest():
            return (page := customer.get(path).json())["state"] != "working" and page

        text = "Please refund 20 on ORD-1042, because the lamp is scratched."
        customer.post(f"{path}/messages", json={"text": text})
        assert wait_for(at_rest, seconds=300)["state"] == "waiting"
        (request,) = supervisor.get("/approvals?state=pending").json()["items"]
        assert request["arguments"].items() >= {"order_id": "ORD-1042", "amount": "20.00"}.items()

        decision = {"decision": "approve", "digest": request["digest"]}
        supervisor.post(f"/approvals/{request['id']}/decisions", json=decision)
        page = wait_for(at_rest, seconds=300)

    assert [call["result"]["refund"] for call in page["calls"]] == ["20.00 USD"]
    assert page["messages"][1]["role"] == "assistant"
