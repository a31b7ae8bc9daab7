"""Where tools come from. `SAYSO_TOOL_SOURCES` lists them, and the first with a name wins."""

from abc import ABC, abstractmethod

from django.conf import settings
from django.utils.module_loading import import_string

from assistant.tools.tool import Tool


class SourceError(Exception):
    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(problem)
        self.setting = setting


class Source(ABC):
    # Another server defines its tools, so they come and go, and are kept in the database.
    is_remote = False

    @abstractmethod
    def tools(self) -> dict[str, Tool]:
        """Those in use. This asks no server."""

    @abstractmethod
    def check(self) -> None:
        """Raise `SourceError` if it is wrongly set up. This needs no database."""


def listed() -> list[Source]:
    return [import_string(path)() for path in settings.SAYSO_TOOL_SOURCES]


def any_remote() -> bool:
    return any(source.is_remote for source in listed())
