"""Chat Completions: OpenAI's older API, and that of Ollama, vLLM and most other servers."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from copy import copy

import openai
from openai._streaming import ServerSentEvent
from pydantic_core import from_json

from assistant.providers import errors, files, quirks
from assistant.providers.base import (
    PDF,
    Call,
    File,
    ModelTurn,
    ProviderError,
    ProviderSetupError,
    Reply,
    Request,
    ResultsTurn,
    Stop,
    Usage,
    UserTurn,
)
from assistant.providers.hosted import Events, Json, Text
from assistant.providers.openai_client import (
    OpenAIProvider,
    as_meant,
    caching,
    function,
    output_format,
    pdf_name,
    replayable,
)
from assistant.providers.quirks import Quirk
from assistant.providers.stored_calls import NO_SIGNATURE, CallIds, as_object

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
DONE = {"object": "[DONE]"}
# OpenRouter's kinds of reasoning that come in fragments, and the field that grows.
FRAGMENTED = {"reasoning.text": "text", "reasoning.summary": "summary"}


class _Stream(openai.Stream[Json]):
    """Passes on [DONE]. The SDK ends alike with it and without."""

    def _iter_events(self) -> Iterator[ServerSentEvent]:
        for event in super()._iter_events():
            if event.data.startswith("[DONE]"):
                yield ServerSentEvent(data=json.dumps(DONE))
            yield event


class ChatCompletions(OpenAIProvider):
    path = "/chat/completions"
    stream_class = _Stream

    def __init__(self, model: str) -> None:
        if ALWAYS_REASONS.match(model):
            raise ProviderSetupError(
                f"{model} cannot use tools on Chat Completions; set SAYSO_MODEL=openai:{model}."
            )
        super().__init__(model)
        self.quirks = quirks.expected_of(model)

    def exchange(self, request: Request) -> Generator[str | Reply, None, None]:
        """A name says little of the server behind it, so its refusals teach us its quirks."""
        known, has_spoken = self.quirks, False
        try:
            with closing(super().exchange(request)) as events:
                for event in events:
                    has_spoken = has_spoken or bool(event)
                    yield event
        except ProviderError as error:
            suspected = known | quirks.named_in(error.detail)
            if has_spoken or suspected == known:
                raise
        else:
            return
        # An error may quote a user's words, so others get only what has proved to work.
        trial = copy(self)
        trial.quirks = suspected
        yield from trial.exchange(request)
        self.quirks |= trial.quirks

    def body(self, request: Request) -> Json:
        system = request.system
        schema_in_prompt = request.output_schema and Quirk.REFUSES_JSON_SCHEMA in self.quirks
        if schema_in_prompt:
            schema_text = json.dumps(request.output_schema, ensure_ascii=False)
            system += f"\n\nAnswer with JSON that fits this JSON Schema:\n{schema_text}"
        messages = [{"role": "system", "content": system}] if system else []
        body: Json = {
            "model": self.model,
            "messages": messages + quirks.suited(self._messages(request), self.quirks),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        # Other servers may refuse a field that they do not know, so they get the common ones.
        if self.is_openai:
            body |= {"store": False, "max_completion_tokens": self.max_output_tokens}
            body |= caching(request)
        else:
            # Ollama ignores the newer name, and Mistral refuses it.
            body["max_tokens"] = self.max_output_tokens
        if request.tools:
            body |= self._tool_options(request)
        if schema_in_prompt:
            body["response_format"] = {"type": "json_object"}
        elif request.output_schema:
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
        ids = CallIds(r".{1,40}")
        for turn in request.turns:
            if isinstance(turn, UserTurn):
                content = list(files.content(turn, "text", _file)) if turn.files else turn.text
                yield {"role": "user", "content": content}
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
        # Gemini refuses a call that comes without its signature, unless told that it has none.
        if turn.calls and self.model.startswith("gemini"):
            unsigned = {"google": {"thought_signature": NO_SIGNATURE}}
            message["tool_calls"][0]["extra_content"] = unsigned
        return message

    def read(self, events: Iterable[Json], request: Request) -> Generator[str, None, Reply]:
        draft = _Draft(self.new_text(may_have_tags=True))
        finish, is_done, is_counted = "", False, False
        counts: Json = {}
        for event in events:
            choice = (event.get("choices") or [{}])[0]
            groq = event.get("x_groq") or {}
            if error := choice.get("error") or groq.get("error"):
                raise errors.from_body(error)
            delta = choice.get("delta") or {}
            counted = event.get("usage") or groq.get("usage") or choice.get("usage")
            counts = counted or counts
            # A count that comes with output, or before it, is only a running one.
            has_output = any(value for name, value in delta.items() if name != "role")
            is_counted = (is_counted or bool(counted)) and not has_output
            finish = choice.get("finish_reason") or finish
            is_done = event == DONE
            yield draft.add(delta)
        usage = _usage(counts)
        calls = [Call(c["name"], "".join(c["arguments"]) or "{}") for c in draft.calls]
        finish = finish or self._unstated_finish(draft, usage, has_ended=is_done and is_counted)
        if finish not in STOPS:
            raise errors.unusable(f"The reply ended with {finish!r}.")
        stop = Stop.REFUSED if draft.refused else STOPS[finish]
        tool_calls = [_tool_call(c) | d["kept"] for c, d in zip(calls, draft.calls, strict=True)]
        if self.is_openai:
            calls = as_meant(calls, request.tools)
        message = _message(str(draft.text), tool_calls) | draft.kept()
        return (yield from self.finish(request, draft.text, calls, message, stop, usage))

    def _unstated_finish(self, draft: "_Draft", usage: Usage, *, has_ended: bool) -> str:
        """It takes both signs: a gateway may add [DONE] to a cut stream, or count as it goes."""
        if not (has_ended and usage.output_tokens):
            raise errors.cut_off()
        if usage.output_tokens >= self.max_output_tokens:
            return "length"
        if not all(map(_is_complete, draft.calls)):
            raise errors.cut_off()
        return "stop"


class _Draft:
    """Gathers deltas. The SDK's own helper fails on several compatible servers."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.calls: list[Json] = []
        self.refused = False
        self._reasoning: list[str] = []
        self._details: list[Json] = []
        self._extra: Json = {}
        self._by_index: dict[int | None, Json] = {}

    def add(self, delta: Json) -> str:
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        if reasoning := delta.get("reasoning_content"):
            self._reasoning.append(reasoning)
        if details := delta.get("reasoning_details"):
            for detail in details:
                self._add_detail(detail)
        if reasoning or details or delta.get("reasoning"):
            self.text.reasoning_came_apart()
        self._extra = delta.get("extra_content") or self._extra
        self.refused |= bool(delta.get("refusal"))
        text = delta.get("content") or delta.get("refusal") or ""
        if isinstance(text, list):
            # Mistral's reasoning models send parts, with their thinking among them.
            text = "".join(part["text"] for part in text if part["type"] == "text")
        return self.text.add(text)

    def kept(self) -> Json:
        """Reasoning and signatures, which the server wants back under the same names."""
        kept = {
            "reasoning_content": "".join(self._reasoning),
            "reasoning_details": self._details,
            "extra_content": self._extra,
        }
        return {name: value for name, value in kept.items() if value}

    def _add_detail(self, detail: Json) -> None:
        """A signature is for a whole block, so its fragments must go back as one."""
        field = FRAGMENTED.get(detail.get("type", ""))
        last = self._details[-1] if self._details else {}
        if (
            field is None
            or any(last.get(key) != detail.get(key) for key in ("type", "index"))
            or (last.get("signature") and detail.get(field))
        ):
            self._details.append(detail)
            return
        text = (last.get(field) or "") + (detail.get(field) or "")
        last |= {name: value for name, value in detail.items() if value} | {field: text}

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
        arguments = given.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        call["arguments"].append(arguments)
        if fragment.get("extra_content"):
            call["kept"]["extra_content"] = fragment["extra_content"]


def _is_complete(call: Json) -> bool:
    return as_object("".join(call["arguments"])) is not None


def _file(file: File) -> Json:
    url = files.data_url(file)
    if file.media_type == PDF:
        return {"type": "file", "file": {"filename": pdf_name(file), "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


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
    # Kimi and Together have it outside the details.
    cached = details.get("cached_tokens") or usage.get("cached_tokens") or 0
    return Usage(prompt, output, cached, details.get("cache_write_tokens") or 0)
