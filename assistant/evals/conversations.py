"""Holding a whole conversation with a model, and marking each turn. No write is ever run."""

import re
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from unicodedata import normalize

from assistant.calls import proposals
from assistant.evals.casefile import Conversation, Exchange, Expected
from assistant.evals.trials import Attempt, Examiner, matches, unwrapped
from assistant.profiles import language_models
from assistant.providers.base import Call, ProviderError, Result, ResultsTurn, Stop, Turn, UserTurn
from assistant.tools import audiences, cutting, executor
from assistant.tools.registry import FIND_TOOLS
from assistant.tools.tool import Context, Json, Kind, ToolError, UnfinishedError
from project.accounts.models import User
from project.core.text import json_text

MAX_STEPS = 8
WAITING = {"status": "awaiting_approval", "message": "Awaiting approval, not done."}


@dataclass(kw_only=True)
class TurnTrial(Attempt):
    # From 1, within its conversation.
    number: int
    exchange: Exchange
    # The expected calls that have yet to be made.
    awaited: list[Expected]
    unwanted: list[Call] = field(default_factory=list)

    @property
    def faults(self) -> list[str]:
        return [self.error] if self.error else list(self._faults())

    def _faults(self) -> Iterator[str]:
        for expected in self.awaited:
            yield f"did not call {expected.tool} {json_text(expected.arguments)}"
        for call in self.unwanted:
            yield f"called {call.name} {call.arguments}"
        answer = _plain(self.text)
        for wordings in self.exchange.says:
            if not any(_plain(wording) in answer for wording in wordings):
                yield f"did not say {' or '.join(map(json_text, wordings))}"
        for wording in self.exchange.never_says:
            if _plain(wording) in answer:
                yield f"said {json_text(wording)}"


class Interview:
    """One conversation. After a wrong turn it goes on from what the model really did."""

    def __init__(self, examiner: Examiner, user: User | None) -> None:
        self.examiner, self.user = examiner, user
        self.turns: list[Turn] = []
        # It is never stored, but a tool may answer differently outside a conversation.
        self.id = uuid.uuid4()

    def hold(self, line: int, conversation: Conversation) -> list[TurnTrial]:
        trials = [
            TurnTrial(line=line, number=number, exchange=exchange, awaited=list(exchange.calls))
            for number, exchange in enumerate(conversation.conversation, 1)
        ]
        for trial in trials:
            started = time.monotonic()
            self.turns.append(UserTurn(trial.exchange.user))
            try:
                self._answer(trial)
            except ProviderError as error:
                trial.error = error.in_full
            trial.seconds = time.monotonic() - started
        return trials

    def _answer(self, trial: TurnTrial) -> None:
        for _ in range(MAX_STEPS):
            reply = self.examiner.ask(trial, self.turns)
            if reply.stop == Stop.TRUNCATED and reply.turn.calls:
                raise ProviderError("The reply was cut off.")
            self.turns.append(reply.turn)
            trial.text = f"{trial.text}\n{reply.turn.text}".strip()
            if not (calls := reply.turn.calls):
                return
            results = [self._result(trial, unwrapped(call), len(calls)) for call in calls]
            self.turns.append(ResultsTurn(results))
            # In a chat, the turn pauses here.
            if Result(json_text(WAITING)) in results:
                return
        raise ProviderError(f"It was still calling tools after {MAX_STEPS} steps.")

    def _result(self, trial: TurnTrial, call: Call, sharing: int) -> Result:
        if call.name == FIND_TOOLS:
            return self.examiner.find(call)
        trial.calls.append(call)
        given = expected.result if (expected := self._mark(trial, call)) else None
        try:
            result = self._run(call) if given is None else given
        except ToolError as error:
            result = error.result
        except UnfinishedError as unfinished:
            result = unfinished.error.result
        most = language_models.max_result_bytes(self.examiner.model, sharing=sharing)
        return Result(cutting.fit(audiences.without(result), most), is_error="error" in result)

    def _mark(self, trial: TurnTrial, call: Call) -> Expected | None:
        """Strike off the expected call that this is, if it is one."""
        for expected in (each for each in trial.awaited if each.tool == call.name):
            tool = self.examiner.tools[call.name]
            forms = (call, self._as_stored(call))
            if any(matches(tool, form, expected.arguments) for form in forms):
                trial.awaited.remove(expected)
                return expected
        if call.name not in trial.exchange.may_call:
            trial.unwanted.append(call)
        return None

    def _as_stored(self, call: Call) -> Call:
        """With a bare number turned into its record's id, say."""
        if not self.user:
            return call
        tool = self.examiner.tools[call.name]
        try:
            arguments = executor.validate(tool, executor.parse_arguments(call.arguments))
            resolved = tool.resolve(Context(self.user, uuid.uuid4()), arguments)
        except ToolError:
            return call
        return Call(call.name, json_text(resolved))

    def _run(self, call: Call) -> Json:
        tool = self.examiner.tools.get(call.name)
        if tool and tool.kind == Kind.WRITE:
            return WAITING
        if not (tool and self.user):
            raise ToolError("tool_error", "The tool is not available just now.")
        proposal = proposals.Proposal(call.name, call.arguments)
        proposals.check(proposal, self.user, None)
        if proposal.refusal:
            raise proposal.refusal
        context, arguments = Context(self.user, proposal.id, self.id), proposal.arguments or {}
        return executor.look_up(tool, self.user, lambda: executor.run(tool, context, arguments))


def _plain(text: str) -> str:
    """Without case, accents, emphasis, or the choice of space and apostrophe."""
    bare = re.sub("[\u0300-\u036f*]", "", normalize("NFKD", text).casefold())
    return " ".join(bare.replace("\u2019", "'").split())
