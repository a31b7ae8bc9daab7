import json
import re
import sys
import threading
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest
from django.contrib.auth.models import Group, Permission
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from approvals.actions import notes
from approvals.models import ApprovalRequest, Requirement, Vote
from approvals.notifications import enqueue
from approvals.notifications.topics import Topic
from assistant.chat import actions
from assistant.models import Conversation
from project.audit.models import Event
from project.core.environment import webhook_key
from project.notifications import channels
from project.notifications.enqueue import webhook_event
from project.runtime import outbox
from project.runtime.models import Message
from tests.support import tools
from tests.support.driving import add_rule, approve, reject, request_for, settle, together, vote
from tests.support.model_server import call as use
from tests.support.model_server import say
from tests.support.notifications import SECRET, SITE, deliver, subjects

deliver_webhooks = partial(outbox.deliver, channels.WEBHOOK)


def letter(chat, to="private@example.com"):
    return chat.propose(use("post_letter", to=to))


def test_approvers_get_a_link_and_no_values(chat, mail):
    request = request_for(letter(chat))
    deliver()
    assert {m["To"] for m in mail.messages} == {"supervisor@example.com", "supervisor2@example.com"}
    assert f"{SITE}/approvals/{request.pk}/\n" in mail.messages[0].get_content().replace("\r", "")
    assert not re.search("private|Casey", mail.messages[0].as_string())
    assert not Message.objects.exists()


def test_a_lone_request_is_announced_within_a_minute_and_a_burst_in_one_mail(chat, mail):
    letter(chat)
    first = list(Message.objects.values_list("pk", flat=True))
    assert Message.objects.first().due_at < timezone.now() + timedelta(seconds=55)
    letter(chat, "b@example.com"), letter(chat, "c@example.com")
    outbox.deliver(channels.EMAIL)
    assert mail.messages == []

    Message.objects.filter(pk__in=first).update(due_at=timezone.now())
    outbox.deliver(channels.EMAIL)
    [message] = mail.sent_to("supervisor@example.com")
    assert message.get_content().count(SITE) == 3


def test_a_long_burst_is_cut_to_a_count(chat, mail, monkeypatch):
    monkeypatch.setattr("project.notifications.senders.LISTED", 1)
    letter(chat), letter(chat, "b@example.com")
    deliver()
    assert "And 1 more" in mail.messages[0].get_content()


def test_nobody_is_asked_for_what_they_have_done_since(chat, mail, supervisor):
    add_rule(quorum=2)
    vote(letter(chat), supervisor)
    assert set(subjects(mail)) == {"supervisor2"}


def test_an_edit_asks_earlier_voters_again(chat, mail, supervisor, supervisor2):
    add_rule(quorum=2)
    vote(call := letter(chat), supervisor)
    subjects(mail)
    vote(call, supervisor2, arguments={"to": "other@example.com"})
    assert subjects(mail) == {"supervisor": "Changed, and needs approval: Post letter"}


def test_a_reminder_then_an_escalation_reach_the_right_groups(chat, mail, supervisor):
    finance = Group.objects.create(name="Finance")
    finance.permissions.add(Permission.objects.get(codename="supervise"))
    supervisor.groups.set([finance])
    everyone = Group.objects.get(name="Supervisors")
    add_rule(approver_group=finance, escalation_group=everyone, escalate_after=timedelta(days=2))
    letter(chat)
    assert subjects(mail) == {"supervisor": "Approval needed: Post letter"}

    ApprovalRequest.objects.update(remind_at=timezone.now(), due_at=timezone.now())
    settle()
    assert subjects(mail) == {"supervisor": "Still waiting for approval: Post letter"}

    Requirement.objects.update(escalate_at=timezone.now())
    ApprovalRequest.objects.update(due_at=timezone.now())
    settle()
    assert subjects(mail)["supervisor2"] == "Escalated: Post letter"


