"""What the model is told about a call."""

import uuid

from django.conf import settings

from assistant import language_models
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import executor
from assistant.tools.tool import Json, ToolError

UNKNOWN_OUTCOME = ToolError(
    "unknown_outcome",
    "It is not known whether this was done. A person will check. Do not ask for it again.",
)

NOT_DONE_YET: dict[str, str] = {
    State.AWAITING_APPROVAL: "Awaiting approval, not done.",
    State.APPROVED: "Approved, but not done yet.",
    State.RUNNING: "Running, not finished yet.",
}


def result(call: ToolCall) -> Json:
    """The call's outcome or, where it has none yet, its real state."""
    if not call.has_ended:
        message = f"{NOT_DONE_YET[call.state]} The outcome will follow; do not ask again."
        return {"status": call.state, "message": message}
    edit = {"reviewer_changes": changes} if (changes := call.changes) else {}
    return {**edit, **call.result}


def update(call: ToolCall) -> Json:
    """News of a call whose step was closed, to be sent as a call of `action_update`."""
    news = {
        "tool": call.tool,
        "state": call.state,
        "result": result(call),
        "arguments": call.arguments,
    }
    model = call.conversation.model_name if call.conversation else settings.SAYSO_MODEL
    content = executor.fit(news, language_models.max_result_bytes(model))
    return {"id": uuid.uuid4().hex, "action_id": call.pk.hex, "content": content}
