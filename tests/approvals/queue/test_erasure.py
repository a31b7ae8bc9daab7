"""An erased person's words leave the pages that staff have open."""

import re
from html import unescape

import pytest

from approvals.actions import notes
from assistant.calls import asides
from assistant.models import Entry
from assistant.privacy.erasure import erase_person
from tests.approvals.queue.support import ids, text, url
from tests.support.driving import reject, request_for
from tests.support.model_server import call

PAGES = {
    "request": lambda client, request: client.get(url("request", request)),
    "edit": lambda client, request: client.get(url("edit", request)),
    "preview": lambda client, request: client.post(
        url("preview", request), {"digest": request.current.digest, "argument-to": "Bo"}
    ),
    "bulk": lambda client, request: client.get(
        url("bulk"), {"decision": "reject", "id": request.pk}
    ),
}


def where_to(page):
    """Where the open page is sent when it next asks for news, if anywhere."""
    address = unescape(re.search(r'id="staff-status" hx-get="([^"]+)"', page.text)[1])
    answer = page.client.get(address)
    assert answer.status_code == 200
    return answer.get("HX-Redirect")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_closes_when_its_requester_is_erased_and_for_nobody_else(
    ask, sam, customer, customer2, name
):
    page = PAGES[name](sam, ask(to="Ann"))
    erase_person(customer2)
    assert where_to(page) is None

    erase_person(customer)

    assert where_to(page) == url("queue")
    assert "was erased" in text(sam.get(url("queue")))


@pytest.mark.parametrize("name", ["request", "bulk"])
def test_it_closes_for_a_reviewer_who_wrote_on_it_and_then_opens_without_their_words(
    ask, sam, supervisor2, name
):
    request = ask(to="Ann")
    notes.add_note(request, "I know her", actor=supervisor2)
    page = PAGES[name](sam, request)
    assert "I know her" in text(page)

    erase_person(supervisor2)

    assert where_to(page) == url("queue")
    again = PAGES[name](sam, request)
    assert "I know her" not in text(again)
    assert where_to(again) is None


@pytest.mark.parametrize("place", ["rejection", "reply"])
def test_it_closes_for_words_elsewhere_in_its_conversation(chat, sam, supervisor2, place):
    earlier = chat.propose(call("post_letter", to="Ann"))
    if place == "rejection":
        reject(earlier, supervisor2, "I know her")
    else:
        asides.add(earlier, Entry.Kind.STAFF, author=supervisor2, text="I know her")
    page = sam.get(url("request", request_for(chat.propose(call("post_letter", to="Bo")))))
    assert "I know her" in text(page)

    erase_person(supervisor2)

    assert where_to(page) == url("queue")


def test_nobody_can_ask_after_accounts_of_their_own_choosing(sam):
    assert "HX-Redirect" not in sam.get(url("status"), {"people": "WzEwMDBd:forged"})


def test_the_list_and_a_bulk_decisions_results_keep_a_line_without_the_words(ask, sam, customer):
    request = ask(to="Annabel")
    ticked = {"id": request.pk, f"digest-{request.pk}": request.current.digest}
    sam.post(url("bulk_decide"), {"decision": "reject", **ticked})

    def pages():
        return map(
            text, [sam.get(url("rows"), {"shown": ids(request)}), sam.get(url("bulk_results"))]
        )

    assert all("Annabel" in page and "Casey" in page for page in pages())
    erase_person(customer)
    for page in pages():
        assert "This request is no longer routed to you." in page
        assert not re.search("Annabel|Casey|None", page)
