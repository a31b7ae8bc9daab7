"""The table in routes.txt, and the objects that it names."""

import json
import re
import uuid
from contextlib import contextmanager
from datetime import date

from django.db import transaction
from django.urls import URLResolver
from django.utils import timezone

from approvals.actions import notes
from approvals.models import ApprovalRequest
from assistant.attachments import sending
from assistant.helpdesk.models import Article, Order, Ticket, Upload
from project.accounts import invitations
from project.accounts.tokens import create_token
from project.audit.models import Event
from tests.assistant.attachments.files import stored
from tests.support.driving import Chat, approve, request_for, settle
from tests.support.model_server import call, say
from tests.support.site import ROOT
from tests.support.tools import world

ROLES = ["anonymous", "customer", "customer2", "supervisor", "auditor", "admin"]
# Whatever is the customer's holds this word.
PRIVATE = "zebrafish"


class Row:
    def __init__(self, line, objects):
        self.method, address, *cells = line.split(maxsplit=2 + len(ROLES))
        self.name, self.path = f"{self.method} {address}", address.format(**objects)
        self.expected = dict(zip(ROLES, cells, strict=False))
        body = re.sub(r"<(\w+)>", lambda name: str(objects[name[1]]), "".join(cells[len(ROLES) :]))
        self.body = json.loads(body or "{}")
        self.scope = self.body.pop("@scope", None)


def rows(objects):
    lines = (ROOT / "tests/routes.txt").read_text().splitlines()
    return [Row(line, objects) for line in lines if line and not line.startswith("#")]


def one_of_everything(people, model, settings):
    """All but the import and the invitation are the customer's."""
    customer, supervisor = people["customer"], people["supervisor"]
    settings.SAYSO_SENDS_MAIL, settings.SAYSO_METRICS_TOKEN = True, "a token for the scraper"
    settings.SAYSO_COLOUR = "#0a7d5a"

    def ask(to):
        return request_for(
            Chat(customer, model).propose(say("Yes.") + call("post_letter", to=to), PRIVATE)
        )

    def lose_the_result():
        raise ConnectionError

    pending, unknown, expired = [ask(f"{PRIVATE} {number}") for number in range(3)]
    world.after = lose_the_result
    now = timezone.now()
    ApprovalRequest.objects.filter(pk=expired.pk).update(expires_at=now, due_at=now)
    approve(unknown.call, supervisor)
    settle()
    order = Order.objects.create(
        external_id=PRIVATE, tenant=customer.tenant, placed_on=date(2026, 1, 1), total=9
    )
    create_token(customer, actor=None, name=PRIVATE)
    nothing = {"groups": [], "tenant": None, "is_admin": False}
    ticket = Ticket.objects.create(tenant=order.tenant, requester=customer, subject=PRIVATE)
    file, entry = stored(customer, PRIVATE), pending.call.conversation.entries.get(kind="user")
    sending.bind([file], entry)
    ticket.replies.create(is_from_staff=False).files.add(file)
    return {
        "file": file.pk,
        "conversation": pending.call.conversation_id,
        "call": pending.call_id,
        "answer": pending.call.conversation.entries.get(kind="model").pk,
        "request": pending.pk,
        "digest": pending.current.digest,
        "unknown": unknown.pk,
        "expired": expired.pk,
        "question": notes.ask(pending, PRIVATE, actor=supervisor).pk,
        "event": Event.objects.filter(call_id=pending.call_id).first().pk,
        "ticket": ticket,
        "article": Article.objects.create(slug="a", title="Returns", body="In 30 days.").pk,
        "refund": order.refunds.create(amount=1, currency="USD", call_id=uuid.uuid4()).pk,
        "refund_call": order.refunds.get().call_id,
        "upload": Upload.objects.create(author=people["admin"], name="orders.csv").pk,
        "token": customer.tokens.get().pk,
        "invitation": invitations.invite("new@example.com", **nothing, actor=people["admin"]),
        "new": uuid.uuid4(),
    }


@contextmanager
def undone():
    block = transaction.atomic()
    # As in Django's TestCase, so that durable transactions may open inside it.
    block._from_testcase = True
    with block:
        yield
        transaction.set_rollback(True)


def routes(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern).removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, route)
        else:
            yield route, entry.callback.__module__
