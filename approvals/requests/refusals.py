"""Recording that someone tried to decide a request, and was turned away."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from assistant.calls import states
from assistant.models import ToolCall
from project.accounts import rates
from project.accounts.models import User
from project.core.errors import ActionError


@contextmanager
def recorded(call: ToolCall, actor: User, decision: str) -> Iterator[None]:
    try:
        yield
    except ActionError as error:
        details = {"decision": decision, "code": error.code, "cause": error.message}
        reason = f"{call.pk} {decision} {error.code}"
        write = partial(states.record_call, call)
        rates.record_refusal(actor, reason, write, "request.decision_refused", **details)
        raise
