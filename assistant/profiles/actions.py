from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.db import transaction
from django.forms import model_to_dict
from django.utils.translation import gettext as _

from assistant.models import Assistant
from assistant.models.assistants import Restricted
from assistant.tools.tool import Json
from project.accounts.models import User
from project.audit.record import record
from project.core.errors import ForbiddenError
from project.core.text import difference


@transaction.atomic
def save(assistant: Assistant, groups: Iterable[Group], *, actor: User) -> None:
    stored = Assistant.objects.select_for_update(no_key=True).filter(pk=assistant.pk).first()
    require(actor, "assistant.change_assistant" if stored else "assistant.add_assistant")
    before = values(stored) if stored else {}
    assistant.save()
    assistant.groups.set(groups)
    if changes := difference(before, values(assistant)):
        kind = "assistant.changed" if stored else "assistant.created"
        record(kind, actor=actor, assistant=assistant.name, changes=changes)


@transaction.atomic
def delete(assistant: Assistant, *, actor: User) -> None:
    require(actor, "assistant.delete_assistant")
    record("assistant.deleted", actor=actor, assistant=assistant.name, was=values(assistant))
    assistant.delete()


def require(actor: User, permission: str) -> None:
    if not actor.may(permission):
        raise ForbiddenError(_("You may not change this."))


def values(row: Restricted) -> Json:
    """What an admin can set, as the audit record shows it."""
    groups = sorted(row.groups.values_list("name", flat=True))
    return model_to_dict(row, exclude=["id", "groups"]) | {"groups": groups}
