from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.web.templatetags.ui import icon

register = template.Library()

STATE_ICONS: dict[str, str] = {
    State.PROPOSED: "clock",
    State.REFUSED: "ban",
    State.AWAITING_APPROVAL: "clock",
    State.APPROVED: "check",
    State.REJECTED: "x-circle",
    State.EXPIRED: "clock",
    State.CANCELLED: "ban",
    State.RUNNING: "spinner",
    State.SUCCEEDED: "check-circle",
    State.FAILED: "alert",
    State.UNKNOWN: "question",
}


@register.simple_tag
def state_badge(state: str, held: bool = False, outcome: str = "") -> SafeString:
    if outcome:
        state, symbol, label = State.APPROVED, "info", outcome
    elif held:
        state, symbol, label = "held", "pause", _("On hold")
    else:
        symbol, label = STATE_ICONS[state], str(State(state).label)
    return format_html('<span class="badge state-{}">{}{}</span>', state, icon(symbol), label)


@register.filter
def as_tool(tool: Tool | str) -> Tool | None:
    """The tool of this name, if it is still installed."""
    return tool if isinstance(tool, Tool) else registry.get(tool)


@register.filter
def tool_title(name: str) -> str:
    tool = as_tool(name)
    return str(tool.title) if tool else name
