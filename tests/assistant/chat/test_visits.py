from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from assistant.chat import visits
from assistant.loop.generation import Generation
from assistant.models import Conversation, Spend, ToolCall
from assistant.privacy.erasure import erase_person
from project.accounts.models import User
from project.audit.models import Payload
from project.core.errors import ConflictError
from project.web.localisation import site_today
from tests.support.driving import Chat
from tests.support.model_server import call


def visit(model, name="v", **fields):
    return Chat(User.objects.create(username=name, is_visitor=True, **fields), model)


@pytest.fixture(autouse=True)
def helpdesk(people, settings):
    settings.SAYSO_TOOLS = ["tests.support.tools", "assistant.helpdesk.tools"]


def test_a_visitor_gets_only_the_tools_that_are_for_visitors(model, world):
    chat = visit(model)
    chat.ask("Hi", call("look_up", key="a") + call("post_letter", to="b") + call("offer_a_person"))

    assert [c.error and c.error["code"] for c in chat.calls] == [*["permission_denied"] * 2, None]
    assert "look_up" not in str(model.requests[0].tools)


@pytest.mark.parametrize("address", ["", "new@example.com"])
def test_only_a_visitor_who_has_proved_no_address_is_told_to_sign_in(model, address):
    visit(model, verified_email=address).ask("Hi")
    assert ("tell them to sign in" in model.requests[0].system) == (not address)


def test_visitors_together_spend_only_their_share(chat, model, settings):
    settings.SAYSO_SITE_DAILY_TOKENS, settings.SAYSO_VISITOR_BUDGET_SHARE = 10**6, Decimal("0.2")
    Spend.objects.create(user=visit(model, "other").user, day=site_today(), tokens=200_000)
    turned_away = visit(model)
    turned_away.ask("Hi")
    chat.ask("Hi")

    assert (turned_away.notices, chat.notices) == (["limit"], [])


def test_a_conversation_comes_along_gains_their_tools_and_is_erased_with_them(model, customer):
    chat = visit(model)
    chat.propose(call("look_up", key="a private word"))
    visits.bring_along(chat.user, to=customer)
    with pytest.raises(ConflictError):
        visits.bring_along(chat.user, to=customer)

    chat.user, chat.conversation = customer, Conversation.objects.get(owner=customer)
    assert chat.propose(call("look_up", key="b")).state == "succeeded"
    assert Payload.objects.filter(text__contains="a private word")
    erase_person(customer)
    assert not Payload.objects.filter(text__contains="a private word")
    assert not User.objects.filter(is_visitor=True)
    assert not ToolCall.objects.exists()


def test_a_read_is_checked_for_the_account_that_took_over_meanwhile(model, customer, monkeypatch):
    chat, reply = visit(model), Generation.reply

    def reply_slowly(generation):
        if Conversation.objects.filter(owner=chat.user):
            visits.bring_along(chat.user, to=customer)
            User.objects.filter(pk=customer.pk).update(is_active=False)
        return reply(generation)

    monkeypatch.setattr(Generation, "reply", reply_slowly)
    read = chat.propose(call("offer_a_person"))

    assert (read.requester, read.state) == (customer, "refused")


def test_only_an_old_visitor_who_proved_no_address_is_erased(model, customer):
    old = {"date_joined": timezone.now() - timedelta(days=31)}
    visit(model, "stranger", **old).propose(call("look_up", key="a private word"))
    visit(model, "another", **old).ask("Hi")
    visit(model, "being answered", **old).send("Hi")
    assert Payload.objects.filter(text__contains="a private word")
    visit(model, "recent")
    visit(model, "proved", verified_email="a@example.com", **old)
    visits.bring_along(visit(model, "signed in", **old).user, to=customer)

    visits.erase_old()

    left = User.objects.filter(is_visitor=True).values_list("username", flat=True)
    assert set(left) == {"being answered", "recent", "proved", "signed in"}
    assert Conversation.objects.count() == 4
    for word in ["a private word", "stranger", "another"]:
        assert not Payload.objects.filter(text__contains=f'"{word}"')


def test_a_result_that_comes_along_keeps_its_part_for_staff_from_them(model, customer):
    chat = visit(model)
    read = chat.propose(call("offer_a_person"))
    result = '{"for_staff": "STAFFONLY", "for_requester": "THEIRS"}'
    ToolCall.objects.filter(pk=read.pk).update(result_json=result)
    visits.bring_along(chat.user, to=customer)

    assert ToolCall.objects.get().result_for(customer) == {"for_requester": "THEIRS"}
