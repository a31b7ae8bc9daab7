"""The seam between the assistant and whatever approves its writes."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from assistant.models import ToolCall
from assistant.tools.tool import Context, Json, Tool, ToolError
from project.accounts.models import User
from project.core.errors import ConflictError

CLOSED = ("no_approvers", "Nobody can approve actions here, so this was not done.")


class Standing(NamedTuple):
    """What a write's card needs to know from the gate."""

    facts: Json
    # The digest that its requester may confirm, if they may.
    to_confirm: str = ""


class Gate:
    """The gate that approves nothing. `SAYSO_GATE` names a subclass.

    Unless it says otherwise, a method is given its call locked, inside a transaction.
    """

    def prepare(self, context: Context, tool: Tool, arguments: Json) -> Any:
        """Do the slow part of `submit` beforehand, while nothing is locked."""

    def submit(self, call: ToolCall, tool: Tool, facts: Json, prepared: Any) -> None:
        """Move a valid, proposed write on, or raise `ToolError` to have it refused."""
        raise ToolError(*CLOSED)

    def clearance(self, call: ToolCall, tool: Tool, facts: Json) -> Json | None:
        """The evidence that exactly this may run now, or None. Changes nothing."""
        return None

    def send_back(self, call: ToolCall, tool: Tool, facts: Json) -> None:
        """Move on an approved write that has no clearance, or raise `ToolError`."""
        raise ToolError(*CLOSED)

    def cannot_run(self, call: ToolCall, tool: Tool, error: ToolError) -> None:
        """Move on an approved write that its tool now refuses, or raise `ToolError`."""
        raise error

    def confirm(self, call: ToolCall, digest: str) -> None:
        """Take the requester's own say-so, or raise `ActionError`. The call is not locked."""
        raise ConflictError(_("There is nothing to confirm."))

    def standing(self, calls: Sequence[ToolCall]) -> dict[UUID, Standing]:
        """For each of these, locked or not."""
        return {call.pk: Standing({}) for call in calls}

    def doubt(self, call: ToolCall) -> None:
        """Ask again about a write that has not begun: an earlier try at it may have worked."""

    def moved(self, call: ToolCall, actor: User | None) -> None:
        """Hear that a write has changed state, whoever moved it."""

    def amended(self, call: ToolCall) -> None:
        """Hear that a write which succeeded has a newer result."""

    def result_erased(self, call: ToolCall) -> None:
        """Drop whatever was copied from this call's result."""

    def is_paused(self) -> bool:
        return False

    def reviewable(self, user: User) -> QuerySet[ToolCall]:
        """The calls whose action this person may see."""
        return ToolCall.objects.none()

    def put_to(self, user: User) -> QuerySet[ToolCall]:
        """Those of them that they were asked to decide, and so may see the conversation of."""
        return ToolCall.objects.none()


def gate() -> Gate:
    gate_class: type[Gate] = import_string(settings.SAYSO_GATE) if settings.SAYSO_GATE else Gate
    return gate_class()
