"""The tools of this installation, from every source."""

from collections import ChainMap

from django.conf import settings

from assistant.tools import sources
from assistant.tools.tool import Kind, Tool
from project.accounts.models import User
from project.core.environment import refuse

# Sayso's own: a large catalogue's pair, and the one that MCP clients poll.
FIND_TOOLS, USE_TOOL, ACTION_STATUS = RESERVED = ("find_tools", "use_tool", "action_status")


def all_tools() -> dict[str, Tool]:
    tools = ChainMap(*(source.tools() for source in sources.listed()))
    # A stable order keeps the providers' prompt caches warm.
    return dict(sorted(tools.items()))


def local_tools() -> dict[str, Tool]:
    """Those that no other server defines, in their own order. This needs no database."""
    return dict(ChainMap(*(source.tools() for source in sources.listed() if not source.is_remote)))


def write_tools() -> dict[str, Tool]:
    return {name: tool for name, tool in all_tools().items() if tool.kind == Kind.WRITE}


def get(name: str) -> Tool | None:
    return next(filter(None, (source.tools().get(name) for source in sources.listed())), None)


def tools_for(user: User, *, only: str | None = None) -> dict[str, Tool]:
    """What this person may use today. An assistant can narrow it, and nothing can widen it."""
    if not user.is_active or user.is_auditor:
        return {}
    tools = {
        name: tool
        for name, tool in all_tools().items()
        if only in (None, name) and (tool.visitors or not user.is_visitor)
    }
    # Many tools share one check, which may cost a query.
    passed = {check for check in {tool.permitted for tool in tools.values()} if check(user)}
    return {name: tool for name, tool in tools.items() if tool.permitted in passed}


def check() -> None:
    """Stop with one line if the tools are wrongly set up."""
    try:
        for source in sources.listed():
            source.check()
    except sources.SourceError as error:
        refuse(error.setting, f"{error}.")
    tools = local_tools()
    if settings.SAYSO_TOOL_CHOICE not in ["auto", "none", "required", *tools]:
        refuse("SAYSO_TOOL_CHOICE", "Give auto, none, required or the name of a tool.")
    # Remote tools come and go, so their names cannot be checked here.
    if not sources.any_remote() and (unknown := set(settings.SAYSO_CORE_TOOLS) - set(tools)):
        refuse("SAYSO_CORE_TOOLS", f"No tool is named {min(unknown)}.")
