"""The tools of this installation: those in the modules that settings name, then MCP's."""

import sys
from functools import cache
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.utils.module_loading import import_string

from assistant.tools.tool import Tool
from project.accounts.models import User

# Sayso's own: a large catalogue's pair, and the one that MCP clients poll.
FIND_TOOLS, USE_TOOL, ACTION_STATUS = RESERVED = ("find_tools", "use_tool", "action_status")


class RegistryError(Exception):
    pass


def module_tools() -> dict[str, Tool]:
    """In the order in which they are defined. This needs no database."""
    return _load(tuple(settings.SAYSO_TOOLS))


def all_tools() -> dict[str, Tool]:
    source = settings.SAYSO_TOOL_SOURCE
    tools = (import_string(source)() if source else {}) | module_tools()
    # A stable order keeps the providers' prompt caches warm.
    return dict(sorted(tools.items()))


def get(name: str) -> Tool | None:
    """A module's tool is found without a query."""
    return module_tools().get(name) or all_tools().get(name)


def tools_for(user: User, *, only: str | None = None) -> dict[str, Tool]:
    """What this person may use today. An assistant can narrow it, and nothing can widen it."""
    if not user.is_active or user.is_auditor:
        return {}
    tools = {name: tool for name, tool in all_tools().items() if only in (None, name)}
    # Many tools share one check, which may cost a query.
    passed = {check for check in {tool.permitted for tool in tools.values()} if check(user)}
    return {name: tool for name, tool in tools.items() if tool.permitted in passed}


@cache
def _load(modules: tuple[str, ...]) -> dict[str, Tool]:
    # Last, so that a stray file in that folder cannot stand in for a library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    tools: dict[str, Tool] = {}
    for name in modules:
        module = import_module(name)
        found = [value for value in vars(module).values() if isinstance(value, Tool)]
        if not found:
            raise RegistryError(f"There is no tool in {module!r}")
        for tool in found:
            if tool.name in RESERVED:
                raise RegistryError(f"Sayso keeps the name {tool.name} for a tool of its own")
            if tools.setdefault(tool.name, tool) is not tool:
                raise RegistryError(f"Two tools are named {tool.name}")
    return tools
