"""Reading an OpenAPI 3 or Swagger 2 file. No other document is ever fetched."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from django.conf import settings

from assistant.providers.schemas import target
from assistant.tools.tool import Json

METHODS = ["get", "put", "post", "delete", "options", "head", "patch"]
# YAML 1.2, which OpenAPI asks for. In 1.1, NO is false, 12:30 is 750 and 2020-01-01 is no text.
SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?[0-9]+(\.[0-9]*([eE][-+]?[0-9]{1,2})?|[eE][-+]?[0-9]{1,2})",
    "merge": "<<",
}


class SpecificationError(Exception):
    """The file, or what the configuration asks of it, is wrong."""


class UnusableError(Exception):
    """One operation cannot be a tool."""


class Found(NamedTuple):
    method: str
    path: str
    operation: Json
    # Those of its path, which it may override.
    shared_parameters: Any


class Specification:
    def __init__(self, path: Path) -> None:
        self.document = document = _parse(path)
        if not isinstance(document, dict):
            raise SpecificationError(f"{path.name} is not an OpenAPI specification")
        version = str(document.get("openapi", document.get("swagger")))
        if not re.match(r"2(\.0)?$|3\.[01]\b", version):
            raise SpecificationError(f"{path.name} is not OpenAPI 3.0 or 3.1, or Swagger 2.0")
        self.is_swagger = version.startswith("2")
        self.operations: dict[str, list[Found]] = defaultdict(list)
        for found in self._all():
            for key in {f"{found.method} {found.path}", found.operation.get("operationId") or ""}:
                self.operations[str(key)].append(found)

    def find(self, key: str) -> Found:
        match self.operations.get(key) if key else None:
            case [found]:
                return found
            case [first, *_]:
                raise SpecificationError(
                    f'several operations are {key}: name one as "{first.method} {first.path}"'
                )
        close = get_close_matches(key, self.operations, n=1)
        hint = f" (there is {close[0]})" if close else ""
        raise SpecificationError(f"the specification has no operation {key}{hint}")

    def resolved(self, node: Any) -> Json:
        """The object that this is, or that it refers to."""
        seen = []
        while isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
            if not reference.startswith("#"):
                raise UnusableError("It refers to another document.")
            if reference in seen or (node := target(reference, self.document)) is None:
                raise UnusableError(f"Its reference {reference} leads nowhere.")
            seen.append(reference)
        return as_object(node)

    def _all(self) -> Iterator[Found]:
        for path, item in as_object(self.document.get("paths")).items():
            try:
                item = self.resolved(item)
            except UnusableError:
                continue
            for method in METHODS:
                if isinstance(item.get(method), dict):
                    yield Found(method.upper(), path, item[method], item.get("parameters"))


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: Any = {
        None: [(f"tag:yaml.org,2002:{t}", re.compile(f"(?:{SCALARS[t]})$")) for t in SCALARS]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """With every key as text, as in JSON: a status such as 200 is often left unquoted."""
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}


def _parse(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read((most := settings.SAYSO_MAX_SPEC_BYTES) + 1)
    except OSError as error:
        raise SpecificationError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > most:
        raise SpecificationError(f"{path.name} takes over {most} bytes (SAYSO_MAX_SPEC_BYTES)")
    try:
        if path.suffix.lower() == ".json":
            return json.loads(data)
        return yaml.load(data, _Loader)  # noqa: S506
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise SpecificationError(
            f"cannot read {path.name}: {' '.join(str(error).split())}"
        ) from None
