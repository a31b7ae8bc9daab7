from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Ticket
from assistant.models import Attachment
from assistant.privacy import erasure, retention
from project.accounts.models import User
from project.accounts.tokens import create_token
from tests.assistant.attachments.files import picture, stored
from tests.support.driving import recorded
from tests.support.model_server import say


@pytest.fixture
def lone(customer):
    return customer.tickets.create(tenant=customer.tenant, subject="A lamp")


def test_a_replys_files_are_in_the_chat_and_never_reach_the_model(chat, web, url, supervisor):
    ticket = tickets.hand_over(chat.conversation, actor=chat.user)
    theirs, ours = stored(chat.user), stored(supervisor, "label.jpg")
    for _ in range(2):
        body = {"key": "a" * 32, "attachments": theirs.pk}
        assert web.post(f"{ticket.get_absolute_url()}replies/", body).status_code == 204
    tickets.reply(ticket, "Use this.", actor=supervisor, attachments=[ours.pk])
    hashes = [event["files"][0]["sha256"] for event in recorded("ticket.replied")]
    assert hashes == [theirs.sha256, ours.sha256]
    for file in (theirs, ours):
        assert f"/attachments/{file.pk}/" in web.get(url).text
        assert web.get(f"/attachments/{file.pk}/").content == file.content
    chat.ask("Hello?", say("Hello."))
    assert not chat.model.requests[-1].files


def test_whoever_sees_a_ticket_sees_its_files(lone, api, client, supervisor, customer2, as_user):
    made = client.post(
        f"/api/v1/tickets/{lone}/attachments",
        {"file": SimpleUploadedFile("label.png", picture("PNG"))},
        headers={"Authorization": f"Bearer {create_token(supervisor, actor=None)}"},
    ).json()
    reply = api(supervisor, "post", f"/tickets/{lone}/replies", {"attachments": [made["id"]]})
    assert reply.json()["attachments"] == [made]
    colleague = as_user(User.objects.create(username="colleague", tenant=lone.tenant))
    address = f"{lone.get_absolute_url()}attachments/{made['id']}/"
    assert address in colleague.get(lone.get_absolute_url()).text
    assert colleague.get(address)["Content-Type"] == "image/png"
    assert as_user(customer2).get(address).status_code == 404


@pytest.mark.parametrize("cause", ["erasure", "retention"])
def test_files_go_with_a_ticket_that_has_no_conversation(lone, supervisor, settings, cause):
    tickets.reply(lone, "", actor=supervisor, attachments=[stored(supervisor).pk])
    if cause == "erasure":
        erasure.erase_person(lone.requester)
    else:
        settings.SAYSO_RETENTION_DAYS = 1
        Ticket.objects.update(status="closed", status_since=timezone.now() - timedelta(days=2))
        retention.apply()
    assert not Attachment.objects.exists()
