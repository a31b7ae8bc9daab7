"""What the model is told about a call."""

import uuid

from django.conf import settings

from assistant.calls.gate import gate
from assistant.models import Conversation, ToolCall
from assistant.models.calls import State
from assistant.profiles import language_models
from assistant.tools import audiences, cutting
from assistant.tools.tool import Json, ToolError
from project.web.localisation import site_day, site_today

UNKNOWN_OUTCOME = ToolError(
    "unknown_outcome",
    "It is not known whether this was done. A person will check. Do not ask for it again.",
)

CORRECTED = "This is the real outcome, which came late. What a supervisor said earlier was wrong."
TO_CONFIRM = "Not done. The user must press Confirm on the action's card: no message confirms it."
NOT_DONE_YET: dict[str, str] = {
    State.AWAITING_APPROVAL: "Awaiting approval, not done.",
    State.APPROVED: "Approved, but not done yet.",
    State.RUNNING: "Running, not finished yet.",
}


def result(call: ToolCall) -> Json:
    """The call's outcome or, where it has none yet, its real state."""
    if not call.has_ended:
        standing = (
            TO_CONFIRM if gate().standing([call])[call.pk].to_confirm else NOT_DONE_YET[call.state]
        )
        message = f"{standing} The outcome will follow; do not ask again."
        return {"status": call.state, "message": message}
    edit = {"reviewer_changes": changes} if (changes := call.changes) else {}
    correction = {"correction": CORRECTED} if call.corrected_at else {}
    # No message may come with a result that took days, and only messages are marked with a date.
    dated = {"today": str(today)} if (today := site_today()) != site_day(call.created_at) else {}
    return {**edit, **correction, **dated, **audiences.without(call.result)}


def update(call: ToolCall) -> Json:
    """News of a call whose step was closed, to be sent as a call of `action_update`."""
    news = {
        "tool": call.tool,
        "state": call.state,
        "result": result(call),
        "arguments": call.arguments,
    }
    content = cutting.fit(news, most_bytes(call.conversation))
    return {"id": uuid.uuid4().hex, "action_id": call.pk.hex, "content": content}


def most_bytes(conversation: Conversation | None, *, sharing: int = 1) -> int:
    model = conversation.model_name if conversation else ""
    # A withdrawn model is sent nothing more, and without its key it cannot even be loaded.
    if model not in settings.SAYSO_ASSISTANT_MODELS:
        model = settings.SAYSO_MODEL
    return language_models.max_result_bytes(model, sharing=sharing)
