"""The origins that are stored with a revision."""

from dataclasses import replace

from approvals.models import Revision
from approvals.requests.provenance import tracing
from approvals.requests.provenance.origin import Origin, Source, values_of
from assistant.models import ToolCall
from assistant.tools.description import Description
from assistant.tools.tool import Json, Tool
from project.core.paths import dotted, leaves


def carry(earlier: list[Origin], action: Description, *, otherwise: Source) -> list[Origin]:
    """Origins for a new revision. What an edit leaves in place keeps its own."""
    known = {(origin.path[0], origin.value): origin for origin in earlier}
    origins = []
    for path, value, is_part in values_of(action.arguments, action.tool):
        origin = known.get((path[0], str(value))) or Origin(path, str(value), otherwise)
        # Vouching for a list or an object covers all that it holds.
        names = (action.names.get(dotted(path[:end])) for end in range(len(path), 0, -1))
        origins.append(
            replace(origin, path=path, is_part=is_part, name=next(filter(None, names), ""))
        )
    return origins


def dump(origins: list[Origin]) -> list[Json]:
    """Without whole values, which the revision has already."""
    return [
        {name: v for name, v in vars(origin).items() if v and (name != "value" or origin.is_part)}
        for origin in origins
    ]


def of(revision: Revision, tool: Tool) -> list[Origin]:
    if revision.origins is None:
        revision.origins = dump(_work_out(revision, revision.request.call, tool))
        Revision.objects.filter(pk=revision.pk).update(origins=revision.origins)
    values = dict(leaves(revision.arguments))
    origins = []
    for stored in revision.origins:
        path = tuple(stored["path"])
        fields: Json = {"value": str(values[path])} | stored | {"path": path}
        origins.append(Origin(**fields))
    return origins


def forget_quotes(erased: ToolCall) -> None:
    """Take out the sentences that were quoted from a result."""
    later = Revision.objects.filter(request__call__conversation=erased.conversation_id)
    for pk, origins in later.filter(origins__isnull=False).values_list("pk", "origins"):
        kept = [
            o | {"quote": ""} if o.get("call_id") == str(erased.pk) else o for o in origins or []
        ]
        Revision.objects.filter(pk=pk).update(origins=kept)


def _work_out(revision: Revision, call: ToolCall, tool: Tool) -> list[Origin]:
    """For a revision that was stored without them."""
    proposed = revision.request.revisions.get(number=1).arguments
    traced = tracing.trace(call.context, tool, proposed, before=call.step or 0)
    action = Description(call.tool, tool, revision.arguments, revision.facts, is_public=False)
    return carry(traced, action, otherwise=Source.REVIEWER)
