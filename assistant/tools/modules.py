"""The tools in the Python modules that `SAYSO_TOOLS` names."""

import sys
from functools import cache
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.template import TemplateDoesNotExist
from django.template.loader import get_template

from assistant.tools import registry
from assistant.tools.sources import Source, SourceError
from assistant.tools.tool import Tool


class Modules(Source):
    def tools(self) -> dict[str, Tool]:
        return _load(tuple(settings.SAYSO_TOOLS))

    def check(self) -> None:
        for name in filter(None, (tool.template for tool in self.tools().values())):
            try:
                get_template(name)
            except TemplateDoesNotExist:
                problem = f"Name the folder that holds the template {name}"
                raise SourceError("SAYSO_TEMPLATES", problem) from None


@cache
def _load(modules: tuple[str, ...]) -> dict[str, Tool]:
    # Last, so that a stray file in that folder cannot stand in for a library.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    tools: dict[str, Tool] = {}
    for name in modules:
        try:
            module = import_module(name)
        except ImportError as error:
            raise SourceError("SAYSO_TOOLS", str(error)) from error
        found = [value for value in vars(module).values() if isinstance(value, Tool)]
        if not found:
            raise SourceError("SAYSO_TOOLS", f"There is no tool in {module!r}")
        for tool in found:
            if tool.name in registry.RESERVED:
                raise SourceError(
                    "SAYSO_TOOLS", f"Sayso keeps the name {tool.name} for a tool of its own"
                )
            if tools.setdefault(tool.name, tool) is not tool:
                raise SourceError("SAYSO_TOOLS", f"Two tools are named {tool.name}")
    return tools
