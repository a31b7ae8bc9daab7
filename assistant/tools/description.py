"""A write in its tool's own words, for staff or for its requester."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from html import unescape
from typing import Any

from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.html import strip_tags
from django.utils.text import Truncator
from pydantic_core import to_jsonable_python

from assistant.tools.tool import Json, Tool
from project.core.paths import Path, dotted, leaves
from project.web.display import text_of
from project.web.tables import in_declared_order

logger = logging.getLogger(__name__)

LINE, PART = 200, 60
# A shorter value might be in a template by chance, as 20 is in W1209.
LONG = 120
MAIN_VALUES = 6


@dataclass
class Description:
    name: str
    # None once it is no longer installed.
    tool: Tool | None
    arguments: Json
    all_facts: Json
    is_public: bool

    @property
    def title(self) -> str:
        return str(self.tool.title) if self.tool else self.name

    @cached_property
    def ordered_arguments(self) -> Json:
        """To show. A list that gets shorter has an empty place for each entry that it loses."""
        padded = _padded(self.arguments, self._replaced)
        return in_declared_order(padded, self.tool.parameters if self.tool else {})

    @property
    def facts(self) -> Json:
        """In the tool's order."""
        public, fields = (self.tool.public, self.tool.fact_fields) if self.tool else ((), {})
        allowed = {n: v for n, v in self.all_facts.items() if n in public or not self.is_public}
        return in_declared_order(allowed, {"properties": fields})

    @cached_property
    def own_summary(self) -> str:
        return _one_line(self._ask(lambda tool: tool.summary) or "", LINE)

    @property
    def summary(self) -> str:
        """The tool's, or else its title and its main arguments."""
        if self.own_summary:
            return self.own_summary
        guarded = self.tool.guarded if self.tool else ()
        values = [
            _one_line(self.names.get(dotted(path)) or text_of(value), PART)
            for name in sorted(self.ordered_arguments, key=lambda name: name not in guarded)
            for path, value in leaves(self.ordered_arguments[name], (name,))
        ]
        main = " · ".join(list(filter(None, values))[:MAIN_VALUES])
        return _one_line(f"{self.title}: {main}" if main else self.title, LINE)

    @cached_property
    def names(self) -> dict[str, str]:
        """By dotted path, the tool's name for each value that it vouches for."""
        vouched = self._ask(lambda tool: tool.vouches)
        pairs = vouched.items() if isinstance(vouched, dict) else ()
        return {str(path): _one_line(name, LINE) for path, name in pairs if name}

    @cached_property
    def _replaced(self) -> Any:
        return to_jsonable_python(self._ask(lambda tool: tool.replaces) or {}, fallback=str)

    @cached_property
    def _present(self) -> Json:
        return {dotted(path): value for path, value in leaves(self._replaced)}

    def present(self, path: Path) -> str | None:
        """What the record holds now, where this argument would replace it."""
        key = dotted(path)
        return text_of(self._present[key]) if key in self._present else None

    @cached_property
    def picture(self) -> str:
        """What the tool's template draws."""
        if not (self.tool and self.tool.template):
            return ""
        context = {"arguments": self.arguments, "facts": self.facts, "tool": self.tool}
        try:
            return render_to_string(self.tool.template, context)
        except Exception as error:
            # The list of its arguments still shows the action in full.
            logger.error("The template of %s failed: %s", self.name, type(error).__name__)
            return ""

    def pictures(self, text: str) -> bool:
        """Whether the template shows all of this long text, so that it need not be repeated."""
        return len(text) > LONG and "".join(text.split()) in self._pictured

    @cached_property
    def _pictured(self) -> str:
        return "".join(unescape(strip_tags(self.picture)).split())

    def _ask(self, hook: Callable[[Tool], Callable[[Json, Json, bool], Any]]) -> Any:
        try:
            return self.tool and hook(self.tool)(self.arguments, self.all_facts, self.is_public)
        except Exception as error:
            # For the requester, this is how a hook that uses a private fact is left out.
            if not self.is_public:
                logger.warning("%s could not describe a call: %s", self.name, type(error).__name__)
            return None


def _padded(new: Any, old: Any) -> Any:
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: _padded(value, old.get(key)) for key, value in new.items()}
    if isinstance(new, list) and isinstance(old, list):
        return [*new, *map(_emptied, old[len(new) :])]
    return new


def _emptied(value: Any) -> Any:
    return {key: _emptied(v) for key, v in value.items()} if isinstance(value, dict) else None


def _one_line(text: object, most: int) -> str:
    return Truncator(" ".join(str(text)[: 4 * most].split())).chars(most)
