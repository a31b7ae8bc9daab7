"""Cases, one JSON object a line. docs/evals.md describes the format."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from assistant.providers.base import Call, ModelTurn, Result, ResultsTurn, Turn, UserTurn
from assistant.tools.tool import Json, Kind, Tool
from project.core.text import json_text

MOST_PROBLEMS = 10


class CaseFileError(Exception):
    pass


class Earlier(BaseModel):
    """One item of a case's history."""

    model_config = ConfigDict(extra="forbid")

    user: str = ""
    assistant: str = ""
    tool: str = ""
    arguments: Json = {}
    result: Any = None

    @model_validator(mode="after")
    def is_one_thing(self) -> Self:
        if sum(bool(text.strip()) for text in (self.user, self.assistant, self.tool)) != 1:
            raise ValueError('give one of "user", "assistant" and "tool"')
        return self

    def turns(self) -> Iterator[Turn]:
        if self.user:
            yield UserTurn(self.user)
        elif self.assistant:
            yield ModelTurn(self.assistant)
        else:
            is_error = isinstance(self.result, dict) and "error" in self.result
            yield ModelTurn(calls=[Call(self.tool, json_text(self.arguments))])
            yield ResultsTurn([Result(json_text(self.result), is_error)])


class Case(BaseModel):
    # Other keys are the author's own notes.
    model_config = ConfigDict(extra="allow")

    # None where the model goes on from the history's last result.
    message: str | None
    tool: str | None
    arguments: Json | None = None
    history: list[Earlier] = []

    @model_validator(mode="after")
    def can_be_asked(self) -> Self:
        for key in self.model_extra or {}:
            if meant := get_close_matches(key.lower(), ["arguments", "history"], cutoff=0.8):
                raise ValueError(f'write "{meant[0]}" in place of "{key}"')
        if self.history and not self.history[0].user:
            raise ValueError('the history must begin with "user"')
        goes_on = self.message is None and self.history and self.history[-1].tool
        if not goes_on and not (self.message or "").strip():
            raise ValueError("give a message, or null after a history that ends with a tool")
        if self.arguments and self.tool is None:
            raise ValueError("arguments need a tool")
        return self

    def turns(self) -> list[Turn]:
        earlier = [turn for item in self.history for turn in item.turns()]
        return [*earlier, UserTurn(self.message)] if self.message else earlier


class Expected(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: str
    arguments: Json = {}
    # Without one, a read is run and a write waits for approval.
    result: Json | None = None


Words = Annotated[str, Field(pattern=r"\S")]
# Any one of them will do.
Wordings = Annotated[
    list[Words],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Exchange(BaseModel):
    """One turn of a conversation."""

    model_config = ConfigDict(extra="forbid")

    user: Words
    calls: list[Expected] = []
    may_call: list[str] = []
    says: list[Wordings] = []
    never_says: list[Words] = []


class Conversation(BaseModel):
    # Other keys are the author's own notes.
    model_config = ConfigDict(extra="allow")

    conversation: list[Exchange] = Field(min_length=1)


def read(
    path: Path, tools: Collection[Tool], *, may_run_reads: bool = False
) -> dict[int, Case | Conversation]:
    """The cases by line number. Every line is checked before any is paid for."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise CaseFileError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise CaseFileError(f"{path}, line {number}: save the file as UTF-8.") from None

    by_name = {tool.name: tool for tool in tools}
    cases, problems = {}, []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                cases[number] = _parse(line, by_name, may_run_reads)
            except CaseFileError as error:
                problems.append(f"{path}, line {number}: {error}.")
    if problems or not cases:
        raise CaseFileError("\n".join(problems[:MOST_PROBLEMS]) or f"{path} holds no cases.")
    return cases


def _parse(line: str, tools: dict[str, Tool], may_run_reads: bool) -> Case | Conversation:
    case = _validated(line)
    try:
        json_text(case.model_dump())
    except ValueError:
        raise CaseFileError("a number is NaN or infinite") from None
    if isinstance(case, Case):
        if case.tool is not None:
            _check_call(tools, case.tool, case.arguments or {})
        return case
    for exchange in case.conversation:
        for name in exchange.may_call:
            _check_call(tools, name, {})
        for call in exchange.calls:
            _check_call(tools, call.tool, call.arguments)
            if tools[call.tool].kind == Kind.READ and call.result is None and not may_run_reads:
                raise CaseFileError(f'give {call.tool} a "result", or run it with --user')
    return case


def _validated(line: str) -> Case | Conversation:
    try:
        fields = TypeAdapter(Json).validate_json(line)
        # A single message may have a note of this name.
        is_whole = "conversation" in fields and "message" not in fields
        return Conversation.model_validate(fields) if is_whole else Case.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").replace("at line 1 col", "at col")
        place = ".".join(map(str, first["loc"]))
        raise CaseFileError(f"{place}: {problem}" if place else problem) from None


def _check_call(tools: dict[str, Tool], name: str, arguments: Json) -> None:
    if name not in tools:
        raise CaseFileError(f'no tool is named "{name}"')
    schema = tools[name].parameters
    unknown = arguments.keys() - schema.get("properties", {}).keys()
    if unknown and schema.get("additionalProperties") is False:
        raise CaseFileError(f'{name} has no argument named "{min(unknown)}"')
