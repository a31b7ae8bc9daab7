"""Chat Completions: OpenAI's older API, and that of Ollama, vLLM and most other servers."""

import re
from collections.abc import Generator, Iterable, Iterator

import openai
from pydantic_core import from_json

from assistant.providers import errors
from assistant.providers.base import (
    Call,
    ModelTurn,
    ProviderSetupError,
    Reply,
    Request,
    ResultsTurn,
    Stop,
    Usage,
    UserTurn,
)
from assistant.providers.hosted import Events, Json, Text, make_reply
from assistant.providers.openai_client import (
    OpenAIProvider,
    caching,
    function,
    output_format,
    replayable,
)
from assistant.providers.stored_calls import NO_SIGNATURE, CallIds, as_object

OPENAI_MODEL = re.compile(r"(ft:)?(gpt-\d|o\d)")
# On this API, these take tools only with reasoning off, and some cannot turn it off.
NO_TOOLS_WHILE_REASONING = re.compile(r"gpt-(5\.[46]|6)")
ALWAYS_REASONS = re.compile(r"gpt-6.*-astra|gpt-6\.[1-9]-sol")
REFUSES_THE_LIMIT = re.compile(
    r"max_(completion_|new_)?tokens|output tokens|(in|for) the (completion|output)"
)
WANTS_THE_NEW_NAME = re.compile(r"use \W*max_completion_tokens", re.IGNORECASE)
STOPS = {
    "length": Stop.TRUNCATED,
    "model_length": Stop.TRUNCATED,
    "content_filter": Stop.REFUSED,
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "end_turn"), Stop.DONE),
}


class ChatCompletions(OpenAIProvider):
    path = "/chat/completions"

    def __init__(self, model: str) -> None:
        if ALWAYS_REASONS.match(model):
            raise ProviderSetupError(
                f"{model} cannot use tools on Chat Completions; set SAYSO_MODEL=openai:{model}."
            )
        super().__init__(model)
        # Other servers may refuse a field that they do not know, so they get the common ones.
        self.is_openai = bool(OPENAI_MODEL.match(model))

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": self.model,
            "messages": list(self._messages(request)),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if self.is_openai:
            body |= {"store": False, "max_completion_tokens": self.max_output_tokens}
            body |= caching(request)
        else:
            # Ollama ignores the newer name, and Mistral refuses it.
            body["max_tokens"] = self.max_output_tokens
        if request.tools:
            body |= self._tool_options(request)
        if request.output_schema:
            schema = output_format(request.output_schema)
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def send(self, body: Json, request: Request) -> Events:
        try:
            return super().send(body, request)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if not REFUSES_THE_LIMIT.search(error.message):
                raise
            again = {name: value for name, value in body.items() if not name.startswith("max_")}
            # Otherwise the server has room for less than the limit, and will stop by itself.
            if WANTS_THE_NEW_NAME.search(error.message):
                again["max_completion_tokens"] = self.max_output_tokens
        return super().send(again, request)

    def _tool_options(self, request: Request) -> Json:
        choice = request.choice
        functions = [function(tool, strict=self.is_openai) for tool in request.tools]
        options: Json = {"tools": [{"type": "function", "function": f} for f in functions]}
        if choice.mode == "required" and choice.name:
            options["tool_choice"] = {"type": "function", "function": {"name": choice.name}}
        elif choice.mode != "auto":
            options["tool_choice"] = choice.mode
        if not choice.parallel:
            options["parallel_tool_calls"] = False
        if NO_TOOLS_WHILE_REASONING.match(self.model):
            options["reasoning_effort"] = "none"
        return options

    def _messages(self, request: Request) -> Iterator[Json]:
        if request.system:
            yield {"role": "system", "content": request.system}
        ids = CallIds(r".{1,40}")
        for turn in request.turns:
            if isinstance(turn, UserTurn):
                yield {"role": "user", "content": turn.text}
            elif isinstance(turn, ResultsTurn):
                for call_id, result in ids.answer(turn.results):
                    yield {"role": "tool", "tool_call_id": call_id, "content": result.content}
            elif turn.text or turn.calls:
                message = from_json(turn.items) if turn.items else self._rebuild(turn)
                for call in message.get("tool_calls", ()):
                    call["id"] = ids.claim(call["id"])
                yield message

    def _rebuild(self, turn: ModelTurn) -> Json:
        message = _message(turn.text, [_tool_call(call) for call in turn.calls])
        # These two refuse a call that comes without its reasoning, unless told that it has none.
        if turn.calls and "deepseek" in self.model.lower():
            message["reasoning_content"] = ""
        if turn.calls and self.model.startswith("gemini"):
            unsigned = {"google": {"thought_signature": NO_SIGNATURE}}
            message["tool_calls"][0]["extra_content"] = unsigned
        return message

    def read(self, events: Iterable[Json], request: Request) -> Generator[str, None, Reply]:
        draft = _Draft()
        finish = ""
        usage: Json = {}
        for event in events:
            usage = event.get("usage") or usage
            choice = (event.get("choices") or [{}])[0]
            finish = choice.get("finish_reason") or finish
            yield draft.add(choice.get("delta") or {})
        if not finish:
            raise errors.cut_off()
        if finish not in STOPS:
            raise errors.unusable(f"The reply ended with {finish!r}.")
        stop = Stop.REFUSED if draft.refused else STOPS[finish]
        text = str(draft.text)
        calls = [Call(c["name"], "".join(c["arguments"]) or "{}") for c in draft.calls]
        tool_calls = [_tool_call(c) | d["kept"] for c, d in zip(calls, draft.calls, strict=True)]
        message = _message(text, tool_calls) | draft.kept
        if calls and "deepseek" in self.model.lower():
            message.setdefault("reasoning_content", "")
        return make_reply(text, calls, message, stop, _usage(usage))


