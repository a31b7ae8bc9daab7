"""The usual `mcpServers` file, with secrets filled in from the environment."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from django.conf import settings
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class ConfigError(Exception):
    """The message never quotes a value: it may be a secret."""


def _filled_in(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if not os.environ.get(name) and default is None:
            raise ValueError(f"the variable {name} is not set")
        return os.environ.get(name) or default

    return VARIABLE.sub(value, text)


Text = Annotated[str, AfterValidator(_filled_in)]


class Server(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
    command: Text = ""
    args: list[Text] = []
    env: dict[str, Text] = {}
    cwd: Text | None = None
    url: Text = ""
    headers: dict[str, Text] = {}

    @model_validator(mode="after")
    def has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if self.url and not self.url.startswith(("https://", "http://")):
            raise ValueError('"url" must start with https:// or http://')
        return self


class _File(BaseModel):
    servers: dict[Annotated[str, Field(min_length=1, max_length=100)], dict[str, object]] = Field(
        alias="mcpServers"
    )


def servers() -> dict[str, Server]:
    return _read(settings.SAYSO_MCP_CONFIG) if settings.SAYSO_MCP_CONFIG else {}


@cache
def _read(path: Path) -> dict[str, Server]:
    name, found = "", {}
    try:
        file = _File.model_validate_json(path.expanduser().read_text(encoding="utf-8-sig"))
        for name, entry in file.servers.items():
            if not entry.get("disabled"):
                found[name] = Server.model_validate(entry)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"Save {path} as UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in [name, *first["loc"]] if part != "")
        problem = first["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{place or path}: {problem}") from None
    return found
