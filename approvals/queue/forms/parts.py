"""Arguments as a tree of objects, lists and values, each of which can be changed in place."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from django.forms import BoundField
from django.utils.translation import gettext as _

from approvals.queue.forms import schemas
from assistant.tools.tool import Json
from project.web.display import label

Key = str | int
CONTAINERS = {"object": dict, "array": list}
# How far required objects unfold when they are missing, since a schema may contain itself.
MOST_UNFOLDED = 3


class Part:
    def __init__(
        self, schema: Any, value: Any, parent: "Part | None" = None, key: Key = ""
    ) -> None:
        self.parent, self.key, self.value = parent, key, value
        self.root: Json = parent.root if parent else schema
        self.path: tuple[Key, ...] = (*parent.path, key) if parent else ()
        self.gap: int = parent.gap + 1 if parent and value is None else 0
        self.description = schema.get("description", "") if isinstance(schema, dict) else ""
        allowed = schemas.options(schema, self.root)
        self.options = [option for option in allowed if option.get("type") != "null"]
        self.is_nullable = len(self.options) < len(allowed)
        self.is_required = (
            not parent or isinstance(key, int) or key in parent.schema.get("required", [])
        )
        self.schema: Json = self._shape() if parent else self.options[0] | {"type": "object"}
        self.kind = self.schema.get("type", "value")
        # An optional object that is left out has no fields, until it is added.
        self.is_open = self.kind in CONTAINERS and (
            isinstance(value, CONTAINERS[self.kind])
            or (self.is_required and not self.is_nullable and self.gap <= MOST_UNFOLDED)
        )
        self.children: dict[str, Part] = {str(part.key): part for part in self._children()}

        # Set by the form, for the parts that are on its page.
        self.is_shown = self.has_focus = False
        self.field: BoundField | None = None
        self.errors: list[str] = []

    def __iter__(self) -> Iterator["Part"]:
        """Itself and all within it, in the order of the page."""
        yield self
        for child in self.children.values():
            yield from child

    @property
    def name(self) -> str:
        """A prefix keeps it apart from the page's own fields, and from a name with a slash."""
        if len(self.path) == 1:
            return f"argument-{self.key}"
        return "part-" + "/".join(quote(str(key), safe="") for key in self.path)

    @property
    def label(self) -> str:
        if isinstance(self.key, int):
            return _("Row %(number)s") % {"number": self.key + 1}
        return label(self.key)

    @property
    def trail(self) -> str:
        return (
            f"{self.parent.trail}, {self.label}" if self.parent and self.parent.path else self.label
        )

    @property
    def help_text(self) -> str:
        return _(self.description) if self.description else ""

    @property
    def shown_children(self) -> list["Part"]:
        return [child for child in self.children.values() if child.is_shown]

    @property
    def is_given(self) -> bool:
        return self.parent is None or isinstance(self.key, int) or self.key in self.parent._held

    @property
    def may_be_empty(self) -> bool:
        return self.is_nullable or not (self.is_required or self.is_given)

    @property
    def takes_names(self) -> bool:
        """Whether its keys are for the editor to choose."""
        others = self.schema.get("additionalProperties", "properties" not in self.schema)
        is_map = others is not False or "patternProperties" in self.schema
        return bool(self.parent) and self.kind == "object" and self.is_open and is_map

    @property
    def may_grow(self) -> bool:
        if self.kind == "array":
            return bool(len(self.children) < self.schema.get("maxItems", float("inf")))
        return self.kind == "object" and (self.takes_names or not self.is_open)

    @property
    def may_go(self) -> bool:
        if self.parent is None:
            return False
        if isinstance(self.key, int):
            return self.key >= len(schemas.fixed_rows(self.parent.schema))
        if self.is_extra:
            return True
        is_optional = self.is_nullable or not self.is_required
        return self.is_open and is_optional and not (self.kind == "array" and self.children)

    def put(self, value: Any) -> None:
        self.value = value
        if self.parent:
            self.parent.contents()[self.key] = value

    def contents(self) -> Any:
        """Its object or list, which is made if it is missing."""
        if not isinstance(self.value, CONTAINERS[self.kind]):
            self.put(CONTAINERS[self.kind]())
        return self.value

    def clear(self) -> None:
        """Leave it out or, where that would bring a default back or move rows, make it null."""
        has_default = any(option.get("default") is not None for option in self.options)
        keeps_null = self.is_nullable and (self.is_required or has_default or len(self.path) > 1)
        if self.parent and not (keeps_null or isinstance(self.key, int)):
            self.parent.contents().pop(self.key, None)
        else:
            self.put(None)

    def remove(self) -> None:
        if self.parent and self.is_given and (isinstance(self.key, int) or self.is_extra):
            self.parent.contents().pop(self.key)
        else:
            self.clear()

    def grow(self, name: str) -> tuple[Key, ...]:
        """Add an empty row or field, or the object itself. Gives the path of what is new."""
        contents = self.contents()
        if self.kind == "array":
            contents.append(None)
            return (*self.path, len(contents) - 1)
        if name:
            contents.setdefault(name, None)
            return (*self.path, name)
        return self.path

    def drop_leftovers(self) -> None:
        """An object that has become another of its kinds loses the fields of the former."""
        now = self._shape().get("properties", {})
        for name in self.schema.get("properties", {}).keys() - now.keys():
            self.value.pop(name, None)

    @property
    def is_extra(self) -> bool:
        declared = self.parent.schema.get("properties", {}) if self.parent else {}
        return not self.is_required and self.key not in declared

    @property
    def _held(self) -> Any:
        kind = CONTAINERS[self.kind]
        return self.value if isinstance(self.value, kind) else kind()

    def _shape(self) -> Json:
        """The schema of the object or list that it is. {} for a single value."""
        if all(map(schemas.listed, self.options)):
            return {}
        kinds = [option.get("type") for option in self.options]
        kind = schemas.TYPES.get(type(self.value))
        if kind is None:
            kind = kinds[0]
        elif kind not in kinds and None not in kinds:
            kind = next((other for other in kinds if other not in CONTAINERS), kinds[0])
        if kind not in CONTAINERS:
            return {}
        fitting = [option for option in self.options if option.get("type") == kind]
        if kind == "object" and fitting:
            given = self.value if isinstance(self.value, dict) else {}
            return schemas.variant(fitting, given, self.root)
        return fitting[0] if fitting else {"type": kind}

    def _children(self) -> Iterator["Part"]:
        if not self.is_open:
            return
        held = self._held
        if self.kind == "array":
            first = schemas.like(next(iter(held), None))
            for index, item in enumerate(held):
                yield Part(schemas.row(self.schema, index, first), item, self, index)
            return
        declared = self.schema.get("properties", {})
        others = self.schema.get("additionalProperties")
        for name in declared | dict.fromkeys(self.schema.get("required", [])) | held:
            yield Part(declared.get(name, others), held.get(name), self, name)
