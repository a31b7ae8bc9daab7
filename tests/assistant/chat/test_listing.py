import string

import pytest

from assistant.chat import actions, listing
from assistant.helpdesk.actions import tickets
from tests.support.driving import Chat, approve
from tests.support.model_server import call, say
from tests.support.pages import words


def titles(user, search=""):
    return [row.title for row in listing.conversations(user, search)]


@pytest.mark.parametrize(
    ("search", "is_found"),
    [
        *[(found, True) for found in ["LÁMPARA", "lampara rota", "pantalla", "(50%)", "^[a]\\"]],
        *[(missed, False) for missed in ["lampara silla", "l.mpara", "secreto"]],
    ],
)
def test_a_search_wants_each_word_in_ones_own_conversation(chat, customer2, search, is_found):
    chat.ask("Mi lámpara está rota (50%) ^[a]\\", say("¿La pantalla?"))
    Chat(customer2, chat.model).ask("Mi lámpara, un secreto")
    assert len(titles(chat.user, search)) == is_found


def test_hiding_keeps_a_request_open_and_news_brings_it_back(chat, web, url, supervisor):
    letter = chat.propose(call("post_letter", to="ann"), text="Write to Ann")
    web.post(f"{url}hide/")
    web.get(url)
    actions.rename(chat.conversation, "Ann's letter", actor=chat.user)

    assert titles(chat.user) == []
    assert "Ann's letter Hidden" in words(web.get("/conversations/?q=ann"))
    approve(letter, supervisor)
    assert letter.state == "succeeded"
    assert titles(chat.user) == ["Ann's letter"]


def test_staff_closing_a_ticket_is_news(chat, supervisor):
    chat.ask("Hello")
    for closer, listed in [(chat.user, []), (supervisor, ["Hello"])]:
        ticket = tickets.hand_over(chat.conversation, actor=chat.user)
        actions.hide(chat.conversation, actor=chat.user)
        tickets.close(ticket, actor=closer)
        assert titles(chat.user) == listed


def test_a_search_takes_every_sign_as_itself(chat):
    signs = [*string.punctuation, "[:alpha:]", "[.a.]", "***=", "ß", "İstanbul", "ΟΔΟΣ", "灯", "🙂"]
    chat.ask(" ".join(signs))
    Chat(chat.user, chat.model).ask("No such thing", say("None"))
    assert [sign for sign in signs if len(titles(chat.user, sign)) != 1] == []


def test_the_api_lists_searches_and_hides(chat, api, admin):
    chat.ask("First")
    Chat(chat.user, chat.model).ask("Second")
    api(chat.user, "post", f"/conversations/{chat.conversation.pk}/hide")

    def listed(user, query=""):
        items = api(user, "get", f"/conversations{query}").json()["items"]
        return [(item["title"], item["state"], item["hidden"]) for item in items]

    assert listed(chat.user) == [("Second", "idle", False)]
    assert listed(chat.user, "?q=first") == [("First", "idle", True)]
    assert listed(admin) == []
    assert api(chat.user, "get", "/conversations?q=%00").status_code == 422
