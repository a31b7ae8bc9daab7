"""What staff, the requester and the model are each shown of a write."""

import json

import pytest

from assistant.tools import audiences
from tests.approvals.queue.support import text, url
from tests.support.driving import approve, request_for
from tests.support.model_server import call

SWAP = call("swap_items", order_id="W1", item_ids=["7706410293"], address={"city": "Rome"})


@pytest.fixture
def swap(shop, chat):
    return chat.propose(SWAP, "Send W1 to Rome")


def test_staff_get_the_summary_the_names_and_the_present_values(swap, sam, api, supervisor):
    page = text(sam.get(url("request", request_for(swap))))
    assert "7706410293 Desk lamp, brass" in page
    assert "City Rome Typed by the user Now: Oslo" in page
    assert not set(page) & set("[]{}")
    assert "Swap on W1 (HIGH RISK)" in text(sam.get(url("queue")))
    [item] = api(supervisor, "get", "/approvals").json()["items"]
    assert (item["summary"], item["warnings"]) == ("Swap on W1 (HIGH RISK)", [])


def test_the_requester_gets_only_what_the_public_facts_allow(swap, chat, browse, api):
    path = f"/conversations/{chat.conversation.pk}"
    page = browse(chat.user).get(f"{path}/")
    assert "Swap items: W1 · Desk lamp, brass · Rome" in text(page)
    assert "City Rome Now: Oslo" in text(page)
    everything = page.text + api(chat.user, "get", path).text
    assert not any(word in everything for word in ["RISK", "unscored", "Balance"])


def test_each_part_of_a_result_reaches_its_own_audience(swap, chat, model, people, browse, api):
    approve(swap, people["supervisor"])
    path, page = f"/conversations/{chat.conversation.pk}", url("request", request_for(swap))

    def parts(*texts):
        return {word for word in ["PLAIN", "STAFF", "REQUESTER"] if word in "".join(texts)}

    def seen_by(name):
        client = browse(people[name])
        pages = [f"{path}/", page, f"/admin/assistant/toolcall/{swap.pk}/change/"]
        return parts(api(people[name], "get", path).text, *(client.get(p).text for p in pages))

    assert parts(json.dumps(model.requests[-1].history)) == {"PLAIN"}
    assert seen_by("customer") == {"PLAIN", "REQUESTER"}
    assert seen_by("supervisor") == {"PLAIN", "STAFF"}
    assert seen_by("auditor") == {"PLAIN", "STAFF", "REQUESTER"}


def test_cutting_a_long_result_spills_nothing_private():
    cut = json.loads(
        audiences.fit(
            {"for_staff": "STAFF", "rows": [{"for_staff": "STAFF"}] * 99, "text": "x" * 999}, 500
        )
    )
    assert (cut["for_staff"], "STAFF" in json.dumps(audiences.without(cut))) == ("STAFF", False)
