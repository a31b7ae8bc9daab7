"""What becomes of a visitor's conversations."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.calls import wake
from assistant.loop import transcript
from assistant.models import Conversation, Entry, ToolCall
from project.accounts.entrance import visitors
from project.accounts.models import User
from project.audit import erasing
from project.audit.record import record
from project.core.database import take_turns
from project.core.errors import ConflictError
from project.signals import erasing_person

KEPT_FOR = timedelta(days=30)
ERASED_AT_ONCE = 200


@transaction.atomic(durable=True)
def bring_along(visitor: User, *, to: User) -> None:
    """For someone who has proved that both accounts are theirs, and has agreed."""
    take_turns()
    conversations = list(visitor.conversations.select_for_update(no_key=True))
    if not User.objects.filter(pk=visitor.pk, is_visitor=True, became=None).update(became=to):
        raise ConflictError(_("This conversation has already been moved."))
    # Their calls stay the visitor's, as the audit record has them. All are reads.
    Entry.objects.filter(author=visitor).update(author=to)
    visitor.attachments.update(owner=to)
    for conversation in conversations:
        Conversation.objects.filter(pk=conversation.pk).update(owner=to)
        conversation.owner = to
        transcript.record_event(conversation, "conversation.claimed", actor=to)
        wake.pages(conversation)


@transaction.atomic(durable=True)
def erase_old() -> None:
    """A periodic job, for visitors who proved no address.

    They go together, since erasing anyone refreshes every page.
    """
    old = visitors.strangers().filter(date_joined__lt=timezone.now() - KEPT_FOR)
    take_turns()
    ids = {*old.values_list("pk", flat=True)[:ERASED_AT_ONCE]}
    theirs = Conversation.objects.select_for_update().filter(owner__in=ids)
    # One who is being answered just now is left for the next time.
    ids -= {owner for owner, due_at in theirs.values_list("owner", "due_at") if due_at}
    ids -= {
        *ToolCall.objects.filter(requester__in=ids, ended_at=None).values_list(
            "requester", flat=True
        )
    }
    if not (leaving := old.filter(pk__in=ids)):
        return
    for visitor in leaving:
        erasing_person.send(sender=None, person=visitor)
    leaving.delete()
    erasing.erase_payloads(erasing.events_of(ids), cause="person")
    for pk in ids:
        record("audit.person_erased", actor=None, account=pk)
