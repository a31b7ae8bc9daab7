from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.requests.provenance.matching import links
from approvals.rules.schemas import argument_at
from assistant.tools.tool import Json, Tool
from project.core.paths import Path, leaves
from project.core.text import scalars


class Source(models.TextChoices):
    """In the order in which they are tried."""

    REVIEWER = "reviewer", _("Edited by a reviewer")
    TYPED = "typed", _("Typed by the user")
    OWN_ADDRESS = "own_address", _("The user's own address")
    DEFAULT = "default", _("The tool's default")
    OUTSIDERS = "outsiders", _("In text that outsiders write")
    VOUCHED = "vouched", _("Checked by the tool")
    FIELD = "field", _("Looked up")
    FILE = "file", _("From an attached file")
    RUNNING_TEXT = "running_text", _("Only inside a result's text")
    MODEL = "model", _("Written by the model")


@dataclass(frozen=True)
class Origin:
    path: Path
    value: str
    # Where the conversation had it. Vouching is apart, since it changes with the facts.
    found: str
    # A link inside the value at `path`, or a key above it, rather than the value itself.
    is_part: bool = False
    entry_id: int | None = None
    call_id: str = ""
    tool: str = ""
    # Of that tool's result, or the name of a file.
    field: str = ""
    quote: str = ""
    # What the write tool calls it, having checked it.
    name: str = ""

    @property
    def source(self) -> Source:
        is_weaker = self.found in (Source.DEFAULT, Source.FIELD, Source.RUNNING_TEXT, Source.MODEL)
        return Source.VOUCHED if self.name and is_weaker else Source(self.found)

    @property
    def is_users_own(self) -> bool:
        return self.source in (Source.TYPED, Source.OWN_ADDRESS)

    @property
    def anchor(self) -> str:
        """Its place in the transcript, if it has one."""
        if self.entry_id:
            return f"entry-{self.entry_id}"
        return f"call-{self.call_id}" if self.call_id else ""

    @property
    def is_link(self) -> bool:
        return links(self.value) == [self.value]

    def is_guarded(self, tool: Tool) -> bool:
        return self.path[0] in tool.guarded or self.is_link

    def warns(self, tool: Tool) -> bool:
        if self.source == Source.FIELD:
            return self.is_link
        doubtful = (Source.OUTSIDERS, Source.FILE, Source.RUNNING_TEXT, Source.MODEL)
        return self.source in doubtful and self.is_guarded(tool)


def values_of(arguments: Json, tool: Tool | None) -> Iterator[tuple[Path, Any, bool]]:
    """Each value, and then its parts: the links in it, and the keys above it that were chosen."""
    seen: set[Path] = set()
    for path, value in leaves(arguments):
        text = next(scalars(value), "")
        if text:
            yield path, value, False
        parts = links(text) if isinstance(value, str) else []
        for end, key in enumerate(path):
            if end and isinstance(key, str) and path[: end + 1] not in seen:
                seen.add(path[: end + 1])
                parts += [key] if tool and _is_chosen(tool, path[:end], key) else links(key)
        yield from ((path, part, True) for part in dict.fromkeys(parts) if part != text)


def _is_chosen(tool: Tool, above: Path, key: str) -> bool:
    """As a SKU is in a mapping of quantities, and a field's name is not."""
    schemas = argument_at(tool, above) if above[0] in tool.guarded else None
    return schemas is not None and not any(key in one.get("properties", {}) for one in schemas)
