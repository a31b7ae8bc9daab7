"""The file that `SAYSO_OPENAPI_CONFIG` names."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

import httpx2
from django.conf import settings
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    model_validator,
)

from assistant.remote import credentials
from assistant.remote.binding import Identity
from assistant.remote.config import VARIABLE, Entry, Text, read
from assistant.tools.tool import Json
from project.core.text import canonical, json_text, sha256

HEADER_NAME = r"^[\w!#$%&'*+.^`|~-]+$"
HEADER_VALUE = re.compile(r"[!-~]+( +[!-~]+)*")


def _without_variables(values: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if VARIABLE.search(json_text(values)):
        raise ValueError("these are shown and recorded, so they cannot come from the environment")
    return values


def _fits_a_header(text: str) -> str:
    if not HEADER_VALUE.fullmatch(text):
        raise ValueError("a header takes one line of ASCII, with no space at either end")
    return text


def _base_address(text: str) -> str:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("https", "http") or not url.host:
        raise ValueError("give an address that starts with https:// or http://")
    if url.userinfo or re.search("[?#]", text):
        raise ValueError('put credentials and parameters in "headers" or "query"')
    return text.rstrip("/")


Fixed = Annotated[dict[str, JsonValue], AfterValidator(_without_variables)]
HeaderName = Annotated[str, Field(pattern=HEADER_NAME)]


class Closed(BaseModel):
    # A misspelt "bind" must not pass in silence.
    model_config = ConfigDict(extra="forbid")


class Idempotency(Closed):
    header: HeaderName
    # How long the server remembers a key.
    seconds: PositiveInt


class Facts(Closed):
    operation: str
    fields: list[str] = Field(min_length=1)
    # By the read's argument, the write's that fills it, where their names differ.
    arguments: dict[str, str] = {}


class Operation(Closed):
    # Its operationId, or its method and path.
    id: str
    name: str = ""
    title: str = ""
    description: str = ""
    # The optional parameters that the model may give. By default, all.
    arguments: list[str] | None = None
    # The fields of its reply that the model and the requester get.
    result: list[str] | None = None
    bind: dict[str, Identity] = {}
    fixed: Fixed = {}
    facts: Facts | None = None
    idempotency: Idempotency | None = None

    @model_validator(mode="after")
    def has_a_name(self) -> Self:
        self.name = self.name or self.id
        return self


def _as_object(operation: Any) -> Any:
    return {"id": operation} if isinstance(operation, str) else operation


class Api(Entry, Closed):
    spec: Text
    url: Annotated[Text, AfterValidator(_base_address)]
    headers: dict[HeaderName, Annotated[Text, AfterValidator(_fits_a_header)]] = Field(
        {}, repr=False
    )
    query: dict[str, Text] = Field({}, repr=False)
    operations: list[Annotated[Operation, BeforeValidator(_as_object)]] = Field(
        min_length=1, max_length=1000
    )
    fixed: Fixed = {}

    @model_validator(mode="after")
    def is_consistent(self) -> Self:
        if "://" in self.spec:
            raise ValueError('"spec" is a file: download the specification, and give its path')
        names = Counter(operation.name for operation in self.operations)
        for operation in self.operations:
            if names[operation.name] > 1:
                raise ValueError(f"two operations are named {operation.name}")
            facts = operation.facts
            if facts and (facts.operation == operation.name or facts.operation not in names):
                raise ValueError(f'the facts of {operation.name} must name another of "operations"')
        return self

    @property
    def spec_path(self) -> Path:
        folder = Path(settings.SAYSO_OPENAPI_CONFIG or "").expanduser().parent
        return folder / Path(self.spec).expanduser()

    @property
    def destination(self) -> Json:
        """Where requests go, for a definition. A hash, since an address may hold a secret."""
        steering = [credentials.others(self.headers), credentials.others(self.query)]
        return {
            "host": httpx2.URL(self.url).host,
            "sha256": sha256(canonical([self.url, steering])),
        }


def apis() -> dict[str, Api]:
    path = settings.SAYSO_OPENAPI_CONFIG
    return read(path, "apis", Api) if path else {}
