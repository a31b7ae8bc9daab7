"""From a tool's arguments to an HTTP request. No value can leave the place that it was given."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

import httpx2

from assistant.openapi.config import HEADER_VALUE, Api
from assistant.openapi.parameters import FORM, MULTIPART, PLACEHOLDER, TEXT
from assistant.remote import binding
from assistant.tools.tool import ArgumentsError, Json
from project.core.text import json_text

# Encoding is not enough: many servers decode a path, some twice, before they split it.
LEAVES_ITS_SEGMENT = re.compile(r"^\.{0,2}(;|$)|[/\\\x00-\x1f]|%(2[e5f]|5c)", re.IGNORECASE)


def check(definition: Json, arguments: Json) -> None:
    """Refuse values that fit the schema, and yet could not be sent as they were meant."""
    places = definition["request"]["places"]
    bound = [places[name].get("name", name) for name in definition.get("bind", {})]
    binding.refuse_inner(bound, arguments)
    fixed = {places[name].get("name", name): None for name in definition.get("fixed", {})}
    for name, value in arguments.items():
        place = places[name]
        if place["in"] == "path" and LEAVES_ITS_SEGMENT.search(_joined(place, value)):
            raise ArgumentsError({name: "It must be one part of a path: no slash, nor only dots."})
        if place["in"] == "header" and value is not None:
            if not HEADER_VALUE.fullmatch(_joined(place, value)):
                raise ArgumentsError({name: "It must be one line of ASCII."})
        elif isinstance(value, dict) and ("name" not in place or _is_spread(place)):
            for key in value:
                if binding.matching(fixed, [key, key.partition("[")[0]]):
                    raise ArgumentsError({name: f"It must not hold {key}, which is set for you."})


def build(api: Api, definition: Json, arguments: Json, idempotency_key: str) -> httpx2.Request:
    check(definition, arguments)
    request, values = definition["request"], arguments | definition.get("fixed", {})

    def given(where: str) -> list[tuple[Json, Any]]:
        return [
            (place, values[name])
            for name, place in request["places"].items()
            # Only a body can say null.
            if place["in"] == where and name in values
            if where == "body" or values[name] is not None
        ]

    parts = {
        place["name"]: quote(_joined(place, value), safe=",") for place, value in given("path")
    }
    template = request["path"].partition("#")[0]
    path, _, own_query = PLACEHOLDER.sub(lambda found: parts[found[1]], template).partition("?")
    pairs = [pair for one in given("query") for pair in _pairs(*one) if pair[0] not in api.query]
    encoded = urlencode([*pairs, *api.query.items()], quote_via=quote)
    query = "&".join(filter(None, [own_query, encoded]))

    headers = httpx2.Headers({"Accept": "application/json, */*;q=0.5", "User-Agent": "Sayso"})
    headers.update({place["name"]: _joined(place, value) for place, value in given("header")})
    body = _body(request["media_type"], given("body"), request["places"])
    if "content" in body:
        headers["Content-Type"] = request["media_type"]
    headers.update(api.headers)
    if idempotency := definition.get("idempotency"):
        headers[idempotency["header"]] = idempotency_key
    url = f"{api.url}{path}?{query}" if query else f"{api.url}{path}"
    try:
        return httpx2.Request(request["method"], url, headers=headers, **body)
    except httpx2.InvalidURL:
        raise ArgumentsError({"": "They do not fit in an address."}) from None


def _body(media_type: str, given: list[tuple[Json, Any]], places: Json) -> Json:
    is_whole = {"in": "body"} in places.values()
    if not media_type or (is_whole and not given):
        return {}
    content = given[0][1] if is_whole else {place["name"]: value for place, value in given}
    if media_type not in (FORM, MULTIPART):
        return {"content": _text(content) if media_type == TEXT else json_text(content)}
    fields = [({"name": name}, content[name]) for name in content] if is_whole else given
    if media_type == MULTIPART:
        parts = [
            (p["name"], item) for p, v in fields for item in (v if isinstance(v, list) else [v])
        ]
        return {"files": [(name, (None, _text(item))) for name, item in parts]}
    # An object keeps its name, or its fields could pass for the form's own.
    named = [(p | {"style": "deepObject"} if isinstance(v, dict) else p, v) for p, v in fields]
    return {"content": urlencode([pair for one in named for pair in _pairs(*one)])}


def _pairs(place: Json, value: Any) -> Iterator[tuple[str, str]]:
    name = place["name"]
    if not isinstance(value, dict | list) or "separator" in place or place.get("style") == "json":
        yield name, _joined(place, value)
    elif place.get("style") == "deepObject":
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pairs(place | {"name": f"{name}[{key}]"}, item)
    elif isinstance(value, dict):
        yield from ((key, _joined({}, item)) for key, item in value.items())
    else:
        yield from ((name, _text(item)) for item in value)


def _is_spread(place: Json) -> bool:
    """Whether an object's fields become parameters of their own."""
    return place["in"] == "query" and not place.keys() & {"style", "separator"}


def _joined(place: Json, value: Any) -> str:
    if place.get("style") == "json":
        return json_text(value)
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    separator: str = place.get("separator", ",")
    return separator.join(map(_text, value)) if isinstance(value, list) else _text(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json_text(value)
