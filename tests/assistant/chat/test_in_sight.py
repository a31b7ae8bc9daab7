"""Questions and outcomes appear at the end of the conversation, wherever their card is."""

import re
from dataclasses import replace

import pytest
from django.db import transaction

from approvals.actions import notes
from assistant import tasks
from assistant.calls import states
from assistant.chat import actions
from assistant.chat.presenters import transcripts
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Article
from assistant.models import Entry
from assistant.tools import registry
from project.audit.verification import live
from tests.support.driving import (
    approve,
    recorded,
    reject,
    request_for,
    results,
    settle,
    together,
    vote,
)
from tests.support.model_server import call, say
from tests.support.pages import words


def offered(page):
    return re.findall(r'data-addressee="([^"]+)"', page.text)


def test_an_outcome_under_its_own_card_is_not_repeated(chat, supervisor):
    approve(chat.propose(call("post_letter", to="ann")), supervisor)
    assert not Entry.objects.filter(kind=Entry.Kind.OUTCOME)


def test_an_outcome_is_shown_again_once_its_card_is_pages_away(
    chat, web, url, supervisor, monkeypatch
):
    monkeypatch.setattr(transcripts, "PAGE", 4)
    letter = chat.propose(call("post_letter", to="ann"))
    chat.ask("Meanwhile")
    chat.ask("And another thing")
    reject(letter, supervisor, "Not our Ann")

    page = web.get(url)
    assert f'id="call-{letter.pk}"' not in page.text
    assert f"#call-{letter.pk}" in page.text
    assert "A supervisor rejected this. It was not done. Details Reason: Not our Ann" in words(page)


def test_a_question_is_asked_at_the_end_and_answered_once_from_the_composer(
    chat, web, url, supervisor, model
):
    letter = chat.propose(call("post_letter", to="ann"))
    chat.ask("Meanwhile")
    question = notes.ask(request_for(letter), "Which Ann?", actor=supervisor)
    assert chat.shown[-1] == "Which Ann?"
    [address] = offered(web.get(url))

    for _resent in range(2):
        assert web.post(address, {"text": "My aunt", "key": "k"}).status_code == 204
    refused = web.post(address, {"text": "My niece", "key": "other"})

    assert (refused.status_code, refused.text) == (409, "You have already answered this question.")
    assert chat.shown[-2:] == ["Which Ann?", "My aunt"]
    question.refresh_from_db()
    assert question.answer == "My aunt"
    assert offered(web.get(url)) == []
    chat.ask("Thanks")
    assert "aunt" not in str(model.requests[-1].history)


def test_a_question_is_no_longer_offered_once_its_request_is_decided(chat, web, url, supervisor):
    letter = chat.propose(call("post_letter", to="ann"))
    chat.propose(call("post_letter", to="bob"))
    notes.ask(request_for(letter), "Which Ann?", actor=supervisor)
    reject(letter, supervisor)
    assert offered(web.get(url)) == []


@pytest.mark.django_db(transaction=True)
def test_words_that_come_at_once_each_get_a_place(chat, supervisor):
    first, second, third = (chat.propose(call("post_letter", to=to)) for to in ["a", "b", "c"])
    ticket = tickets.hand_over(chat.conversation, actor=chat.user)
    chat.model.script(say("Here."))
    chat.send("Anyone?")

    done = together(
        lambda: tasks.advance(str(chat.conversation.pk)),
        lambda: notes.ask(request_for(first), "Which?", actor=supervisor),
        lambda: vote(second, supervisor, "reject"),
        lambda: actions.cancel(third, actor=chat.user),
        lambda: tickets.reply(ticket, "Hello", actor=supervisor),
    )
    settle()

    assert [error for error in done if isinstance(error, Exception)] == []
    chat.conversation.refresh_from_db()
    positions = chat.conversation.entries.values_list("position", flat=True)
    assert sorted(positions) == list(range(chat.conversation.length))
    assert {"Here.", "Which?", "Hello"} <= set(chat.shown)


def test_an_amended_result_reaches_the_card_the_end_the_model_and_the_record(
    chat, web, url, supervisor, model, monkeypatch
):
    tool = registry.get("post_letter")
    staged = replace(tool, outcome=lambda result: result.get("stage", "In the post"))
    monkeypatch.setattr(registry, "get", lambda name: staged)
    letter = chat.propose(call("post_letter", to="ann"))
    approve(letter, supervisor)
    assert "In the post." in words(web.get(url))
    assert "Succeeded" not in words(web.get(url))

    for stage in ["At the door", "Delivered"]:
        model.script(say("Noted."))
        with transaction.atomic():
            states.amend(states.lock(letter), {"stage": stage}, actor=supervisor)
        settle()

    shown = words(web.get(url))
    assert (shown.count("Delivered."), "At the door" in shown) == (2, False)
    assert results(model.requests[-1])[-1]["result"] == {"stage": "Delivered"}
    assert recorded("call.amended")[-1]["result"] == {"stage": "Delivered"}
    assert live.verify([], []).problems == []


def test_only_a_write_that_succeeded_can_be_amended(chat):
    letter = chat.propose(call("post_letter", to="ann"))
    with pytest.raises(states.IllegalMoveError):
        states.amend(letter, {"letter": 1})


def test_an_answer_links_to_the_articles_that_its_calls_found(chat, web, url, settings):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    returns = Article.objects.create(
        slug="returns", title="Returns", body="Send it back in 30 days."
    )
    chat.ask("Returns?", call("search_knowledge_base", query="returns"), say("See article 99."))
    chat.ask("Thanks")
    assert re.findall(r"/helpdesk/articles/(\d+)/", web.get(url).text) == [str(returns.pk)]
