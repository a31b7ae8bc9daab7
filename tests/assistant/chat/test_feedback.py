from assistant.helpdesk.actions import tickets
from assistant.models import Conversation, Entry
from tests.support.driving import recorded, results
from tests.support.model_server import call
from tests.support.pages import words

ASKS = "Is your problem solved?"


def test_a_rating_can_be_changed_and_taken_back_and_staff_see_a_bad_one(
    chat, web, url, as_user, admin
):
    chat.ask("Hello")
    answer = Entry.objects.get(kind=Entry.Kind.MODEL)
    for pressed, stored in [("yes", True), ("none", None), ("no", False)]:
        page = web.post(f"{url}answers/{answer.pk}/rate/", {"helpful": pressed})
        answer.refresh_from_db()
        assert answer.is_helpful is stored
        assert page.text.count('aria-pressed="true"') == (stored is not None)

    assert [event["helpful"] for event in recorded("answer.rated")] == [True, None, False]
    assert "Rated down" in words(as_user(admin).get(url))


def test_only_an_answer_of_that_conversation_can_be_rated(chat, api):
    asked = chat.send("Hello")
    for entry_id in [asked.pk, 10**30]:
        path = f"/conversations/{chat.conversation.pk}/messages/{entry_id}/rating"
        assert api(chat.user, "put", path, {"helpful": True}).status_code == 404


def test_a_verdict_is_asked_for_at_the_end_and_a_new_message_takes_it_back(chat, web, url):
    assert ASKS not in words(web.get(url))
    chat.ask("Hello")
    assert ASKS in words(web.get(url))
    web.post(f"{url}judge/", {"solved": "yes"})
    assert Conversation.objects.get().is_solved is True

    chat.propose(call("post_letter", to="ann"))
    assert Conversation.objects.get().is_solved is None
    assert ASKS not in words(web.get(url))


def test_not_solved_offers_a_person(chat, web, url):
    chat.ask("Hello")
    assert 'id="offer"' not in web.get(url).text
    web.post(f"{url}judge/", {"solved": "no"})
    assert 'id="offer"' in web.get(url).text


def test_the_model_can_offer_a_person_but_not_hand_over(chat, web, url, settings):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    chat.propose(call("offer_a_person"), text="I want to talk to a human")
    assert 'id="offer"' in web.get(url).text
    assert not chat.user.tickets.exists()


def test_a_closed_handover_leaves_no_stale_offer_and_goes_once_they_write(
    chat, web, url, supervisor, settings
):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    chat.propose(call("offer_a_person"))
    tickets.close(tickets.hand_over(chat.conversation, actor=chat.user), actor=supervisor)
    page = web.get(url).text
    assert ("chat-ticket" in page, 'id="offer"' in page) == (True, False)
    chat.ask("Something else")
    assert "chat-ticket" not in web.get(url).text


def test_a_closed_handover_asks_afresh_whoever_spoke_last(chat, web, url, supervisor):
    chat.ask("Hello")
    web.post(f"{url}judge/", {"solved": "no"})
    ticket = tickets.hand_over(chat.conversation, actor=chat.user)
    tickets.reply(ticket, "Try the other socket.", actor=supervisor)
    tickets.close(ticket, actor=supervisor)
    page = web.get(url)
    assert (ASKS in words(page), 'id="offer"' in page.text) == (True, False)

    tickets.reply(ticket, "Thank you", actor=chat.user)
    assert ASKS not in words(web.get(url))
    tickets.close(ticket, actor=supervisor)
    assert ASKS in words(web.get(url))


def test_a_supervisor_whose_part_has_ended_sees_no_rating(chat, web, url, as_user, supervisor):
    chat.ask("Hello")
    tickets.close(tickets.hand_over(chat.conversation, actor=chat.user), actor=supervisor)
    answer = Entry.objects.get(kind=Entry.Kind.MODEL)
    web.post(f"{url}answers/{answer.pk}/rate/", {"helpful": "no"})
    shown = words(as_user(supervisor).get(url))
    assert ("Hello" in shown, "Rated down" in shown) == (True, False)


def test_the_model_is_promised_a_button_only_where_there_is_one(chat, web, url, model, settings):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    for _asked in range(2):
        chat.propose(call("offer_a_person"))
        is_promised = "button is now shown" in str(results(model.requests[-1])[-1])
        assert is_promised == ('id="offer"' in web.get(url).text)
        tickets.hand_over(chat.conversation, actor=chat.user)
