"""Which assistants and tools a person may use, worked out afresh each time."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from assistant.models import Assistant, Conversation
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.accounts.models import User
from project.core.errors import ForbiddenError, NotFoundError
from project.core.statements import prepared


def available(user: User) -> QuerySet[Assistant]:
    return _available(user.pk, _models()).distinct()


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
    return _tool_lists(conversation.owner_id, conversation.pk) != []


def assistant_of(conversation_id: UUID | None) -> Assistant | None:
    if conversation_id is None:
        return None
    return Assistant.objects.filter(conversations=conversation_id).first()


def tools_for(
    user: User, conversation_id: UUID | None, *, only: str | None = None
) -> dict[str, Tool]:
    """The tools of the conversation's assistant. Without one, of all that this person may use."""
    tools = registry.tools_for(user, only=only)
    if (lists := _tool_lists(user.pk, conversation_id)) is None:
        return tools
    names = {name for listed in lists for name in listed}
    return {name: tool for name, tool in tools.items() if name in names}


def _tool_lists(user_id: int, conversation_id: UUID | None) -> list[list[str]] | None:
    """Of each assistant that this person may use there. None where no assistant is defined."""
    if not (rows := _standings(user_id, conversation_id, models=_models())):
        return None
    chosen = [row for row in rows if row.is_chosen]
    return [row.tools for row in chosen or rows if row.is_available]


@prepared
def _standings(user_id: Any, conversation_id: Any, *, models: tuple[str, ...]) -> QuerySet[Any]:
    rows = Assistant.objects.annotate(
        is_available=Exists(_available(user_id, models).filter(pk=OuterRef("pk"))),
        is_chosen=Exists(Conversation.objects.filter(pk=conversation_id, assistant=OuterRef("pk"))),
    )
    return rows.order_by().values_list("tools", "is_available", "is_chosen", named=True)


def _available(user_id: Any, models: tuple[str, ...]) -> QuerySet[Assistant]:
    return Assistant.objects.filter(Assistant.admitting(user_id), is_active=True, model__in=models)


def _models() -> tuple[str, ...]:
    # One whose model was withdrawn stops, rather than send its messages to another.
    return ("", settings.SAYSO_MODEL, *settings.SAYSO_ASSISTANT_MODELS)
