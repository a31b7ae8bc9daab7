import json
from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Ticket
from project.runtime.models import Message
from tests.support.driving import Chat, approve, recorded, together
from tests.support.model_server import call, say
from tests.support.notifications import SECRET, SITE, deliver, subjects


@pytest.fixture
def press(chat, customer):
    return lambda: tickets.hand_over(chat.conversation, actor=customer)


def to_both(subject):
    return {"supervisor": subject, "supervisor2": subject}


def test_a_handover_and_the_customers_reply_reach_supervisors(press, mail, customer, supervisor):
    ticket = press()
    assert subjects(mail) == to_both(f"Someone asks for a person: {ticket}")
    press()
    tickets.reply(ticket, "Hello?", actor=supervisor)
    assert subjects(mail) == {}
    tickets.reply(ticket, "Yes.", actor=customer)
    assert subjects(mail) == to_both(f"A customer replied: {ticket}")


def test_asking_again_puts_an_answered_ticket_back_in_the_inbox(press, mail, supervisor, client):
    tickets.reply(ticket := press(), "Try this.", actor=supervisor)
    client.force_login(supervisor)
    assert str(ticket) not in client.get("/helpdesk/").text
    assert press() == ticket
    assert str(ticket) in client.get("/helpdesk/").text
    assert subjects(mail) == to_both(f"Someone asks for a person: {ticket}")


def test_an_approved_ticket_is_news(chat, mail, supervisor):
    approve(chat.propose(call("create_ticket", subject="VPN", description="Down.")), supervisor)
    assert subjects(mail)["supervisor2"] == f"New ticket: {Ticket.objects.get()}"


def test_one_mail_gathers_tickets_and_requests_and_has_no_words(chat, press, mail, slack, customer):
    chat.ask("My zebra hums.", say("Oh dear."))
    tickets.reply(ticket := press(), "The zebra!", actor=customer)
    chat.propose(call("post_letter", to="zebra"))
    deliver()
    [message], [(posted, _)] = mail.sent_to("supervisor@example.com"), slack.posts
    assert message["Subject"] == "[Sayso] 3 updates"
    for text in (message.get_content(), json.loads(posted)["text"]):
        assert text.count(SITE + ticket.get_absolute_url()) == 2
        assert not any(word in text for word in ("zebra", "Casey"))


def test_people_are_not_told_of_what_was_dealt_with(press, mail, slack, customer, supervisor):
    tickets.close(ticket := press(), actor=supervisor)
    assert (subjects(mail), slack.posts) == ({}, [])
    tickets.reply(press(), "Here.", actor=supervisor)
    tickets.reply(ticket, "Thanks.", actor=customer)
    assert subjects(mail) == to_both(f"A customer replied: {ticket}")


def test_neither_the_asker_nor_a_former_supervisor_is_mailed(mail, model, supervisor, supervisor2):
    tickets.hand_over(Chat(supervisor, model).conversation, actor=supervisor)
    assert Message.objects.get().recipient == supervisor2
    supervisor2.groups.clear()
    assert subjects(mail) == {}


def test_each_long_wait_gets_one_reminder(press, mail, supervisor):
    for _ in range(2):
        ticket = press()
        tickets.remind()
        assert subjects(mail) == to_both(f"Someone asks for a person: {ticket}")
        Ticket.objects.update(status_since=timezone.now() - timedelta(days=2))
        assert together(tickets.remind, tickets.remind) == [None, None]
        assert subjects(mail) == to_both(f"Still waiting for an answer: {ticket}")
        tickets.reply(ticket, "Sorry.", actor=supervisor)
    Ticket.objects.update(status_since=timezone.now() - timedelta(days=2))
    tickets.remind()
    assert len(recorded("ticket.reminded")) == 2


def test_the_webhook_hears_even_of_a_closed_ticket_and_a_failure_is_recorded(
    press, webhook, supervisor
):
    webhook.answer = lambda: 500
    tickets.close(ticket := press(), actor=supervisor)
    for _ in range(6):
        deliver()
    event = Webhook(SECRET).verify(*webhook.posts[0])
    assert event["type"] == "ticket.handed_over"
    assert event["data"] == {"ticket_id": str(ticket), "url": SITE + ticket.get_absolute_url()}
    [failed] = recorded("notification.failed")
    assert (failed["ticket"], failed["channel"]) == (str(ticket), "webhook")
