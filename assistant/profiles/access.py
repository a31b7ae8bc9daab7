"""Which assistants and tools a person may use, worked out afresh each time."""

from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from assistant.models import Assistant, Conversation
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.accounts.models import User
from project.core.errors import ForbiddenError, NotFoundError


def available(user: User) -> QuerySet[Assistant]:
    # One whose model was withdrawn stops, rather than send its messages to another.
    models = ["", settings.SAYSO_MODEL, *settings.SAYSO_ASSISTANT_MODELS]
    working = Assistant.objects.filter(is_active=True, model__in=models)
    return working.filter(Assistant.admitting(user)).distinct()


def choose(user: User, assistant_id: int | None) -> Assistant | None:
    """For a new conversation: the one that is named, or else the first."""
    if assistant_id is not None:
        if named := available(user).filter(pk=assistant_id).first():
            return named
        raise NotFoundError(_("There is no such assistant."))
    first = available(user).first()
    if not first and Assistant.objects.exists():
        raise ForbiddenError(_("No assistant is available to you. Ask an administrator."))
    return first


def may_continue(conversation: Conversation) -> bool:
    if conversation.assistant_id:
        return available(conversation.owner).filter(pk=conversation.assistant_id).exists()
    return not Assistant.objects.exists() or available(conversation.owner).exists()


def assistant_of(conversation_id: UUID | None) -> Assistant | None:
    if conversation_id is None:
        return None
    return Assistant.objects.filter(conversations=conversation_id).first()


def tools_for(
    user: User, conversation_id: UUID | None, *, only: str | None = None
) -> dict[str, Tool]:
    """The tools of the conversation's assistant. Without one, of all that this person may use."""
    tools = registry.tools_for(user, only=only)
    if not Assistant.objects.exists():
        return tools
    assistants = available(user)
    if chosen := assistant_of(conversation_id):
        assistants = assistants.filter(pk=chosen.pk)
    names = {name for assistant in assistants for name in assistant.tools}
    return {name: tool for name, tool in tools.items() if name in names}
