"""What a busy desk has gathered, copied from one of each in SQL."""

import uuid
from datetime import date

from django.db import transaction
from django.utils import timezone

from assistant.helpdesk.models import Article, Order, Ticket
from assistant.models import Attachment
from project.accounts.models import User
from tests.support.copies import OTHER_PEOPLE, copy, key, owner, seconds_ago

# Clear of the ids that `copies` uses.
ID = "2000000 + n"


def one_in(count, rare, common):
    return f"CASE WHEN mod(n, {count}) = 0 THEN {rare} ELSE {common} END"


class Past:
    """Each number is a finished chat with a file, a ticket, a refunded order and a visitor."""

    def __init__(self, conversation, people=OTHER_PEOPLE):
        self.conversation, self.customer, self.people = conversation, conversation.owner, people
        tenant, now = self.customer.tenant, timezone.now()
        self.ticket = Ticket.objects.create(tenant=tenant, requester=self.customer, subject="Late")
        self.reply = self.ticket.replies.create(is_from_staff=True, text="It is on its way.")
        self.order = Order.objects.create(
            external_id="PAST", tenant=tenant, placed_on=date(2026, 1, 1), total=9
        )
        self.refund = self.order.refunds.create(amount=1, currency="USD", call_id=uuid.uuid4())
        self.file = Attachment.objects.create(owner=self.customer, size=1, sent_at=now)
        self.visitor = User.objects.create(username="visitor", is_visitor=True)
        self.article = Article.objects.create(slug="past", title="Returns", body="In 30 days.")

    @transaction.atomic
    def add(self, numbers):
        at, person = seconds_ago(), owner(self.customer.pk, people=self.people)
        chat, tenant = key("past"), one_in(10, self.customer.tenant_id, ID)
        copy(self.conversation, numbers, id=chat, owner_id=person, updated_at=at, open_step="NULL")
        for entry in self.conversation.entries.filter(position__lt=2):
            author = person if entry.author_id else "NULL"
            place = {"id": f"2 * ({ID}) + {entry.position}", "conversation_id": chat}
            copy(entry, numbers, author_id=author, created_at=at, **place)
        sent = {"owner_id": person, "entry_id": f"2 * ({ID})", "created_at": at}
        copy(self.file, numbers, id=key("file"), **sent)
        copy(self.visitor, numbers, id=ID, username="'visitor' || n", date_joined=at)

        copy(self.customer.tenant, numbers, id=ID, external_id="'C' || n", email="n || '@x.test'")
        copy(self.order, numbers, id=ID, external_id="'PAST-' || n", tenant_id=tenant)
        paid_at = one_in(20, "NULL", at)
        copy(self.refund, numbers, id=ID, order_id=ID, call_id=key("refund"), paid_at=paid_at)
        copy(
            self.ticket,
            numbers,
            id=ID,
            tenant_id=tenant,
            requester_id=person,
            conversation_id=chat,
            status=one_in(19, "'open'", "'closed'"),
            status_since=at,
            is_reminded="true",
        )
        copy(self.reply, numbers, id=ID, ticket_id=ID)
        tenth = range(numbers.start // 10, numbers.stop // 10)
        copy(self.article, tenth, id=ID, slug="'past-' || n", title="'Returns ' || n")