def test_admins_hear_when_too_few_could_approve(chat, mail):
    add_rule(quorum=3)
    letter(chat)
    assert subjects(mail)["admin"] == "Too few people can approve: Post letter"


def test_supervisors_hear_of_an_unknown_outcome(chat, mail, supervisor, world):
    world.after = lambda: 1 / 0
    call = letter(chat)
    chat.model.script(say("Not sure."))
    approve(call, supervisor)
    expected = "Outcome unknown, please check: Post letter"
    assert subjects(mail) == {"supervisor": expected, "supervisor2": expected}


def test_a_requester_who_left_hears_of_the_outcome_but_not_the_reason(chat, mail, supervisor):
    call = letter(chat)
    chat.model.script(say("Sorry."))
    reject(call, supervisor, "Looks like fraud")
    deliver()
    [message] = mail.messages
    assert (message["To"], "(Rejected)" in message["Subject"]) == ("customer@example.com", True)
    assert f"{SITE}/conversations/{chat.conversation.pk}/" in message.get_content()
    assert "fraud" not in message.as_string()


@pytest.mark.parametrize("is_watching", [True, False])
def test_a_question_is_mailed_only_if_unseen(chat, mail, supervisor, is_watching):
    Conversation.objects.update(seen_at=timezone.now())
    notes.ask(request_for(letter(chat)), "Which address?", actor=supervisor)
    if is_watching:
        Conversation.objects.update(seen_at=timezone.now())
    assert ("customer" in subjects(mail)) != is_watching


def test_nobody_is_mailed_about_a_request_that_its_owner_cancelled(chat, mail, customer):
    actions.cancel(letter(chat), actor=customer)
    assert subjects(mail) == {}


@pytest.mark.parametrize("signed_in", [True, False])
def test_a_mail_scanner_that_fetches_every_link_changes_nothing(
    chat, mail, client, supervisor, signed_in
):
    call = letter(chat)
    deliver()
    if signed_in:
        client.force_login(supervisor)
    [path] = re.findall(rf"{SITE}(\S+)", mail.sent_to(supervisor.email)[0].get_content())
    page = client.get(path, follow=True)
    assert (page.status_code, "private@example.com" in page.text) == (200, signed_in)
    for target in re.findall(r'(?:href|action|hx-\w+)="(/approvals/[^"]*)"', page.text):
        client.get(target, {"decision": "approve", "digest": request_for(call).current.digest})
    assert (request_for(call).state, Vote.objects.count()) == ("pending", 0)


def test_without_a_public_url_nothing_is_sent_or_even_queried(
    chat, smtp, django_assert_num_queries
):
    call = letter(chat)
    request = request_for(call)
    with django_assert_num_queries(0):
        enqueue.ask_approvers(request, Topic.NEW)
        enqueue.tell_of_ending(call, None)
        outbox.deliver(channels.EMAIL)
    assert not Message.objects.exists()


def test_a_change_that_rolls_back_announces_nothing(chat, webhook):
    request = request_for(letter(chat))
    with transaction.atomic():
        enqueue.ask_approvers(request, Topic.REMINDER)
        transaction.set_rollback(True)
    deliver()
    assert [json.loads(body)["type"] for body, _ in webhook.posts] == ["request.created"]


def test_the_official_library_verifies_a_webhook(chat, webhook, supervisor):
    call = letter(chat)
    chat.model.script(say("Done."))
    approve(call, supervisor)
    deliver()
    events = [Webhook(SECRET).verify(body, headers) for body, headers in webhook.posts]
    assert {(event["type"], event["data"]["state"]) for event in events} == {
        ("request.created", "awaiting_approval"),
        ("call.ended", "succeeded"),
    }
    assert "private" not in json.dumps(events)
    body, headers = webhook.posts[0]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body + b" ", headers)


