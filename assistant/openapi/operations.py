"""The operations that a team has named, each as the definition that an admin reviews."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from django.utils.text import Truncator

from assistant.openapi import facts, parameters
from assistant.openapi.config import Api, Operation
from assistant.openapi.parameters import Parameter
from assistant.openapi.schemas import Converter, TooLargeError, writable
from assistant.openapi.specification import (
    Found,
    Specification,
    SpecificationError,
    UnusableError,
)
from assistant.remote.binding import letters, matching
from assistant.remote.definitions import MAX_BYTES, Listed, Listing
from assistant.tools.tool import Json
from project.core.text import json_text

# Each is a depth, and whether inner descriptions go. The first that is small enough is used.
DETAIL = [(12, False), (12, True), (4, True), (3, True), (2, True), (1, True), (0, True)]
# These say where a request goes, what it is or who sends it, so they are never the model's.
OUR_HEADERS = re.compile(
    r"accept.*|authorization|connection|content-.*|cookie|forwarded|host|proxy-.*|te|upgrade"
    r"|transfer-encoding|x-forwarded-.*|x-(http-)?method.*|x-(original|rewrite)-url"
)
LONGEST_DESCRIPTION, LONGEST_TITLE = 2000, 80


def listing(api: Api) -> tuple[Listing, list[str]]:
    """Its tools, and whatever the configuration asks for that the specification lacks."""
    specification = Specification(api.spec_path)
    definitions, mistakes, names = {}, [], set()
    for operation in api.operations:
        try:
            found = specification.find(operation.id)
            definitions[operation.name], own = _fitted(specification, found, api, operation)
            names |= own
            asked = [*operation.bind, *operation.fixed, *(operation.arguments or [])]
            mistakes += [f"{operation.name} has no parameter {n}" for n in _beyond(asked, own)]
        except SpecificationError as error:
            mistakes.append(str(error))
        except UnusableError as error:
            definitions[operation.name] = {
                "description": "",
                "parameters": {},
                "problem": str(error),
            }
    unused = _beyond([*api.bind, *api.fixed], names)
    mistakes += [f"no usable operation has a parameter {name}" for name in unused]
    mistakes += facts.attach(specification, api, definitions)
    # As they will read once stored, so that the two compare equal.
    stored = json.loads(json_text(definitions))
    return {name: Listed(definition, {}) for name, definition in stored.items()}, mistakes


def _beyond(asked: Iterable[str], known: set[str]) -> list[str]:
    return [name for name in asked if letters(name) not in known]


def _fitted(
    specification: Specification, found: Found, api: Api, operation: Operation
) -> tuple[Json, set[str]]:
    """Its definition, and the `letters` of all its parameters."""
    if not found.path.startswith("/") or ".." in re.split(r"[/\\]", unquote(found.path)):
        raise UnusableError("Its path leads outside the configured address.")
    for depth, is_terse in DETAIL:
        with suppress(TooLargeError, RecursionError):
            converter = Converter(specification, depth, is_terse=is_terse)
            taken, media_type = parameters.of(found, converter)
            taken = [one for one in taken if not _is_configured(one, api, operation)]
            definition = _definition(found, api, operation, taken, media_type)
            if shared := {name: writable(one) for name, one in converter.definitions.items()}:
                definition["parameters"]["$defs"] = shared
            try:
                size = len(json_text(definition).encode())
            except (TypeError, ValueError):
                raise UnusableError("It holds a value that JSON cannot.") from None
            # With room for its facts.
            if size <= MAX_BYTES - 2048:
                return definition, {letters(parameter.name) for parameter in taken}
    raise UnusableError('It is too large for a model. Choose among its "arguments".')


def _definition(
    found: Found, api: Api, operation: Operation, taken: list[Parameter], media_type: str
) -> Json:
    places, arguments = _arguments(taken, api, operation)
    definition = _words(found, operation) | arguments
    definition["request"] = {
        "destination": api.destination,
        "method": found.method,
        "path": found.path,
        "media_type": media_type,
        "places": places,
    }
    if operation.result is not None:
        definition["result"] = operation.result
    if operation.idempotency:
        definition["idempotency"] = operation.idempotency.model_dump()
    return definition


def _words(found: Found, operation: Operation) -> Json:
    texts = [str(found.operation.get(key) or "").strip() for key in ("summary", "description")]
    described = "\n\n".join(dict.fromkeys(filter(None, texts))) or f"{found.method} {found.path}"
    first_sentence = re.split(r"\.(?:\s|$)|\n", texts[0])[0]
    return {
        "title": operation.title or Truncator(first_sentence).chars(LONGEST_TITLE),
        "description": operation.description or described[:LONGEST_DESCRIPTION],
    }


def _arguments(taken: list[Parameter], api: Api, operation: Operation) -> tuple[Json, Json]:
    """Where each goes in a request, and a definition's `bind`, `fixed` and `parameters`."""
    names = [parameter.name for parameter in taken]
    bind = matching(api.bind | operation.bind, names)
    fixed = matching(api.fixed | operation.fixed, names)
    wanted = matching(dict.fromkeys(operation.arguments or []), names)
    places: Json = {}
    made: Json = {"bind": {}, "fixed": {}}
    fields, required = {}, []
    for parameter in taken:
        key, place = parameter.name, parameter.place
        is_set = key in bind or key in fixed
        is_needed = parameter.is_required or is_set
        if place["in"] == "header" and OUR_HEADERS.fullmatch(key.lower()) and not is_set:
            continue
        if place["in"] == "cookie" or place.get("style") in ("file", "matrix", "label"):
            if is_needed:
                raise UnusableError(
                    f"Its parameter {parameter.name} is of a kind that is not sent."
                )
            continue
        if not (is_needed or operation.arguments is None or key in wanted):
            continue
        # Providers allow few characters in a name, and /mcp adds an argument of its own.
        name = re.sub(r"[^a-zA-Z0-9_-]+", "_", parameter.name)[:50]
        while name in places or name in ("", "idempotency_key"):
            name = f"{place['in']}_{name}"
        places[name] = place
        if key in fixed and key not in bind:
            made["fixed"][name] = fixed[key]
            continue
        fields[name] = parameter.schema
        required += [name] if is_needed else []
        if key in bind:
            made["bind"][name] = bind[key]
    # Cards and summaries follow this order.
    fields = {name: fields[name] for name in [*required, *fields]}
    schema = {"type": "object", "properties": fields, "required": required}
    made["parameters"] = schema | {"additionalProperties": False}
    return places, {key: value for key, value in made.items() if value}


def _is_configured(parameter: Parameter, api: Api, operation: Operation) -> bool:
    """Whether every request has it already."""
    key = [operation.idempotency.header] if operation.idempotency else []
    sent = {"header": [*api.headers, *key], "query": [*api.query]}.get(parameter.place["in"], [])
    return letters(parameter.name) in map(letters, sent)
