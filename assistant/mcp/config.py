"""The usual `mcpServers` file."""

from typing import Literal, Self

from django.conf import settings
from pydantic import model_validator

from assistant.remote import credentials
from assistant.remote.config import Entry, Text, read
from project.core.text import canonical, sha256


class Server(Entry):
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

    @property
    def destination(self) -> str:
        """Where calls go, as a hash. A credential may be replaced at any time, so none counts."""
        place = self.mask([self.url, self.command, self.args, self.cwd])
        steering = [credentials.others(self.headers), credentials.others(self.env)]
        return sha256(canonical([place, steering]))


def servers() -> dict[str, Server]:
    path = settings.SAYSO_MCP_CONFIG
    return read(path, "mcpServers", Server) if path else {}
