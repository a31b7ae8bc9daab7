"""What the channels need to know about a piece of news. Each app has a subclass for its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import Model, QuerySet

from project.runtime.models import Message

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True)
class News(ABC, Generic[Row]):
    """A message from the outbox, with the row that it is about."""

    # The entry of a message's details that holds the row's id. It tells whose news that is.
    key: ClassVar[str]
    # The name of the page that lists such rows.
    list_page: ClassVar[str]

    message: Message
    about: Row

    @property
    def topic(self) -> str:
        return str(self.message.details["topic"])

    @classmethod
    @abstractmethod
    def rows(cls) -> QuerySet[Row]:
        """Where to find them. News of a row that has gone is dropped."""

    @abstractmethod
    def is_fresh(self) -> bool:
        """Asked just before sending: people are not told of what has been dealt with since."""

    @abstractmethod
    def text(self) -> str:
        """One line for people, with nothing in it that a customer or a model wrote."""

    @abstractmethod
    def path(self) -> str:
        """The page for people to open."""

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """For the webhook, and the same on every try."""

    @abstractmethod
    def record(self, kind: str, **details: Any) -> None:
        """Add an audit event about the row."""
