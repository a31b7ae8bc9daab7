"""Putting a case to a model and marking its choice. No tool is run, of either kind."""

import re
import time
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from django.conf import settings
from django.utils import timezone

from assistant.evals.casefile import Case
from assistant.loop import budget, dates
from assistant.loop.snapshots import Prompt
from assistant.profiles import language_models
from assistant.providers.base import (
    Call,
    ProviderError,
    Reply,
    Request,
    Result,
    ResultsTurn,
    Stop,
    Turn,
    Usage,
    UserTurn,
)
from assistant.tools import cutting, executor, large_catalogue
from assistant.tools.registry import FIND_TOOLS
from assistant.tools.tool import Json, Tool, ToolError

MAX_TRIES = 3
MAX_PAUSE_SECONDS = 60
MAX_SEARCHES = 3
NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass(kw_only=True)
class Attempt:
    """What a model did with one message, and at what cost."""

    line: int
    calls: list[Call] = field(default_factory=list)
    text: str = ""
    # Why there is no whole reply, if there is none.
    error: str = ""
    # One for each request.
    usages: list[Usage] = field(default_factory=list)
    usd: Decimal | None = Decimal(0)
    seconds: float = 0


@dataclass(kw_only=True)
class Trial(Attempt):
    case: Case
    has_right_arguments: bool = False

    @property
    def chosen(self) -> str | None:
        """A second tool beside the right one makes it another choice."""
        return " + ".join(sorted({call.name for call in self.calls})) or None

    @property
    def has_right_tool(self) -> bool:
        return not self.error and self.chosen == self.case.tool


@dataclass(frozen=True)
class Examiner:
    model: str
    prompt: Prompt
    tools: dict[str, Tool]

    def try_case(self, line: int, case: Case) -> Trial:
        trial, started = Trial(line=line, case=case), time.monotonic()
        try:
            reply = self._choice(trial)
        except ProviderError as error:
            trial.error = error.in_full
        else:
            trial.calls, trial.text = list(map(unwrapped, reply.turn.calls)), reply.turn.text
            if reply.stop == Stop.TRUNCATED and trial.calls:
                trial.error = "The reply was cut off."
        if case.tool and trial.has_right_tool:
            tool, wanted = self.tools[case.tool], case.arguments or {}
            trial.has_right_arguments = all(matches(tool, c, wanted) for c in trial.calls)
        trial.seconds = time.monotonic() - started
        return trial

    def _choice(self, trial: Trial) -> Reply:
        """The first reply that is not just a search of the catalogue."""
        turns = trial.case.turns()
        reply = self.ask(trial, turns)
        for _ in range(MAX_SEARCHES):
            if {call.name for call in reply.turn.calls} != {FIND_TOOLS}:
                break
            turns += [reply.turn, ResultsTurn(list(map(self.find, reply.turn.calls)))]
            reply = self.ask(trial, turns)
        return reply

    def find(self, call: Call) -> Result:
        most = language_models.max_result_bytes(self.model)
        finder = large_catalogue.finder(self.tools.values())
        try:
            arguments = executor.validate(finder, executor.parse_arguments(call.arguments))
        except ToolError as error:
            return Result(cutting.fit(error.result, most), is_error=True)
        found = large_catalogue.find(arguments["query"], self.tools.values())
        return Result(cutting.fit(found, most))

    def ask(self, trial: Attempt, turns: list[Turn]) -> Reply:
        choice = self.prompt.step_choice(is_first=isinstance(turns[-1], UserTurn))
        system = dates.with_date(self.prompt.system, timezone.now())
        request = Request(system, turns, self.prompt.tools, choice, cache_key="eval")
        request = replace(request, timeout=settings.SAYSO_TURN_SECONDS)
        reply = _with_retries(self.model, request)
        usd = budget.cost(self.model, reply.usage)
        trial.usages.append(reply.usage)
        trial.usd = None if usd is None or trial.usd is None else trial.usd + usd
        return reply


def _with_retries(model: str, request: Request) -> Reply:
    failures = 0
    while True:
        try:
            return language_models.complete(language_models.provider(model).stream, request)
        except ProviderError as error:
            failures += 1
            if not error.retryable or failures == MAX_TRIES:
                raise
            pause = 2**failures if error.retry_after is None else error.retry_after
            time.sleep(min(pause, MAX_PAUSE_SECONDS))


def unwrapped(call: Call) -> Call:
    try:
        return Call(*large_catalogue.unwrap(call.name, call.arguments))
    except ToolError:
        return call


def matches(tool: Tool, call: Call, wanted: Json) -> bool:
    """Whether the arguments are valid, and hold every wanted value as written or as validated."""
    try:
        given = executor.parse_arguments(call.arguments)
        validated = executor.validate(tool, given)
    except ToolError:
        return False
    return all(
        _is_same(value, given.get(name)) or _is_same(value, validated.get(name))
        for name, value in wanted.items()
    )


def _is_same(wanted: Any, value: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(value, dict):
        return all(_is_same(item, value.get(name)) for name, item in wanted.items())
    if isinstance(wanted, list) and isinstance(value, list):
        return len(wanted) == len(value) and all(map(_is_same, wanted, value))
    # 10 is the amount "10.00", but the code "007" is not "7".
    are_codes = all(isinstance(text, str) and text.isdigit() for text in (wanted, value))
    if NUMBER.fullmatch(str(wanted)) and NUMBER.fullmatch(str(value)) and not are_codes:
        return Decimal(str(wanted)) == Decimal(str(value))
    if isinstance(wanted, str) and isinstance(value, str):
        return normalize("NFC", wanted) == normalize("NFC", value)
    return bool(wanted == value)
