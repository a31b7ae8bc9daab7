"""All that an operation takes, whether in its path, query, headers or body."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from assistant.openapi.schemas import Converter, writable
from assistant.openapi.specification import Found, UnusableError, as_list, as_object
from assistant.tools.tool import Json
from project.core.text import json_text

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
JSON = "application/json"
TEXT = "text/plain"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# What joins a list's entries, by `style` or by Swagger's `collectionFormat`.
SEPARATORS = {"spaceDelimited": " ", "ssv": " ", "pipeDelimited": "|", "pipes": "|", "tsv": "\t"}


class Parameter(NamedTuple):
    # `in` and `name`, and how it is written. A body that is one argument has no name.
    place: Json
    schema: Json
    is_required: bool

    @property
    def name(self) -> str:
        return str(self.place.get("name", "body"))


def of(found: Found, converter: Converter) -> tuple[list[Parameter], str]:
    """Its parameters, and its body's media type if it has a body."""
    specification = converter.specification
    listed = [*as_list(found.shared_parameters), *as_list(found.operation.get("parameters"))]
    # Some files forget to declare a part of the path.
    implied = [{"in": "path", "name": n, "type": "string"} for n in PLACEHOLDER.findall(found.path)]
    declared = {
        (str(one.get("in")), str(one.get("name"))): one
        for one in [*implied, *map(specification.resolved, listed)]
    }
    parameters = [
        _parameter(one, converter)
        for (where, name), one in declared.items()
        if where in ("query", "header", "cookie")
        or (where == "path" and f"{{{name}}}" in found.path)
    ]
    if specification.is_swagger:
        types = found.operation.get("consumes") or specification.document.get("consumes")
        body = _swagger_body(list(declared.values()), as_list(types))
    else:
        body = specification.resolved(found.operation.get("requestBody"))
    content = as_object(body.get("content"))
    if not content or found.method in ("GET", "HEAD"):
        return parameters, ""
    if not (chosen := _media_type(content)):
        if body.get("required"):
            raise UnusableError("Its body is not JSON, a form or plain text.")
        return parameters, ""
    key, media_type = chosen
    fields = _fields(as_object(content[key]), media_type, bool(body.get("required")), converter)
    return [*parameters, *fields], media_type


def _parameter(declared: Json, converter: Converter) -> Parameter:
    where = declared["in"]
    place = {"in": where, "name": str(declared.get("name"))}
    source = declared.get("schema", declared)
    for media in as_object(declared.get("content")).values():
        source, place["style"] = as_object(media).get("schema"), "json"
    schema = writable(converter.convert(source, level=1))
    notes = [declared.get("description") or schema.get("description")]
    if (default := as_object(source).get("default")) is not None:
        notes.append(f"(Default: {json_text(default)})")
    if any(notes):
        schema["description"] = " ".join(str(note).strip() for note in notes if note)
    is_required = where == "path" or declared.get("required") is True
    style = _style(declared, converter) if where == "query" or "style" in declared else {}
    return Parameter(place | style, schema, is_required)


def _style(declared: Json, converter: Converter) -> Json:
    """Nothing where a list repeats its name, and an object's fields stand alone."""
    if converter.specification.is_swagger:
        style = declared.get("collectionFormat", "csv")
        is_joined = declared.get("type") == "array" and style != "multi"
    else:
        style = declared.get("style", "form")
        if style in ("deepObject", "matrix", "label"):
            return {"style": style}
        is_joined = not declared.get("explode", style == "form")
    return {"separator": SEPARATORS.get(str(style), ",")} if is_joined else {}


def _swagger_body(declared: list[Json], media_types: list[Any]) -> Json:
    """As OpenAPI 3 would write it."""
    for one in declared:
        if one.get("in") == "body":
            content = {str(name): {"schema": one.get("schema")} for name in media_types or [JSON]}
            return {"content": content, "required": one.get("required")}
    fields = {str(one.get("name")): one for one in declared if one.get("in") == "formData"}
    if not fields:
        return {}
    schema = {"properties": fields, "required": [n for n in fields if fields[n].get("required")]}
    media_type = MULTIPART if MULTIPART in media_types and FORM not in media_types else FORM
    return {"content": {media_type: {"schema": schema, "encoding": fields}}}


def _media_type(content: Json) -> tuple[str, str] | None:
    """The key that suits best, and the type to send."""
    bare = {key.partition(";")[0].strip().lower(): key for key in content}
    # A list of edits cannot be bound or reviewed field by field, so it comes after other JSON.
    others = sorted((n for n in bare if n.endswith("json")), key=lambda n: "json-patch" in n)
    for name in [JSON, *others, "*/*", FORM, MULTIPART, TEXT]:
        if name in bare:
            return bare[name], JSON if "*" in name else name
    return None


def _fields(
    media: Json, media_type: str, is_required: bool, converter: Converter
) -> Iterator[Parameter]:
    schema = writable(converter.convert(media.get("schema")))
    # As FastAPI writes a body that may be left out.
    match schema.get("anyOf"):
        case [{"properties": _} as only, {"type": "null"}]:
            schema = only
    if media_type == TEXT:
        schema = {"type": "string"}
    options = [*schema.get("anyOf", []), *schema.get("allOf", [])]
    is_closed = schema.get("additionalProperties") is False
    if not (schema.get("properties") or is_closed) or any("properties" in one for one in options):
        is_form = media_type in (FORM, MULTIPART)
        yield Parameter(
            {"in": "body"}, schema | ({"type": "object"} if is_form else {}), is_required
        )
        return
    for name, field in schema.get("properties", {}).items():
        place = {"in": "body", "name": name}
        if media_type != MULTIPART and (encoding := as_object(media.get("encoding")).get(name)):
            place |= _style(as_object(encoding), converter)
        elif (
            media_type == MULTIPART
            and (as_object(field.get("items")) or field).get("format") == "binary"
        ):
            place["style"] = "file"
        yield Parameter(place, field, name in schema.get("required", []))
