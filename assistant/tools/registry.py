"""The tools of this installation: every `Tool` in the modules that settings name."""

from functools import cache
from importlib import import_module

from django.conf import settings

from assistant.tools.tool import Tool
from project.accounts.models import User


class DuplicateToolError(Exception):
    pass


def all_tools() -> dict[str, Tool]:
    return _load(tuple(settings.SAYSO_TOOLS))


def tools_for(user: User) -> dict[str, Tool]:
    """What this person may use today. Nothing else is offered to the model, or run."""
    if not user.is_active:
        return {}
    return {name: tool for name, tool in all_tools().items() if tool.permitted(user)}


@cache
def _load(modules: tuple[str, ...]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for module in modules:
        for value in vars(import_module(module)).values():
            if isinstance(value, Tool) and tools.setdefault(value.name, value) is not value:
                raise DuplicateToolError(f"Two tools are named {value.name}")
    # A stable order keeps the providers' prompt caches warm.
    return dict(sorted(tools.items()))
