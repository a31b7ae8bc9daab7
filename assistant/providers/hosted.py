"""What every model behind an HTTP API shares."""

import logging
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from typing import Any

import httpx2
from pydantic_core import to_json

from assistant.providers import errors, files, output_limit, prices, remedies
from assistant.providers.base import (
    Call,
    ModelTurn,
    Provider,
    ProviderError,
    Reply,
    Request,
    Sight,
    Stop,
    Usage,
)
from assistant.providers.environment import stated_lacks, stated_window
from assistant.providers.stored_calls import as_object
from assistant.providers.think_tags import Answer, Habits

logger = logging.getLogger(__name__)

Json = dict[str, Any]
Events = AbstractContextManager[Iterable[Json]]

LONGEST_DETAIL = 2000
# OpenAI quotes the two ends of a wrong key.
MASKED_KEY = re.compile(r"[\w-]+\*{4,}[\w-]*")
# Some servers quote the request, with its files.
BASE64 = re.compile(r"[A-Za-z0-9+/]{100,}")


class HostedProvider(Provider):
    """Sends JSON through an official SDK, and reads the events as plain dictionaries.

    The SDKs' typed methods walk the whole history on every request and build a model for every
    event. A raw body avoids that, and keeps their authentication, transport and errors.
    """

    sdk_error: type[Exception]
    # The names of its environment variables.
    key_setting: str
    address_setting: str
    # As Base64 these are a third larger, and Claude takes 32 MB in all.
    file_bytes = 20_000_000

    def __init__(self, model: str, key: str) -> None:
        super().__init__(model)
        self._key = key
        address = os.environ.get(self.address_setting, "").strip()
        self.context_window = stated_window() or prices.listed_window(
            model, address, self.context_window
        )
        self.max_output_tokens = min(self.max_output_tokens, self.context_window // 4)
        self.is_makers = bool(prices.CLOSED.match(model))
        lacks = {"reasoning"} if self.is_makers else stated_lacks()
        self.habits = Habits(model, may_reason="reasoning" not in lacks)
        self.sight = Sight(files.KINDS - lacks, self.file_bytes)

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    def send(self, body: Json, request: Request) -> Events: ...

    @abstractmethod
    def read(self, events: Iterable[Json], request: Request) -> Generator[str, None, Reply]:
        """Yield each event's text, and return the reply."""

    def stream(self, request: Request) -> Generator[str | Reply, None, None]:
        shown: list[str] = []
        try:
            with closing(self._with_files(request)) as events:
                for event in events:
                    if isinstance(event, str):
                        shown.append(event)
                    yield event
        except output_limit.OverLimitError:
            yield Reply(ModelTurn("".join(shown)), Stop.TRUNCATED)
        except ProviderError as error:
            detail = error.detail.replace(self._key, "[key]") if self._key else error.detail
            error.detail = MASKED_KEY.sub("[key]", BASE64.sub("…", detail)[:LONGEST_DETAIL])
            words = remedies.for_the_log(error, request.turns) or error
            logger.warning("%s: %s To mend it: %s", self.model, words, self.remedy(error))
            error.is_logged = True
            # The SDK's exception may quote the key, so it stays out of tracebacks.
            raise error from None

    def remedy(self, error: ProviderError) -> str:
        return remedies.remedy(error, key=self.key_setting, address=self.address_setting)

    def new_text(self, *, may_have_tags: bool) -> "Text":
        return Text(self.habits.new_answer() if may_have_tags else None)

    def finish(
        self,
        request: Request,
        text: "Text",
        calls: list[Call],
        items: Any,
        stop: Stop,
        usage: Usage,
    ) -> Generator[str, None, Reply]:
        """Yield the text that was kept back in vain, and return the reply."""
        said = str(text)
        if answer := text.answer:
            yield whole(answer.end(is_final=stop is Stop.DONE and not calls))
            # In structured output, any tags are inside its strings.
            if not (request.output_schema and as_object(said) is not None):
                self.habits.learn(answer)
                said = str(answer)
        kept = [] if stop is Stop.REFUSED else calls
        made = tuple(Call(whole(call.name), whole(call.arguments)) for call in kept)
        return Reply(ModelTurn(whole(said), made, _to_replay(items, stop)), stop, usage)

    def _with_files(self, request: Request) -> Generator[str | Reply, None, None]:
        """A file that is refused would fail every later turn too, so go on with fewer."""
        sight, unsupported, has_spoken = self.sight, frozenset[str](), False
        while True:
            sent = files.readable(request, self, sight)
            try:
                with closing(self.exchange(sent)) as events:
                    for event in events:
                        has_spoken = has_spoken or bool(event)
                        if isinstance(event, Reply) and unsupported:
                            self.sight = replace(self.sight, kinds=self.sight.kinds - unsupported)
                        yield event
                return
            except ProviderError as error:
                less = files.after_refusal(error, files.held_by(sent), sight)
                if has_spoken or less is None:
                    raise
                logger.warning("%s refused a request with files, so it gets fewer.", self.model)
                # Only the change that works is kept, and only if no single file was at fault.
                is_general = not self.is_makers and files.UNSUPPORTED.search(error.detail)
                dropped = frozenset(map(files.kind_of, files.held_by(sent))) - less.kinds
                sight, unsupported = less, dropped if is_general else frozenset()

    def exchange(self, request: Request) -> Generator[str | Reply, None, None]:
        body = self.body(request)
        try:
            with self.send(body, request) as events:
                limited = output_limit.within_limit(
                    events, self.max_output_tokens, request.on_output
                )
                reply = yield from self.read(limited, request)
        except (self.sdk_error, httpx2.HTTPError) as error:
            raise errors.from_exception(error) from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise errors.unusable(f"Malformed stream: {type(error).__name__}: {error}") from error
        yield reply


class _Watched(httpx2.SyncByteStream):
    def __init__(self, stream: Any, on_activity: Callable[[], None]) -> None:
        self._stream, self._on_activity = stream, on_activity

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            yield chunk
            self._on_activity()

    def close(self) -> None:
        self._stream.close()


def watch(response: httpx2.Response, request: Request) -> None:
    """Report every chunk. The SDKs drop comments, of which a stream could send no end."""
    response.stream = _Watched(response.stream, request.on_activity)


class Text:
    """A reply's text as it came. A blank line parts one block or message from the next."""

    def __init__(self, answer: Answer | None = None) -> None:
        self.answer = answer
        self._pieces: list[str] = []
        self._part: int | None = None

    def add(self, piece: str, part: int | None = None) -> str:
        """Return the piece as it should be shown."""
        if not piece:
            return ""
        if self._pieces and part != self._part:
            piece = f"\n\n{piece}"
        self._part = part
        self._pieces.append(piece)
        return whole(self.answer.add(piece) if self.answer else piece)

    def reasoning_came_apart(self) -> None:
        if self.answer:
            self.answer.reasoning_came_apart()

    def __str__(self) -> str:
        return "".join(self._pieces)


def _to_replay(items: Any, stop: Stop) -> str:
    """Only a turn that ended well keeps its items: half a signed block is refused on replay."""
    if items and stop in (Stop.DONE, Stop.PAUSED):
        # Encoding fails on half a surrogate pair, which no request can carry either.
        with suppress(ValueError):
            return encode(items).decode()
    return ""


def whole(text: str) -> str:
    """JSON can carry half a surrogate pair; UTF-8, and so the database, cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null")
