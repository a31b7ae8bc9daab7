import pytest
from django.urls import reverse

from approvals.models import Note, Question
from tests.approvals.queue.support import actors, state_of, text, url
from tests.support.driving import add_rule, approve, vote

HTMX = {"HX-Request": "true"}


@pytest.fixture
def casey(browse, customer):
    return browse(customer)


def chat_page(client, request):
    return text(client.get(reverse("assistant:conversation", args=[request.call.conversation_id])))


def answer(client, words):
    address = reverse("approvals:answer", args=[Question.objects.get().pk])
    return client.post(address, {"text": words}, headers=HTMX)


def test_a_note_is_seen_by_staff_but_not_by_the_user_or_the_model(
    ask, sam, casey, browse, api, model, customer, supervisor, supervisor2
):
    request = ask(to="Ann")
    sam.post(url("note", request), {"text": "Smells of fraud"})
    assert "Smells of fraud" in text(browse(supervisor2).get(url("request", request)))
    assert "1 note" in text(browse(supervisor2).get(url("queue")))
    approve(request.call, supervisor2)
    assert "fraud" not in chat_page(casey, request)
    assert (
        "fraud" not in api(customer, "get", f"/conversations/{request.call.conversation_id}").text
    )
    assert len(model.requests) == 2
    assert "fraud" not in repr(model.requests)
    assert actors("request.noted") == [supervisor.pk]


def test_a_superuser_does_not_see_the_notes_on_their_own_request(ask, sam, browse, admin):
    request = ask(to="Ann", user=admin)
    sam.post(url("note", request), {"text": "Smells of fraud"})
    for page in ["request", "live"]:
        assert "fraud" not in browse(admin).get(url(page, request)).text
    assert "1 note" not in text(browse(admin).get(url("queue")))


@pytest.mark.parametrize("words", ["", " \r\n", "x" * 2001])
def test_an_empty_or_overlong_note_is_refused_in_words(ask, sam, words):
    reply = sam.post(url("note", ask(to="Ann")), {"text": words}, headers=HTMX)
    assert (reply.status_code, reply.text) == (422, "Write something, in up to 2000 characters.")
    assert not Note.objects.exists()


def test_a_question_is_answered_on_the_card_and_never_reaches_the_model(
    ask, sam, casey, model, customer, supervisor
):
    request = ask(to="Ann")
    sam.post(url("ask", request), {"text": "Which branch?"})
    assert "A supervisor asks Which branch?" in chat_page(casey, request)
    assert answer(casey, "The northern one").status_code == 204
    assert answer(casey, "No, southern").text == "You have already answered this question."
    assert "The northern one" in text(sam.get(url("live", request)))
    assert state_of(request) == "pending"

    approve(request.call, supervisor)
    assert len(model.requests) == 2
    assert "branch" not in repr(model.requests)
    assert "northern" not in repr(model.requests)
    assert actors("request.question_asked") == [supervisor.pk]
    assert actors("request.question_answered") == [customer.pk]


def test_a_question_is_seen_and_answered_through_the_api(ask, sam, api, model, customer):
    request = ask(to="Ann")
    sam.post(url("ask", request), {"text": "Which branch?"})
    conversation = f"/conversations/{request.call.conversation_id}"
    asked = api(customer, "get", conversation).json()["messages"][-1]
    assert (asked["role"], asked["text"]) == ("staff", "Which branch?")
    [question] = api(customer, "get", path := f"/calls/{asked['call_id']}/questions").json()
    assert (question["text"], question["answered_at"]) == ("Which branch?", None)

    def send(words, key):
        address, headers = f"{path}/{question['id']}/answer", {"Idempotency-Key": key}
        return api(customer, "post", address, {"text": words}, **headers)

    assert (send(" ", "a").status_code, send("North", "\x00").status_code) == (422, 422)
    assert [send("North", "a").json()["answer"] for _ in range(2)] == ["North", "North"]
    assert send("South", "b").status_code == 409
    assert "North" in text(sam.get(url("live", request)))
    assert api(customer, "get", conversation).json()["messages"][-1]["role"] == "to_staff"
    assert (actors("request.question_answered"), len(model.requests)) == ([customer.pk], 1)


def test_an_answer_under_a_used_key_is_refused_rather_than_dropped(ask, sam, api, customer):
    request = ask(to="Ann")
    for words in ["Which branch?", "Which desk?"]:
        sam.post(url("ask", request), {"text": words})
    first, second = api(customer, "get", path := f"/calls/{request.call_id}/questions").json()

    def send(question, words):
        address, headers = f"{path}/{question['id']}/answer", {"Idempotency-Key": "a"}
        return api(customer, "post", address, {"text": words}, **headers).status_code

    assert [send(first, "North"), send(first, "North ")] == [200, 200]
    assert [send(first, "South"), send(second, "North")] == [409, 409]


def test_a_question_is_unread_until_it_is_on_screen(ask, sam, casey):
    request = ask(to="Ann")
    chat_page(casey, request)
    sam.post(url("ask", request), {"text": "Which branch?"})
    assert "Unread" in text(casey.get("/conversations/"))
    chat_page(casey, request)
    assert "Unread" not in text(casey.get("/conversations/"))


def test_only_the_requester_answers_and_only_while_it_is_pending(
    ask, sam, casey, browse, customer2, supervisor
):
    request = ask(to="Ann")
    sam.post(url("ask", request), {"text": "Which branch?"})
    assert "Send answer" not in text(sam.get(url("request", request)))
    assert answer(sam, "Any").status_code == answer(browse(customer2), "Any").status_code == 404
    approve(request.call, supervisor)
    assert answer(casey, "Late").status_code == 409
    assert sam.post(url("ask", request), {"text": "And?"}, headers=HTMX).status_code == 409
    assert Question.objects.get().answer == ""


def test_the_card_shows_how_many_have_approved(ask, casey, supervisor):
    add_rule(quorum=2)
    request = ask(to="Ann")
    vote(request.call, supervisor)
    assert "1 of 2 approvals" in chat_page(casey, request)
