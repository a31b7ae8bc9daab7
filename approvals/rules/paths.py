"""What a condition can name: a tool's arguments and facts, and whatever lies inside them.

A path reads `facts.address.country`, `facts.items[any].price` or `arguments.item_ids[count]`.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from approvals.rules.schemas import NUMERIC, definitions_of, options, types
from assistant.tools.tool import Json, Tool
from project.web.localisation import wording

# Another server's schema may branch almost without end. Its shallowest fields are offered.
MOST_FIELDS = 500


class Over(Enum):
    """A step into a list, or into the values of a mapping."""

    ANY = "[any]"
    ALL = "[all]"
    COUNT = "[count]"


PHRASES = {
    Over.ANY: _("any entry in %(list)s"),
    Over.ALL: _("every entry in %(list)s"),
    Over.COUNT: _("number of entries in %(list)s"),
}


class Kind(StrEnum):
    NUMBER = auto()
    TRUTH = auto()
    CHOICE = auto()
    TEXT = auto()
    DATE = auto()
    MOMENT = auto()
    # Of plain values.
    LIST = auto()


@dataclass(frozen=True)
class Field:
    steps: tuple[str | Over, ...]
    # The schemas that it may fit, and the definitions that they may refer to.
    options: list[Json]
    definitions: Json
    title: str = ""
    parent: "Field | None" = None

    @property
    def name(self) -> str:
        return "".join(s.value if isinstance(s, Over) else f".{s}" for s in self.steps)[1:]

    @property
    def label(self) -> str:
        step, whole = self.steps[-1], self.parent.label.lower() if self.parent else ""
        if isinstance(step, Over):
            return str(capfirst(PHRASES[step] % {"list": whole}))
        title = self.title or step.replace("_", " ")
        # Pydantic's own titles are the name in title case.
        own = wording("field", step, capfirst(title.lower() if title.istitle() else title))
        return _("%(part)s of %(whole)s") % {"part": own, "whole": whole} if whole else own

    @property
    def kind(self) -> Kind | None:
        """None where no test applies, as to an object."""
        held = types(self.options)
        if held & NUMERIC:
            # A named set of numbers, such as an IntEnum, is a choice.
            is_named = any("$ref" in option for option in self.options)
            return Kind.CHOICE if is_named and self.choices else Kind.NUMBER
        if "boolean" in held:
            return Kind.TRUTH
        if self.choices:
            return Kind.CHOICE
        if "string" in held:
            formats = {option.get("format") for option in self.options}
            if "date-time" in formats:
                return Kind.MOMENT
            return Kind.DATE if "date" in formats else Kind.TEXT
        is_flat = "array" in held and "array" not in types(self.entry.options)
        return Kind.LIST if is_flat and self.entry.kind not in (None, Kind.MOMENT) else None

    @property
    def choices(self) -> list[str]:
        if "boolean" in types(self.options):
            return ["true", "false"]
        listed = [option.get("enum", [option.get("const")]) for option in self.options]
        choices = [str(value) for values in listed for value in values if value is not None]
        is_closed = any("enum" in option for option in self.options)
        return list(dict.fromkeys(choices)) if is_closed else []

    @property
    def entry(self) -> "Field":
        """Any one of its entries. It has no options unless this is a list or a mapping."""
        schemas = [schema for option in self.options for schema in _entries(option)]
        return self._inner(Over.ANY, schemas)

    def parts(self) -> Iterator["Field"]:
        objects = [option.get("properties", {}) for option in self.options]
        for name in dict.fromkeys(name for properties in objects for name in properties):
            yield self._inner(name, [properties.get(name) for properties in objects])
        entry = self.entry
        if entry.options or "array" in types(self.options):
            yield self._inner(Over.COUNT, [{"type": "integer"}])
            yield entry
            yield replace(entry, steps=(*self.steps, Over.ALL))

    @property
    def recurs(self) -> bool:
        """Whether it lies inside another of its own sort, as a reply does in a thread."""
        outer = self.parent
        while outer and outer.options != self.options:
            outer = outer.parent
        return outer is not None

    def _inner(self, step: str | Over, schemas: list[object]) -> "Field":
        found = options(schemas, self.definitions)
        return Field((*self.steps, step), found, self.definitions, _title(found), self)


def find(tool: Tool, name: str) -> Field | None:
    # Breadth first, so that an argument with a dot in its own name outranks a path.
    waiting = deque(_roots(tool))
    while waiting:
        field = waiting.popleft()
        if field.name == name:
            return field
        if name.startswith(field.name):
            waiting += field.parts()
    return None


def testable(tool: Tool) -> dict[str, Field]:
    """By name, with the parts of each argument or fact after it."""
    found = _roots(tool)
    order = {field.steps: index for index, field in enumerate(found)}
    for field in found:
        if len(found) < MOST_FIELDS and not field.recurs:
            found += field.parts()
    named: dict[str, Field] = {}
    for field in found:
        named.setdefault(field.name, field)
    fields = sorted(named.values(), key=lambda field: order[field.steps[:2]])
    return {field.name: field for field in fields if field.kind}


def _roots(tool: Tool) -> list[Field]:
    shared = definitions_of(tool)
    sources = {"arguments": tool.parameters.get("properties", {}), "facts": tool.fact_fields}
    roots = []
    for source, schemas in sources.items():
        for name, schema in schemas.items():
            definitions = (isinstance(schema, dict) and schema.get("$defs")) or shared
            found = options([schema], definitions)
            roots.append(Field((source, name), found, definitions, _title(found)))
    return roots


def _entries(schema: Json) -> list[object]:
    rest = schema.get("items", schema.get("additionalProperties"))
    return [] if "properties" in schema else [*schema.get("prefixItems", []), rest]


def _title(schemas: list[Json]) -> str:
    # The first is the field's own. A definition's title names a class.
    return str(schemas[0].get("title") or "") if schemas else ""
