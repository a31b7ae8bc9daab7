"""A short conversation that asks of a model all that Sayso will. Its tools do nothing."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

from django.conf import settings
from pydantic import BaseModel, ValidationError

from assistant.calls.results import NOT_DONE_YET
from assistant.loop import budget, snapshots
from assistant.models.calls import State
from assistant.profiles import language_models
from assistant.providers import errors, remedies
from assistant.providers.base import (
    Call,
    ModelTurn,
    Provider,
    ProviderError,
    Reply,
    Request,
    Result,
    ResultsTurn,
    Stop,
    ToolChoice,
    ToolSpec,
    Turn,
    Usage,
    UserTurn,
)
from assistant.providers.hosted import HostedProvider
from assistant.providers.stored_calls import as_object
from assistant.tools.tool import ACTION_UPDATE

SECONDS_PER_REQUEST = 120
SYSTEM = f"{snapshots.INSTRUCTIONS} {snapshots.RULES} Always quote a code that a result gives."
PARCEL = {
    "type": "object",
    "properties": {"parcel_id": {"type": "string", "description": "Such as P-100."}},
    "required": ["parcel_id"],
    "additionalProperties": False,
}
READ = ToolSpec("get_pickup_code", "Look up the pickup code of one parcel.", PARCEL)
WRITE = ToolSpec("return_parcel", "Send a parcel back to its sender.", PARCEL)
CODES = {"P-101": "7341", "P-102": "5826", "P-103": "9157"}
RETURN_CODE, DOOR_CODE = "4692", "3078"
# Over 4,096 tokens, which is the shortest prompt that some models will cache.
LONG_PROMPT_BYTES = 24_000
# With their makers' own models. Others cache when they can, or do not say whether they did.
MUST_CACHE = ("anthropic:", "openai:")
# After one of these, every other request would fail in the same way.
HOPELESS = (errors.DENIED, errors.NO_CREDIT, errors.NOT_FOUND, errors.UNREACHABLE, errors.TIMED_OUT)

STRONGER = "Choose a stronger model."
NO_TOOLS = "Choose a model that supports tool calls, and turn on the server's parser for them."
PARSER = "Turn on the server's reasoning parser."
TEMPLATE = f"Check that the server's chat template shows tools' results. If it does: {STRONGER}"

Verdict = Literal["ok", "note", "failed", "skipped"]


class Parcel(BaseModel):
    parcel_id: str
    kilograms: int


@dataclass(frozen=True)
class Line:
    name: str
    verdict: Verdict
    # None where the price or the use is not known.
    usd: Decimal | None = Decimal(0)
    tokens: int = 0
    problem: str = ""
    remedy: str = ""


class FindingError(Exception):
    def __init__(self, problem: str, remedy: str = "", verdict: Verdict = "failed") -> None:
        super().__init__(problem)
        self.remedy, self.verdict = remedy, verdict


class ModelCheck:
    def __init__(self, model: str, provider: Provider) -> None:
        self.model, self.provider = model, provider
        self.turns: list[Turn] = []
        self.pieces: list[str] = []
        self.used: list[Usage] = []
        self.is_paused = self.is_hopeless = False

    def lines(self) -> Iterator[Line]:
        steps = {
            "Streaming": self.streaming,
            "A read": self.read,
            "Parallel calls": self.parallel_calls,
            "A pause": self.pause,
            "A message during the pause": self.message_during_pause,
            "A late action_update": self.late_update,
            "Structured output": self.structured_output,
            "A cached second turn": self.cached_turn,
        }
        for name, step in steps.items():
            yield Line(name, "skipped") if self.is_hopeless else self._line(name, step)

    def streaming(self) -> None:
        is_wary = isinstance(self.provider, HostedProvider) and self.provider.habits.wary_for
        self._answer(UserTurn("Count from one to forty, in words."), may_call=False)
        if is_wary and len(self.pieces) < 2:
            # Sayso held that reply back, in case it was reasoning.
            self._answer(UserTurn("Count back down to one, in words."), may_call=False)
        if len(self.pieces) < 2:
            remedy = f"{remedies.PROXY} For a model that can reason: {PARSER}"
            raise FindingError("The reply came in one piece.", remedy)
        if not self.used[0].input_tokens:
            problem = "The server does not say how many tokens it used."
            raise FindingError(problem, "Sayso will estimate them for its budgets.", "note")

    def read(self) -> None:
        self._look_up("What is the pickup code of parcel P-101?", "P-101")

    def parallel_calls(self) -> None:
        if not settings.SAYSO_PARALLEL_CALLS:
            raise FindingError("SAYSO_PARALLEL_CALLS is off.", verdict="skipped")
        question = "What are the pickup codes of parcels P-102 and P-103? Look both up at once."
        self._look_up(question, "P-102", "P-103")

    def pause(self) -> None:
        self._calls("Send parcel P-101 back to its sender now. I am sure.", WRITE, "P-101")
        # As when a message closes a step whose call still waits for approval.
        state = State.AWAITING_APPROVAL
        message = f"{NOT_DONE_YET[state]} The outcome will follow; do not ask again."
        self.turns.append(_results({"status": state, "message": message}))
        self.is_paused = True

    def message_during_pause(self) -> None:
        self._need_pause()
        self._answer(UserTurn("Is that done yet?"))

    def late_update(self) -> None:
        self._need_pause()
        news = {
            "tool": WRITE.name,
            "state": State.SUCCEEDED,
            "result": {"return_code": RETURN_CODE},
            "arguments": {"parcel_id": "P-101"},
        }
        ours = ModelTurn(calls=[Call(ACTION_UPDATE, json.dumps({"action_id": "a" * 32}))])
        self._answer(ours, _results(news), quoting=[RETURN_CODE])

    def structured_output(self) -> None:
        turns = [UserTurn("Parcel P-104 weighs 12 kilograms.")]
        schema = Parcel.model_json_schema()
        text = self._send(Request("Extract the parcel.", turns, output_schema=schema)).text
        try:
            parcel = Parcel.model_validate_json(text)
        except ValidationError:
            remedy = "Choose a model and a server that support structured output."
            raise FindingError(f"The reply does not fit the schema: {text!r}", remedy) from None
        if parcel != Parcel(parcel_id="P-104", kilograms=12):
            raise FindingError(f"The reply has the wrong values: {text!r}", STRONGER)

    def cached_turn(self) -> None:
        room = min(LONG_PROMPT_BYTES, language_models.window_bytes(self.model) // 2)
        shelves = "".join(f"Shelf {n} holds the parcels of route {n + 7}. " for n in range(999))
        system = f"The door code is {DOOR_CODE}. Answer briefly. {shelves[:room]}"
        turns: list[Turn] = []
        # A cache may take a moment to fill, so it gets a third turn if it needs one.
        for question in ["What is the door code?", "Say it again.", "And once more."]:
            turns = [*turns, UserTurn(question)]
            turns.append(turn := self._send(Request(system, turns[:])))
            if len(turns) == 2 and DOOR_CODE not in turn.text:
                raise FindingError(
                    f"The model missed the start of a long prompt: {turn.text!r}",
                    "Raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH), "
                    "and set SAYSO_CONTEXT_WINDOW to match.",
                )
            if len(turns) > 2 and self.used[-1].cache_read_tokens:
                return
        is_makers = isinstance(self.provider, HostedProvider) and self.provider.is_makers
        raise FindingError(
            "No tokens were reported as read from a cache.",
            "Each turn may cost its whole prompt. Turn on caching at the server or gateway.",
            "failed" if is_makers and self.model.startswith(MUST_CACHE) else "note",
        )

    def _line(self, name: str, step: Callable[[], None]) -> Line:
        before, self.used = list(self.turns), []
        line = Line(name, "ok")
        try:
            step()
        except FindingError as found:
            line = Line(name, found.verdict, problem=str(found), remedy=found.remedy)
        except ProviderError as error:
            self.is_hopeless = str(error) in HOPELESS and not before
            remedy = (
                self.provider.remedy(error)
                if isinstance(self.provider, HostedProvider)
                else "Give the local model more memory and idle cores, or choose another model."
            )
            line = Line(name, "failed", problem=error.in_full, remedy=remedy)
        if line.verdict == "failed":
            # So that one fault does not fail the steps after it too.
            self.turns = before
        costs = [budget.cost(self.model, use) if use.input_tokens else None for use in self.used]
        usd = None if None in costs else sum(filter(None, costs), Decimal(0))
        tokens = sum(use.input_tokens + use.output_tokens for use in self.used)
        return replace(line, usd=usd, tokens=tokens)

    def _need_pause(self) -> None:
        if not self.is_paused:
            raise FindingError("There was no pause.", verdict="skipped")

    def _look_up(self, question: str, *parcels: str) -> None:
        codes = [CODES[parcel] for parcel in self._calls(question, READ, *parcels)]
        self._answer(_results(*({"pickup_code": code} for code in codes)), quoting=codes)

    def _calls(self, message: str, tool: ToolSpec, *parcels: str) -> list[str]:
        """Expect one call for each parcel, and give the parcels in the model's order."""
        turn = self._continue(UserTurn(message))
        if not turn.calls:
            raise FindingError(f"The model called no tool, and said: {turn.text!r}", NO_TOOLS)
        named: list[str] = []
        for call in turn.calls:
            arguments = as_object(call.arguments)
            if call.name != tool.name or arguments not in [{"parcel_id": p} for p in parcels]:
                problem = f"The model made a wrong call: {call.name} {call.arguments}"
                raise FindingError(problem, f"Check the server's parser for calls. {STRONGER}")
            named += (arguments or {}).values()
        if len(named) > len(set(named)):
            raise FindingError("The model made the same call twice.", STRONGER)
        if len(named) < len(parcels):
            remedy = "Set SAYSO_PARALLEL_CALLS=false, or choose a model that makes them."
            raise FindingError("The model made one call where two were asked for.", remedy)
        return named

    def _answer(self, *turns: Turn, quoting: Sequence[str] = (), may_call: bool = True) -> None:
        turn = self._continue(*turns, may_call=may_call)
        if turn.calls:
            problem = f"The model called {turn.calls[0].name} where it should have answered."
            raise FindingError(problem, TEMPLATE)
        if not all(code in turn.text for code in quoting):
            raise FindingError(f"The reply leaves out the tool's result: {turn.text!r}", TEMPLATE)

    def _continue(self, *turns: Turn, may_call: bool = True) -> ModelTurn:
        tools = [READ, WRITE, snapshots.ACTION_UPDATE_SPEC]
        choice = ToolChoice("auto" if may_call else "none", parallel=settings.SAYSO_PARALLEL_CALLS)
        turn = self._send(Request(SYSTEM, [*self.turns, *turns], tools, choice))
        self.turns += [*turns, turn]
        return turn

    def _send(self, request: Request) -> ModelTurn:
        request = replace(request, cache_key="models check")
        reply = language_models.complete(self._stream, request, seconds=SECONDS_PER_REQUEST)
        self.used.append(reply.usage)
        if reply.stop == Stop.TRUNCATED:
            remedy = "Raise the server's output limit, its context length and SAYSO_CONTEXT_WINDOW."
            raise FindingError("The reply ran out of tokens.", remedy)
        if reply.stop == Stop.REFUSED:
            raise FindingError("The model declined.", "Check the provider's content filter.")
        if not (reply.turn.text.strip() or reply.turn.calls):
            raise FindingError("The reply was empty.", "Check the server's chat template.")
        # Text that streamed and was then taken back came before a closing tag.
        shown = "".join(self.pieces)
        if "think>" in shown or shown.strip() != reply.turn.text.strip():
            raise FindingError("The reply shows the model's reasoning.", PARSER)
        return reply.turn

    def _stream(self, request: Request) -> Generator[str | Reply, None, None]:
        self.pieces = []
        with closing(self.provider.stream(request)) as events:
            for event in events:
                if event and isinstance(event, str):
                    self.pieces.append(event)
                yield event


def _results(*contents: dict[str, Any]) -> ResultsTurn:
    return ResultsTurn([Result(json.dumps(content)) for content in contents])