class _Draft:
    """Gathers deltas. The SDK's own helper fails on several compatible servers."""

    def __init__(self) -> None:
        self.text = Text()
        self.calls: list[Json] = []
        self.refused = False
        # Reasoning and signatures, which the server wants back under the same names.
        self.kept: Json = {}
        self._by_index: dict[int | None, Json] = {}

    def add(self, delta: Json) -> str:
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        for name in ("reasoning_content", "reasoning_details"):
            if part := delta.get(name):
                self.kept[name] = self.kept[name] + part if name in self.kept else part
        if delta.get("extra_content"):
            self.kept["extra_content"] = delta["extra_content"]
        self.refused |= bool(delta.get("refusal"))
        text = delta.get("content") or delta.get("refusal") or ""
        if isinstance(text, list):
            # Mistral's reasoning models send parts, with their thinking among them.
            text = "".join(part["text"] for part in text if part["type"] == "text")
        return self.text.add(text)

    def _add_fragment(self, fragment: Json) -> None:
        index, call_id = fragment.get("index"), fragment.get("id") or ""
        given = fragment.get("function") or {}
        call = self._by_index.get(index)
        # Some servers number no call, or every call 0. A name then starts the next one, if it
        # comes with another id, or with none after whole arguments.
        if call is None or (
            given.get("name")
            and call["name"]
            and (call_id != call["kept"]["id"] if call_id else _is_complete(call))
        ):
            call = self._by_index[index] = {"name": "", "arguments": [], "kept": {"id": call_id}}
            self.calls.append(call)
        call["name"] = call["name"] or given.get("name") or ""
        call["arguments"].append(given.get("arguments") or "")
        if fragment.get("extra_content"):
            call["kept"]["extra_content"] = fragment["extra_content"]


def _is_complete(call: Json) -> bool:
    return as_object("".join(call["arguments"])) is not None


def _message(text: str, tool_calls: list[Json]) -> Json:
    if tool_calls:
        return {"role": "assistant", "content": text or None, "tool_calls": tool_calls}
    return {"role": "assistant", "content": text}


def _tool_call(call: Call) -> Json:
    return {"id": "", "type": "function", "function": replayable(call)}


def _usage(usage: Json) -> Usage:
    prompt = usage.get("prompt_tokens") or 0
    details = usage.get("prompt_tokens_details") or {}
    # Gemini counts reasoning in the total alone.
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return Usage(
        prompt, output, details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    )
