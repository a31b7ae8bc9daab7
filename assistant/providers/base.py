"""The neutral form of a conversation, and the interface that every provider implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

PDF = "application/pdf"
# A cautious average: most text takes four bytes to a token.
BYTES_PER_TOKEN = 3
# About what providers count for a scaled-down image, or for the picture of a page.
TOKENS_PER_PAGE = 2000
# With more images than this, Claude wants smaller ones.
MOST_FILES = 20


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Call:
    name: str
    # As the model wrote them, so possibly not JSON at all.
    arguments: str
    # Ours: 32 hex digits, unique and stable. Empty in a reply, until the loop stores it.
    id: str = ""


@dataclass(frozen=True)
class Result:
    content: str
    is_error: bool = False


@dataclass(frozen=True)
class File:
    name: str
    # image/jpeg, image/png or application/pdf.
    media_type: str
    # An image is already scaled down.
    data: bytes = field(repr=False)
    # Both for a PDF only.
    text: str = field(default="", repr=False)
    pages: int = 1

    @property
    def tokens(self) -> int:
        """An estimate, for when it is sent in full."""
        text_bytes = len(self.text.encode(errors="replace"))
        return self.pages * TOKENS_PER_PAGE + text_bytes // BYTES_PER_TOKEN


@dataclass(frozen=True)
class Sight:
    """What files one request may hold in full. By default, none."""

    kinds: frozenset[str] = frozenset()
    size: int = 0
    files: int = MOST_FILES


@dataclass(frozen=True)
class UserTurn:
    text: str
    files: Sequence[File] = ()


@dataclass(frozen=True)
class ModelTurn:
    text: str = ""
    calls: Sequence[Call] = ()
    # The provider's own items as JSON text, to be replayed verbatim. Empty when another
    # model or the application wrote the turn: then it is rebuilt from `text` and `calls`.
    items: str = ""


@dataclass(frozen=True)
class ResultsTurn:
    """One result for each call of the turn before, matched by position and never by id."""

    results: Sequence[Result]


Turn = UserTurn | ModelTurn | ResultsTurn


@dataclass(frozen=True)
class ToolChoice:
    mode: Literal["auto", "none", "required"] = "auto"
    # With "required": the one tool that must be called.
    name: str = ""
    parallel: bool = True


@dataclass(frozen=True)
class Request:
    system: str
    turns: Sequence[Turn]
    tools: Sequence[ToolSpec] = ()
    choice: ToolChoice = ToolChoice()
    # The reply's text must be JSON of this shape.
    output_schema: dict[str, Any] | None = None
    # Equal for requests that share a prefix.
    cache_key: str = ""
    # The longest silence to put up with, in seconds.
    timeout: float = 120
    # Called whenever bytes arrive, even keep-alives that make no event. Raising ends the request.
    on_activity: Callable[[], None] = field(default=lambda: None, compare=False)
    # Told about how many tokens have come so far, with reasoning and calls' arguments.
    on_output: Callable[[int], None] = field(default=lambda tokens: None, compare=False)


class Stop(StrEnum):
    DONE = "done"
    # Out of output tokens or context. A call in such a reply may be cut short.
    TRUNCATED = "truncated"
    # The model or a content filter declined.
    REFUSED = "refused"
    # The provider wants the turn sent back as it is, and will go on from there.
    PAUSED = "paused"


@dataclass(frozen=True)
class Usage:
    # The whole prompt, cached or not.
    input_tokens: int = 0
    # Reasoning included.
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    turn: ModelTurn
    stop: Stop = Stop.DONE
    usage: Usage = Usage()


def gettext_noop(message: str) -> str:
    """Mark a message for translation where it is shown. Django's own marker reads settings."""
    return message


class ProviderError(Exception):
    """A failed request. The message is fit for a chat user; `detail` is for operators."""

    is_logged = False

    def __init__(
        self,
        message: str,
        *,
        detail: str = "",
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.detail = detail
        self.retryable = retryable
        self.retry_after = retry_after

    @property
    def in_full(self) -> str:
        return f"{self} {self.detail}".strip()


class ContextOverflowError(ProviderError):
    """The history is too long for the model."""


class ReplayRefusedError(ProviderError):
    """The provider no longer accepts its own stored items; the neutral form will do."""


class ProviderSetupError(Exception):
    """A provider cannot be made. The message is one line that names the setting to mend."""


@dataclass(frozen=True)
class Status:
    state: Literal["preparing", "ready", "unavailable"]
    message: str = ""
    # From 0 to 1, where it is known.
    progress: float | None = None
    # What `message` was made from, for a page to translate.
    template: str = ""
    values: Mapping[str, "str | Status"] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.message

    @classmethod
    def unavailable(cls, template: str, /, **values: "str | Status") -> "Status":
        return cls("unavailable", template % values, None, template, values)

    @classmethod
    def preparing(cls, template: str, progress: float | None = None, /, **values: str) -> "Status":
        return cls("preparing", template % values, progress, template, values)


class Provider(ABC):
    """One model behind one wire protocol. Threads share an instance."""

    status = Status("ready")
    sight = Sight()
    # Both in tokens.
    context_window = 128_000
    max_output_tokens = 16_000

    def __init__(self, model: str) -> None:
        self.model = model

    @abstractmethod
    def stream(self, request: Request) -> Generator[str | Reply, None, None]:
        """Yield text as it arrives, then one `Reply`, or raise `ProviderError`.

        The reply comes only after the stream's successful last event. Events without text
        yield "", so that the caller can check its deadline; closing the generator abandons
        the request. A failed request is not retried here. A stream that passes
        `max_output_tokens` is cut, and its reply is `TRUNCATED`.
        """

    def start(self, on_status: Callable[[Status], None]) -> None:
        """Get ready without blocking, and report each change of `status`."""
        on_status(self.status)

    def close(self) -> None:  # noqa: B027 (most providers hold nothing)
        """Release whatever `start` took."""
