"""What OpenAI's two APIs share: the client, and the form of functions and schemas."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

import openai

from assistant.providers.base import Call, File, Request, ToolSpec
from assistant.providers.environment import read_key, read_url
from assistant.providers.hosted import Events, HostedProvider, Json, encode, watch, whole
from assistant.providers.schemas import prepare, without_stray_nulls
from assistant.providers.stored_calls import as_object, safe_name, safe_object

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = re.compile(r"(ft:)?(gpt-\d|o\d)")


class OpenAIProvider(HostedProvider):
    sdk_error = openai.APIError
    key_setting, address_setting = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    path: str
    stream_class = openai.Stream[Json]

    def __init__(self, model: str) -> None:
        url = read_url(self.address_setting, OPENAI_URL)
        key = read_key(self.key_setting, required=url.rstrip("/") == OPENAI_URL)
        super().__init__(model, key)
        self.is_openai = bool(OPENAI_MODEL.match(model))
        # The SDK insists on a key, even for a server that asks for none.
        self.client = openai.OpenAI(api_key=key or "none", base_url=url, max_retries=0)

    def send(self, body: Json, request: Request) -> Events:
        stream = self.client.post(
            self.path,
            content=encode(body),
            cast_to=object,
            options={"timeout": request.timeout, "security": {"bearer_auth": True}},
            stream=True,
            stream_cls=self.stream_class,
        )
        watch(stream.response, request)
        return stream


def function(tool: ToolSpec, *, strict: bool = True) -> Json:
    schema = prepare(tool.parameters, "openai")
    named = {"name": tool.name, "description": tool.description}
    if not strict:
        return named | {"parameters": schema.standard}
    # Always stated: Responses takes a missing `strict` for true.
    return named | {"parameters": schema.best, "strict": not schema.problem}


def as_meant(calls: list[Call], tools: Sequence[ToolSpec]) -> list[Call]:
    """Without the nulls that strict mode made the model write for what it left out."""
    schemas = {tool.name: tool.parameters for tool in tools}
    return [_as_meant(call, schemas[call.name]) if call.name in schemas else call for call in calls]


def _as_meant(call: Call, parameters: Json) -> Call:
    schema, given = prepare(parameters, "openai"), as_object(call.arguments) or {}
    meant = without_stray_nulls(given, schema.standard)
    if schema.problem or meant == given:
        return call
    return replace(call, arguments=encode(meant).decode())


def pdf_name(file: File) -> str:
    """A file's own name may end in anything."""
    return f"{whole(file.name).removesuffix('.pdf')}.pdf"


def output_format(output_schema: Json) -> Json:
    schema = prepare(output_schema, "openai", arguments=False)
    return {"name": "reply", "schema": schema.best, "strict": not schema.problem}


def caching(request: Request) -> Json:
    """The API takes 64 characters at most, and has no need to see our ids."""
    key = hashlib.sha256(request.cache_key.encode()).hexdigest()
    return {"prompt_cache_key": key} if request.cache_key else {}


def replayable(call: Call) -> Json:
    """Compatible servers parse past calls, and refuse a request with a malformed one."""
    arguments = whole(call.arguments)
    if as_object(arguments) is None:
        arguments = encode(safe_object(arguments)).decode()
    return {"name": safe_name(call.name), "arguments": arguments}
