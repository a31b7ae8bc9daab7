"""Which assistants and tools a person may use, worked out afresh each time."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, F, JSONField, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from assistant.models import Assistant, Conversation
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.accounts.models import User
from project.accounts.models.users import roles_of
from project.core.errors import ForbiddenError, NotFoundError
from project.core.statements import prepared


def available(user: User) -> QuerySet[Assistant]:
    return _available(user.pk, models()).distinct()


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
    [owner] = _account(conversation.owner_id, conversation.pk, models=models())
    return bool(owner.has_an_assistant)


def has_an_assistant(user_id: Any, chosen_id: Any, models: tuple[str, ...]) -> Q:
    """Where none is defined, everyone has the default one."""
    return Exists(_usable(user_id, chosen_id, models)) | ~Exists(Assistant.objects.all())


def assistant_of(conversation_id: UUID | None) -> Assistant | None:
    if conversation_id is None:
        return None
    return Assistant.objects.filter(conversations=conversation_id).first()


def tools_for(
    user: User, conversation_id: UUID | None, *, only: str | None = None
) -> dict[str, Tool]:
    """The tools of the conversation's assistant. Without one, of all that this person may use."""
    # The caller's copy of the account may be from before a model's or a tool's long wait.
    [user] = _account(user.pk, conversation_id, models=models())
    tools = registry.tools_for(user, only=only)
    if user.has_an_assistant and not user.tool_lists:
        return tools
    names = {name for listed in user.tool_lists for name in listed}
    return {name: tool for name, tool in tools.items() if name in names}


class _Items(Subquery):
    """A list of the JSON values in a subquery's column `item`."""

    output_field = JSONField()
    template = "(SELECT COALESCE(JSONB_AGG(item), '[]') FROM (%(subquery)s) AS items)"

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        template = "(SELECT JSON_GROUP_ARRAY(JSON(item)) FROM (%(subquery)s))"
        return self.as_sql(compiler, connection, template=template)


@prepared
def _account(user_id: Any, conversation_id: Any, *, models: tuple[str, ...]) -> QuerySet[Any]:
    """With all that decides what it may use in the conversation."""
    chosen_id = Subquery(Conversation.objects.filter(pk=conversation_id).values("assistant"))
    return User.objects.filter(pk=user_id).annotate(  # type: ignore[no-redef]
        is_auditor=Exists(roles_of(user_id).filter(codename="audit")),
        has_an_assistant=has_an_assistant(user_id, chosen_id, models),
        tool_lists=_Items(_usable(user_id, chosen_id, models).values(item=F("tools"))),
    )


def _usable(user_id: Any, chosen_id: Any, models: tuple[str, ...]) -> QuerySet[Assistant]:
    """The chosen assistant if it is available. With none chosen, all that are."""
    return _available(user_id, models).filter(pk=Coalesce(chosen_id, "pk")).order_by()


def _available(user_id: Any, models: tuple[str, ...]) -> QuerySet[Assistant]:
    return Assistant.objects.filter(Assistant.admitting(user_id), is_active=True, model__in=models)


def models() -> tuple[str, ...]:
    # One whose model was withdrawn stops, rather than send its messages to another.
    return ("", settings.SAYSO_MODEL, *settings.SAYSO_ASSISTANT_MODELS)
