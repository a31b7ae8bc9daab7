"""A request's warnings. With any, only staff may decide it."""

from dataclasses import dataclass

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.models import ApprovalRequest, Revision
from approvals.requests import hidden_text
from approvals.requests.provenance import labels
from approvals.requests.provenance.origin import Origin, Source
from assistant.models import ToolCall
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.core.paths import dotted, leaves
from project.core.text import scalars
from project.web.display import label, path_label

DOUBTS = {
    Source.OUTSIDERS: gettext_lazy(
        "%(label)s: %(value)s is in text that outsiders write, from “%(tool)s”."
    ),
    Source.FILE: gettext_lazy(
        "%(label)s: %(value)s is in the file “%(file)s”, which outsiders may have written."
    ),
    Source.RUNNING_TEXT: gettext_lazy(
        "%(label)s: %(value)s appears only inside text from “%(tool)s”."
    ),
    Source.FIELD: gettext_lazy(
        "%(label)s: %(value)s comes from “%(tool)s”. The user did not type it."
    ),
    Source.MODEL: gettext_lazy("%(label)s: %(value)s was written by the model."),
}


@dataclass(frozen=True)
class Caution:
    text: str
    origin: Origin | None = None
    is_alarming: bool = False

    def __str__(self) -> str:
        return (
            f"{self.text} “{self.origin.quote}”" if self.origin and self.origin.quote else self.text
        )


def allows_automatic(revision: Revision, tool: Tool) -> bool:
    """Whether the user chose every guarded value, link and address, and nothing else warns."""
    guarded = (origin for origin in labels.of(revision, tool) if origin.is_guarded(tool))
    return all(origin.is_users_own for origin in guarded) and not _of_revision(revision, tool)


def allows_requester(revision: Revision, tool: Tool) -> bool:
    # An agent at /mcp is not the person, and has no card to press.
    is_from_a_chat = revision.request.call.origin == ToolCall.Origin.CHAT
    return is_from_a_chat and not (revision.request.may_be_a_repeat or _of_revision(revision, tool))


def of(request: ApprovalRequest, tool: Tool | None) -> list[Caution]:
    found = _of_revision(request.current, tool)
    if request.may_be_a_repeat:
        text = _(
            "This may be a repeat. An earlier request of theirs was marked not done, "
            "and then went through after all."
        )
        found.insert(0, Caution(text, is_alarming=True))
    if request.problem and request.is_pending:
        found.insert(0, Caution(request.why_unfit, is_alarming=True))
    return found


def _of_revision(revision: Revision, tool: Tool | None) -> list[Caution]:
    found, guarded = [], []
    if tool is None:
        found.append(Caution(_("This tool is no longer installed, so the request cannot run.")))
    else:
        if not revision.was_made_for(tool):
            found.append(Caution(_("The tool has changed since this was asked.")))
        guarded = [origin for origin in labels.of(revision, tool) if origin.is_guarded(tool)]
        found += [_doubt(origin) for origin in guarded if origin.warns(tool)]
    for name, value in revision.arguments.items():
        texts, names = (
            [*scalars(value), *(dotted(path) for path, _v in leaves(value))],
            {"label": label(name)},
        )
        if any(map(hidden_text.has_invisible, texts)):
            found.append(Caution(_("%(label)s holds invisible characters, marked below.") % names))
        if any(map(hidden_text.has_gap, texts)):
            found.append(
                Caution(_("%(label)s has a wide gap, which can hide what follows.") % names)
            )
        if any(o.path[0] == name and hidden_text.mixes_alphabets(o.value) for o in guarded):
            found.append(
                Caution(_("%(label)s mixes alphabets, as look-alike addresses do.") % names)
            )
    return found


def _doubt(origin: Origin) -> Caution:
    tool = registry.get(origin.tool) if origin.tool else None
    value = Truncator(origin.value[:400]).chars(200)
    names = {
        "label": path_label(origin.path),
        "value": f"{value} ({_(origin.name)})" if origin.name else value,
        "tool": tool.title if tool else origin.tool,
        "file": origin.field,
    }
    is_quoted = origin.source in (Source.OUTSIDERS, Source.FILE, Source.RUNNING_TEXT)
    return Caution(DOUBTS[origin.source] % names, origin, is_alarming=is_quoted)
