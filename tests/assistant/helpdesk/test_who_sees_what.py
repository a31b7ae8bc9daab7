"""A supervisor sees a conversation only as far as it concerned them."""

import pytest

from assistant.chat import actions
from assistant.helpdesk.actions import tickets
from tests.support.driving import add_rule, approve, request_for
from tests.support.model_server import call, say

LETTER = call("post_letter", to="ann@example.com")


@pytest.fixture
def seen(client, api, chat, supervisor):
    """Which of the marker words a supervisor can find, wherever they look."""

    def look():
        client.force_login(supervisor)
        here = f"/conversations/{chat.conversation.pk}"
        paths = [f"{here}/", f"{here}/transcript/", f"{here}/?start=0", "/approvals/?tab=decided"]
        paths += [f"/helpdesk/?status={status}" for status in ["open", "answered", "closed"]]
        paths += [ticket.get_absolute_url() for ticket in chat.conversation.tickets.all()]
        for asked in chat.calls:
            paths.append(f"{here}/?call={asked.pk}")
            if asked.kind == "write":
                page = request_for(asked).get_absolute_url()
                paths += [page, f"{page}live/", f"{page}edit/"]
        text = "".join(client.get(path).text for path in paths)
        text += "".join(api(supervisor, "get", here + end).text for end in ["", "?before=999"])
        return {word for word in ["EARLY", "LATER", "LAST"] if word in text}

    chat.ask("EARLY", say("EARLY"))
    return look


def go_on(chat, word):
    chat.ask(word, call("look_up", key=word), say(word))
    actions.rename(chat.conversation, word, actor=chat.user)


def test_up_to_the_end_of_the_last_request_put_to_them(seen, chat, supervisor):
    assert seen() == set()
    approve(chat.propose(LETTER), supervisor)
    go_on(chat, "LATER")
    assert seen() == {"EARLY"}

    second = chat.propose(call("post_letter", to="bo@example.com"))
    assert seen() == {"EARLY", "LATER"}
    approve(second, supervisor)
    go_on(chat, "LAST")
    chat.send("LAST, and still queued")
    assert seen() == {"EARLY", "LATER"}


def test_up_to_the_close_of_its_ticket_which_only_the_customer_undoes(
    seen, chat, customer, supervisor
):
    ticket = tickets.hand_over(chat.conversation, actor=customer)
    tickets.close(ticket, actor=supervisor)
    go_on(chat, "LATER")
    assert seen() == {"EARLY"}

    tickets.reply(ticket, "Anything else?", actor=supervisor)
    assert seen() == {"EARLY"}
    tickets.close(ticket, actor=supervisor)
    assert seen() == {"EARLY"}

    tickets.reply(ticket, "Yes, please.", actor=customer)
    assert seen() == {"EARLY", "LATER"}


def test_a_request_that_a_rule_approved_shows_its_action_alone(seen, chat, client):
    add_rule(tool="post_letter", outcome="automatic")
    letter = chat.propose(LETTER, "Write to ann@example.com")
    assert (letter.state, seen()) == ("succeeded", set())
    assert "ann@example.com" in client.get(request_for(letter).get_absolute_url()).text


def test_an_auditor_still_sees_all_of_it(seen, chat, supervisor, auditor, client):
    approve(chat.propose(LETTER), supervisor)
    go_on(chat, "LATER")
    client.force_login(auditor)
    assert "LATER" in client.get(f"/conversations/{chat.conversation.pk}/").text
