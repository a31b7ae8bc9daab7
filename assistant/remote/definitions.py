"""What a server says of a tool, made fit for models and for validation."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from assistant.remote import schemas
from assistant.tools.tool import ArgumentsError, Json
from project.core.text import json_text, sha256

MAX_NAME = 64
MAX_BYTES = 32 * 1024
MOST_PROBLEMS = 10


@dataclass(frozen=True)
class Listed:
    # All that a review covers: `description` and `parameters`, which a model reads, `bind` if
    # anything is bound, and whatever else its source needs to call it.
    definition: Json
    hints: Json

    def is_still(self, stored: Json) -> bool:
        """One that was stored with no destination takes the first that is listed."""
        if "destination" in self.definition:
            stored = {"destination": self.definition["destination"]} | stored
        return self.definition == stored


Listing = dict[str, Listed]


def local_name(server: str, tool: str) -> str:
    """A name that every provider allows, and that no other server's tool can have."""
    name = f"{server}__{tool}"
    is_plain = re.fullmatch(r"[a-zA-Z][a-zA-Z0-9-]*(_[a-zA-Z0-9-]+)*", server)
    if is_plain and re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{MAX_NAME}}}", name):
        return name
    # A plain server's name never begins with an underscore.
    safe = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return f"_{safe[: MAX_NAME - 10]}_{sha256(json_text([server, tool]))[:8]}"


def problem(definition: Json) -> str:
    """Why the tool cannot be offered, or "". One such schema would fail every model request."""
    if "problem" in definition:
        return str(definition["problem"])[:200]
    if len(json_text(definition).encode()) > MAX_BYTES:
        return f"Its definition takes over {MAX_BYTES} bytes."
    try:
        schema = schemas.modern(definition["parameters"])
        is_valid = schemas.is_valid(schema)
    except RecursionError:
        is_valid = False
    if not is_valid:
        return "Its schema is not valid JSON Schema."
    if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum"}:
        return "Its schema is not a single object."
    if schemas.refers_outside(schema):
        return "Its schema refers to another document."
    return ""


def validator(schema: Json) -> Callable[[Json], Json]:
    """A tool's `validate`. Defaults are filled in, so that reviewers see all that is sent."""
    checker = schemas.checker(schema)

    def validate(arguments: Json) -> Json:
        defaults = {
            name: field["default"]
            for name, field in schema.get("properties", {}).items()
            if isinstance(field, dict) and field.get("default") is not None
        }
        # Some servers give a default that their own schema refuses.
        for candidate in [defaults | arguments, arguments]:
            if checker.is_valid(candidate):
                return candidate
        errors = list(checker.iter_errors(arguments))[:MOST_PROBLEMS]
        problems: dict[str, str] = {}
        for error in errors:
            place = ".".join(map(str, error.absolute_path))
            problems[place] = f"{problems.get(place, '')} {error.message[-200:]}.".strip()
        raise ArgumentsError(problems)

    return validate
