import uuid

import pytest
from django.test import Client

from assistant.models import Conversation, Entry
from tests.support.driving import approve, reject, settle, together
from tests.support.model_server import call, fail, say
from tests.support.pages import words


@pytest.fixture
def new():
    return f"/conversations/new/{uuid.uuid4()}/"


def test_a_first_message_starts_a_conversation_and_leads_to_it(web, new, model):
    model.script(say("Good **day**."))
    address = web.post(new, {"text": "Hello"})["HX-Redirect"]
    settle()
    assert address == f"/conversations/{Conversation.objects.get().pk}/"
    assert "Good <strong>day</strong>." in web.get(address).text


def test_a_first_message_sent_twice_at_once_is_stored_once(as_user, customer, new, model):
    tabs = [as_user(customer), as_user(customer)]
    sent = together(*[lambda tab=tab: tab.post(new, {"text": "Hi", "key": "k"}) for tab in tabs])
    assert sent[0]["HX-Redirect"] == sent[1]["HX-Redirect"]
    assert (Conversation.objects.count(), Entry.objects.count()) == (1, 1)


def test_another_persons_token_starts_ones_own_conversation(web, as_user, customer2, new):
    mine = web.post(new, {"text": "Mine"})
    theirs = as_user(customer2).post(new, {"text": "Theirs"})
    assert mine["HX-Redirect"] != theirs["HX-Redirect"]


def test_a_refused_first_message_leaves_nothing_in_the_list(web, new):
    assert web.post(new, {"text": " "}).status_code == 422
    assert words(web.get("/conversations/")) == "Your conversations will appear here."


@pytest.mark.parametrize(
    ("text", "why"),
    [("", "Write a message"), ("x" * 32_001, "too long"), ("a\0b", "not text")],
    ids=["empty", "long", "null"],
)
def test_a_refused_message_says_why_in_plain_text(web, url, text, why):
    response = web.post(f"{url}messages/", {"text": text})
    assert (response.status_code, response["Content-Type"]) == (422, "text/plain; charset=utf-8")
    assert why in response.text
    assert not Entry.objects.exists()


def test_retry_answers_once_and_then_has_nothing_to_do(chat, web, url):
    chat.ask("Hello", fail(401), say("Back."))
    assert web.post(f"{url}retry/").status_code == 204
    assert web.post(f"{url}retry/").status_code == 409
    settle()
    assert chat.shown[-1] == "Back."


def test_it_is_too_late_to_cancel_what_has_run(chat, web, supervisor):
    letter = chat.propose(call("post_letter", to="ann"))
    approve(letter, supervisor)
    response = web.post(f"/calls/{letter.pk}/cancel/")
    assert (response.status_code, response.text) == (409, "It is too late to cancel this request.")


def test_only_the_owner_changes_anything_and_only_by_a_post_with_a_token(
    chat, web, url, as_user, people
):
    letter = chat.propose(call("post_letter", to="ann"))
    paths = [f"{url}{name}/" for name in ["messages", "rename", "stop", "retry"]]
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(chat.user)
    others = {"customer2": 404, "supervisor": 403, "auditor": 403, "admin": 403}
    events = Entry.objects.count()

    for path in [*paths, f"/calls/{letter.pk}/cancel/"]:
        assert web.get(path).status_code == 405
        assert forged.post(path).status_code == 403
        for name, status in others.items():
            response = as_user(people[name]).post(path, {"text": "Hi", "title": "Taken"})
            assert response.status_code == status, (name, path)
    assert (Entry.objects.count(), chat.state) == (events, "waiting")


def test_a_message_stopped_before_it_began_is_a_new_message_on_retry(chat, web, url, supervisor):
    reject(chat.propose(call("post_letter", to="ann")), supervisor)
    chat.send("Please ask them again")
    web.post(f"{url}stop/")
    settle()

    chat.model.script(call("post_letter", to="ann"))
    web.post(f"{url}retry/")
    settle()

    assert [made.state for made in chat.calls] == ["rejected", "awaiting_approval"]
