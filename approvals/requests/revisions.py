"""Binding a decision to exactly what will run."""

from django.utils import timezone

from approvals.models import ApprovalRequest, Revision
from approvals.requests.provenance import labels
from approvals.requests.provenance.origin import Origin, Source
from assistant.calls import states
from assistant.models import ToolCall
from assistant.models.calls import OPEN
from assistant.tools import executor
from assistant.tools.description import Description
from assistant.tools.tool import Json, Tool, ToolError
from project.accounts.models import User
from project.core import statements
from project.core.text import canonical, sha256


def document(call: ToolCall, tool: Tool, facts: Json, number: int) -> str:
    return canonical(
        {
            "call": call.pk,
            "revision": number,
            "tool": tool.name,
            "definition": tool.definition_hash,
            "arguments": call.arguments,
            "requester": call.requester_id,
            "tenant": call.tenant_id,
            "facts": tool.digested(facts),
        }
    )


def is_current(request: ApprovalRequest, tool: Tool, facts: Json) -> bool:
    """Whether the call, its tool and its facts are today what reviewers were shown."""
    shown = request.current
    return sha256(document(request.call, tool, facts, shown.number)) == shown.digest


def describe(request: ApprovalRequest, tool: Tool | None) -> Description:
    """As staff see it."""
    arguments = request.current.arguments
    return Description(request.call.tool, tool, arguments, request.facts, is_public=False)


def totals(call: ToolCall, tool: Tool, arguments: Json, facts: Json) -> Json:
    """Empty where they cannot be worked out, so that a rule that tests them asks a person."""
    if tool.totals is Tool.totals:
        return {}
    pending = []
    for other in ToolCall.objects.filter(
        call.same_customer, state__in=OPEN, tool=call.tool
    ).exclude(pk=call.pk):
        try:
            pending.append(executor.validate(tool, other.arguments))
        except ToolError:
            # It is from another version of the tool. It can no longer run, unless it has.
            if other.began_at:
                return {}
    try:
        return executor.guarded(tool, lambda: tool.totals(arguments, facts, pending))
    except ToolError:
        return {}


def note_reading(request: ApprovalRequest, tool: Tool, facts: Json) -> None:
    """Its facts have just been read without trouble. The caller saves."""
    request.background = {name: facts[name] for name in tool.background if name in facts}
    request.facts_read_at, request.problem = timezone.now(), ""


def add(
    request: ApprovalRequest,
    tool: Tool,
    facts: Json,
    cause: Revision.Cause,
    *,
    author: User | None = None,
    traced: list[Origin] | None = None,
) -> None:
    """Show reviewers the call as it now stands. Earlier votes stay with their own revision.

    The first revision needs its values `traced`. Later ones carry their origins on.
    """
    call = request.call
    origins = labels.carry(
        labels.of(request.current, tool) if traced is None else traced,
        Description(call.tool, tool, call.arguments, facts, is_public=False),
        otherwise=Source.REVIEWER if author else Source.MODEL,
    )
    number = request.revision.number + 1 if request.revision else 1
    text = document(call, tool, facts, number)
    revision = Revision(
        request=request,
        number=number,
        cause=cause,
        author=author,
        document=text,
        digest=sha256(text),
        totals=totals(call, tool, call.arguments, facts),
        origins=labels.dump(origins),
    )
    request.revision = statements.insert(revision)
    states.record_call(
        call,
        "request.revised",
        actor=author,
        cause=cause,
        **revision.reference,
        definition=tool.definition_hash,
        arguments=call.arguments,
        facts=facts,
        totals=revision.totals,
    )
