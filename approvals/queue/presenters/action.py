"""What a request would do: every value, where it came from, and what deserves a second look."""

from dataclasses import dataclass
from html import unescape
from itertools import pairwise

from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.html import strip_tags
from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest, Revision
from approvals.queue.presenters import hidden_text, values
from approvals.requests import provenance
from approvals.requests.provenance import Origin, Source
from assistant.tools import registry
from project.core.text import canonical, scalars

# A value longer than this is not printed twice, if the tool's template shows all of it.
LONG = 120


@dataclass(frozen=True)
class Finding:
    origin: Origin
    # A guarded value, link or address that the user did not type.
    is_doubtful: bool
    # Whether it concerns a part of the argument, which is then named.
    is_part: bool

    @property
    def tone(self) -> str:
        if self.is_doubtful:
            # Text that a tool returned may have been written by anyone.
            return "danger" if self.origin.source == Source.TOOL_RESULT else "warning"
        return "success" if self.origin.is_users_own else "neutral"

    @property
    def anchor(self) -> str:
        if self.origin.entry_id:
            return f"entry-{self.origin.entry_id}"
        return f"call-{self.origin.call_id}" if self.origin.call_id else ""


@dataclass(frozen=True)
class Argument:
    value: values.Value
    findings: list[Finding]
    is_shown_above: bool


@dataclass(frozen=True)
class Step:
    """How one revision differs from the one before it."""

    revision: Revision
    arguments: list[values.Change]
    facts: list[values.Change]


class Action:
    def __init__(self, request: ApprovalRequest) -> None:
        self.request, self.shown = request, request.current
        self.tool = registry.get(request.call.tool)
        self.schemas = values.argument_schemas(self.tool)
        self.fact_schemas = self.tool.fact_fields if self.tool else {}

    @cached_property
    def preview(self) -> str:
        """The tool's own picture of the action, such as an email that looks like one."""
        if not (self.tool and self.tool.template) or self.is_outdated:
            return ""
        # A template would show the gap as it is, and push the rest out of sight.
        if any(hidden_text.has_gap(text) for text in scalars(self.shown.arguments)):
            return ""
        context = {"arguments": self.shown.arguments, "tool": self.tool}
        return render_to_string(self.tool.template, context)

    @property
    def is_outdated(self) -> bool:
        return self.tool is None or self.tool.definition_hash != self.shown.content["definition"]

    @cached_property
    def arguments(self) -> list[Argument]:
        findings: dict[str, list[Finding]] = {}
        for finding in self.findings:
            findings.setdefault(finding.origin.argument, []).append(finding)
        previewed = "".join(unescape(strip_tags(self.preview)).split())
        return [
            Argument(
                value,
                findings.get(value.name, []),
                is_shown_above=len(value.text) > LONG and "".join(value.text.split()) in previewed,
            )
            for value in values.listed(self.shown.arguments, self.schemas)
        ]

    @cached_property
    def findings(self) -> list[Finding]:
        if self.tool is None:
            return []
        # The revision's own arguments: an edit may have committed since it was read.
        call, arguments = self.request.call, self.shown.arguments
        call.arguments_json = canonical(arguments)
        return [
            Finding(
                origin,
                is_doubtful=provenance.is_guarded(origin, self.tool)
                and origin.source in (Source.TOOL_RESULT, Source.MODEL),
                is_part=origin.is_embedded or isinstance(arguments[origin.argument], dict | list),
            )
            for origin in dict.fromkeys(provenance.origins(call, self.tool))
        ]

    @cached_property
    def doubts(self) -> list[tuple[str, Finding]]:
        """Each doubtful value, with its argument's label."""
        return [(a.value.label, f) for a in self.arguments for f in a.findings if f.is_doubtful]

    @property
    def is_alarming(self) -> bool:
        return any(finding.tone == "danger" for finding in self.findings)

    @cached_property
    def warnings(self) -> list[str]:
        found = []
        if self.tool is None:
            found.append(_("This tool is no longer installed, so the request cannot run."))
        elif self.is_outdated:
            found.append(_("The tool has changed since this was asked."))
        for argument in self.arguments:
            names = {"label": argument.value.label}
            texts = [argument.value.text, *scalars(self.shown.arguments[argument.value.name])]
            if any(hidden_text.has_invisible(text) for text in texts):
                found.append(_("%(label)s holds invisible characters, marked below.") % names)
            if any(hidden_text.has_gap(text) for text in texts):
                found.append(_("%(label)s has a wide gap, which can hide what follows.") % names)
            guarded = [f.origin for f in argument.findings if self._is_guarded(f.origin)]
            if any(hidden_text.mixes_alphabets(origin.value) for origin in guarded):
                found.append(_("%(label)s mixes alphabets, as look-alike addresses do.") % names)
        return found

    @property
    def facts(self) -> list[values.Value]:
        return values.listed(self.shown.facts, self.fact_schemas)

    @property
    def totals(self) -> list[values.Value]:
        return values.listed(self.shown.totals, self.fact_schemas)

    @cached_property
    def steps(self) -> list[Step]:
        """Newest first."""
        if self.shown.number == 1:
            return []
        earlier = self.request.revisions.filter(number__lte=self.shown.number)
        return [
            Step(
                new,
                values.changes(old.arguments, new.arguments, self.schemas),
                values.changes(old.facts, new.facts, self.fact_schemas),
            )
            for new, old in pairwise(earlier.select_related("author").order_by("-number"))
        ]

    def _is_guarded(self, origin: Origin) -> bool:
        return self.tool is not None and provenance.is_guarded(origin, self.tool)
