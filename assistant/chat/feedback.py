"""The owner's word on whether it helped. `None` takes it back."""

from django.utils.translation import gettext as _

from assistant.calls import wake
from assistant.chat.guards import check_owner, limited, record_if_in_rate
from assistant.models import Conversation, Entry
from project.accounts.models import User
from project.core.errors import NotFoundError


def rate(
    conversation: Conversation, entry_id: int, is_helpful: bool | None, *, actor: User
) -> None:
    check_owner(conversation, actor)
    answer = conversation.entries.filter(pk=entry_id, kind=Entry.Kind.MODEL).exclude(text="")
    with limited(conversation, actor):
        if not answer.update(is_helpful=is_helpful):
            raise NotFoundError(_("There is no such answer."))
        record_if_in_rate(conversation, "answer.rated", actor, entry=entry_id, helpful=is_helpful)


def judge(conversation: Conversation, is_solved: bool | None, *, actor: User) -> None:
    check_owner(conversation, actor)
    with limited(conversation, actor):
        Conversation.objects.filter(pk=conversation.pk).update(is_solved=is_solved)
        record_if_in_rate(conversation, "conversation.judged", actor, solved=is_solved)
        wake.pages(conversation)