@pytest.mark.parametrize(
    "secret", ["", "whsec_c2hvcnQ=", "not base64, though long enough to be so"]
)
def test_a_weak_webhook_secret_stops_the_start(monkeypatch, secret):
    monkeypatch.setenv("SAYSO_WEBHOOK_SECRET", secret)
    with pytest.raises(SystemExit, match="SAYSO_WEBHOOK_SECRET"):
        webhook_key("SAYSO_WEBHOOK_SECRET")


# Loaded only by the next test, which names this module in SAYSO_TOOLS.
retitled = replace(tools.post_letter, title="<!channel> @here &\r\nBcc: x")


def test_a_tools_title_stays_text_in_slack_and_in_a_header(chat, slack, mail, settings):
    settings.SAYSO_TOOLS = [__name__]
    letter(chat)
    assert subjects(mail)["supervisor"] == "Approval needed: <!channel> @here & Bcc: x"
    [(body, _)] = slack.posts
    assert not re.search("[<>@\n]", json.loads(body)["text"])
    assert SITE in json.loads(body)["text"]


def test_failures_back_off_then_show_and_can_be_sent_again(chat, webhook, client, admin, caplog):
    webhook.answer = lambda: 503
    letter(chat)
    deliver_webhooks(), deliver_webhooks()
    assert len(webhook.posts) == 1
    for _ in range(10):
        deliver()
    assert len(webhook.posts) == 6
    assert len({(body, headers["webhook-id"]) for body, headers in webhook.posts}) == 1
    assert Event.objects.filter(kind="notification.failed").count() == 1

    client.force_login(admin)
    listing = "/admin/runtime/message/"
    page = client.get(listing).text
    assert "Failed" in page
    assert "HTTP 503" in page
    assert "secret-path" not in page + caplog.text
    webhook.answer = lambda: 200
    client.post(listing, {"action": "retry", "_selected_action": Message.objects.get().pk})
    deliver_webhooks()
    assert (len(webhook.posts), Message.objects.count()) == (7, 0)


def test_one_refused_address_holds_up_no_other(chat, mail):
    async def refuse_one(message):
        return "550 No" if message["To"] == "supervisor@example.com" else "250 OK"

    mail.on_message = refuse_one
    letter(chat)
    deliver()
    assert Message.objects.values_list("recipient__username", "error").get() == (
        "supervisor",
        "SMTP 550",
    )


def test_a_hanging_webhook_holds_up_no_approved_action(chat, webhook, supervisor, world):
    arrived, done = threading.Event(), threading.Event()
    webhook.answer = lambda: arrived.set() or (200 if done.wait(10) else 500)
    call = letter(chat)
    chat.model.script(say("Done."))

    def decide():
        arrived.wait(10)
        approve(call, supervisor)
        done.set()

    assert together(deliver_webhooks, decide) == [None, None]
    assert len(world.letters) == 1
    assert not Message.objects.exclude(error="").exists()


def test_two_workers_send_each_once(chat, webhook):
    letter(chat), letter(chat, "b@example.com")
    assert together(deliver_webhooks, deliver_webhooks) == [None, None]
    assert len(webhook.posts) == 2


def test_what_a_dead_worker_claimed_is_sent_later(chat, webhook, monkeypatch):
    letter(chat)
    with monkeypatch.context() as dying:
        dying.setattr(channels.senders, "send_webhook", lambda *args: sys.exit())
        with pytest.raises(SystemExit):
            deliver_webhooks()
    deliver_webhooks()
    assert webhook.posts == []
    deliver()
    assert len(webhook.posts) == 1


def test_any_module_can_send_the_webhook_an_event_of_its_own(transactional_db, webhook, mail):
    webhook.answer = lambda: 503
    webhook_event("parcel.lost", {"parcel": 7})
    for _ in range(6):
        deliver()
    event = Webhook(SECRET).verify(*webhook.posts[0])
    assert (event["type"], event["data"], mail.messages) == ("parcel.lost", {"parcel": 7}, [])
    assert Event.objects.filter(kind="notification.failed").count() == 1
