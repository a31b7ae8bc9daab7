"""What becomes of a visitor's conversations."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.calls import wake
from assistant.loop import transcript
from assistant.models import Conversation, Entry
from assistant.privacy import erasure
from project.accounts.entrance import visitors
from project.accounts.models import User
from project.core.database import take_turns
from project.core.errors import ConflictError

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


def erase_old() -> None:
    """A periodic job, for visitors who proved no address."""
    old = visitors.strangers().filter(date_joined__lt=timezone.now() - KEPT_FOR)
    for visitor in old[:ERASED_AT_ONCE]:
        # One who is being answered just now is left for the next time.
        with suppress(ConflictError, User.DoesNotExist):
            erasure.erase_person(visitor)
