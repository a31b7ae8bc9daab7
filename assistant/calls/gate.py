"""The seam between the assistant and whatever approves its writes."""

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from assistant.models import ToolCall
from assistant.tools.tool import Json, Tool, ToolError
from project.accounts.models import User

CLOSED = ("no_approvers", "Nobody can approve actions here, so this was not done.")


class Gate:
    """The gate that approves nothing. `SAYSO_GATE` names a subclass.

    A method that takes a call is given it locked, inside a transaction.
    """

    def submit(self, call: ToolCall, tool: Tool, facts: Json) -> None:
        """Move a valid, proposed write on, or raise `ToolError` to have it refused."""
        raise ToolError(*CLOSED)

    def clearance(self, call: ToolCall, tool: Tool, facts: Json) -> Json | None:
        """The evidence that exactly this may run now, or None. Changes nothing."""
        return None

    def send_back(self, call: ToolCall, tool: Tool, facts: Json) -> None:
        """Move on an approved write that has no clearance, or raise `ToolError`."""
        raise ToolError(*CLOSED)

    def doubt(self, call: ToolCall) -> None:
        """Ask again about a write that has not begun: an earlier try at it may have worked."""

    def moved(self, call: ToolCall, actor: User | None) -> None:
        """Hear that a write has changed state, whoever moved it."""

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
