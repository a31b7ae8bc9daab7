"""Google's Interactions API for Gemini, used without storing anything there."""

import base64
import json
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import httpx2
from pydantic_core import from_json

from assistant.providers import errors, files
from assistant.providers.base import (
    PDF,
    Call,
    File,
    ModelTurn,
    ProviderSetupError,
    Reply,
    Request,
    ResultsTurn,
    Stop,
    Turn,
    Usage,
    UserTurn,
)
from assistant.providers.environment import read_key, read_url
from assistant.providers.hosted import HostedProvider, Json, encode, watch
from assistant.providers.schemas import standard
from assistant.providers.stored_calls import NO_SIGNATURE, NOTHING, OPENING, CallIds, as_sent

try:
    from google import genai

    # The public `google.genai.errors.APIError` does not catch this API's errors.
    from google.genai._interactions import APIError
except ImportError as error:
    raise ProviderSetupError(
        "A gemini: model needs the google-genai package: pip install google-genai."
    ) from error

UNSIGNED = {"type": "thought", "signature": base64.b64encode(NO_SIGNATURE.encode()).decode()}
STOPS = {
    "completed": Stop.DONE,
    "requires_action": Stop.DONE,
    "incomplete": Stop.TRUNCATED,
    "budget_exceeded": Stop.TRUNCATED,
    "requires_continuation": Stop.TRUNCATED,
}
BLOCKED = re.compile(r"safety|prohibited_content|blocklist|recitation|spii", re.IGNORECASE)


class GeminiInteractions(HostedProvider):
    sdk_error = APIError
    key_setting, address_setting = "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    context_window = 1_000_000
    # A request may have 20 MB, with these as Base64.
    file_bytes = 12_000_000

    def __init__(self, model: str) -> None:
        key = read_key(self.key_setting, "GEMINI_API_KEY")
        url = read_url(self.address_setting, "https://generativelanguage.googleapis.com/")
        super().__init__(model, key)
        self.client = genai.Client(
            vertexai=False,
            api_key=key,
            http_options={"base_url": url, "retry_options": {"attempts": 1}},
        )

    @contextmanager
    def send(self, body: Json, request: Request) -> Iterator[Iterable[Json]]:
        # `extra_body` goes out as it is, while typed arguments are validated item by item.
        stream: Any = self.client.interactions.create(
            model=self.model,
            stream=True,
            extra_body=body,
            timeout=request.timeout,
            automatic_continuation=False,
        )
        with stream:
            watch(stream.response, request)
            # The SDK's own iterator defines a new Pydantic class for every event.
            events = httpx2.EventSource(stream.response)
            yield (json.loads(event.data) for event in events if event.data not in ("", "[DONE]"))

    def body(self, request: Request) -> Json:
        steps = list(_thoughts_first(_steps(request.turns)))
        if not steps or steps[0]["type"] != "user_input":
            steps.insert(0, _spoken("user_input", OPENING))
        config: Json = {"max_output_tokens": self.max_output_tokens}
        body: Json = {"input": steps, "store": False, "generation_config": config}
        if request.system:
            body["system_instruction"] = request.system
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": standard(tool.parameters),
                }
                for tool in request.tools
            ]
            choice = request.choice
            config["tool_choice"] = "any" if choice.mode == "required" else choice.mode
            if choice.mode == "required" and choice.name:
                config["tool_choice"] = {"allowed_tools": {"mode": "any", "tools": [choice.name]}}
        if request.output_schema:
            body["response_format"] = {
                "type": "text",
                "mime_type": "application/json",
                "schema": standard(request.output_schema),
            }
        return body

    def read(self, events: Iterable[Json], request: Request) -> Generator[str, None, Reply]:
        by_index: dict[int, Json] = {}
        text = self.new_text(may_have_tags=not self.is_makers)
        ending: Json = {}
        failure: Json = {}
        for event in events:
            piece = ""
            match event.get("event_type"):
                case "step.start":
                    step = by_index[event["index"]] = event["step"]
                    if step["type"] == "thought":
                        text.reasoning_came_apart()
                    if step["type"] == "model_output":
                        piece = "".join(part.get("text", "") for part in step.get("content", ()))
                case "step.delta":
                    piece = _add_delta(by_index[event["index"]], event["delta"])
                case "interaction.completed":
                    ending = event["interaction"]
                case "error":
                    failure = event.get("error") or event
            yield text.add(piece, part=event.get("index"))
        stop = _stop(ending, failure)
        steps = list(by_index.values())
        call_steps = [step for step in steps if step["type"] == "function_call"]
        if not request.choice.parallel and len(call_steps) > 1:
            # The API has no switch for this. The model can make the other calls next.
            steps = [s for s in steps if s["type"] != "function_call" or s is call_steps[0]]
            call_steps = call_steps[:1]
        calls = [_finish_call(step) for step in call_steps]
        steps = [s for s in steps if s["type"] != "model_output" or s.get("content")]
        usage = _usage(ending.get("usage", {}))
        return (yield from self.finish(request, text, calls, steps, stop, usage))


def _steps(turns: Sequence[Turn]) -> Iterator[Json]:
    ids = CallIds(r".+")
    names: dict[str, str] = {}
    for turn in turns:
        if isinstance(turn, UserTurn) and turn.files:
            yield {"type": "user_input", "content": list(files.content(turn, "text", _file))}
        elif isinstance(turn, UserTurn):
            yield _spoken("user_input", turn.text or NOTHING)
        elif isinstance(turn, ResultsTurn):
            for call_id, result in ids.answer(turn.results):
                yield {
                    "type": "function_result",
                    "call_id": call_id,
                    "name": names[call_id],
                    "result": result.content or NOTHING,
                    "is_error": result.is_error,
                }
        elif turn.text or turn.calls:
            steps = from_json(turn.items) if turn.items else _rebuild(turn)
            if turn.calls and not any(step.get("signature") for step in steps):
                yield UNSIGNED
            for step in steps:
                if step["type"] == "function_call":
                    step["id"] = ids.claim(step.get("id", ""))
                    names[step["id"]] = step["name"]
                yield step


def _thoughts_first(steps: Iterable[Json]) -> Iterator[Json]:
    """Neighbouring steps of the model's are one turn, and one with a thought must open with one.

    So a call of ours that follows an answer needs the placeholder before that answer too.
    """
    for _, group in groupby(steps, lambda step: step["type"] in ("user_input", "function_result")):
        turn = list(group)
        if turn[0]["type"] != "thought" and any(step["type"] == "thought" for step in turn):
            yield UNSIGNED
        yield from turn


def _spoken(kind: str, text: str) -> Json:
    return {"type": kind, "content": [{"type": "text", "text": text}]}


def _file(file: File) -> Json:
    kind = "document" if file.media_type == PDF else "image"
    return {"type": kind, "mime_type": file.media_type, "data": files.encoded(file)}


def _rebuild(turn: ModelTurn) -> list[Json]:
    steps = [_spoken("model_output", turn.text)] if turn.text else []
    return steps + [{"type": "function_call", **as_sent(call, "arguments")} for call in turn.calls]


def _add_delta(step: Json, delta: Json) -> str:
    """Add to a step, and return whatever text the user should see."""
    match delta["type"]:
        case "text" if step["type"] == "model_output" and delta["text"]:
            step["content"] = step.get("content") or [{"type": "text", "text": ""}]
            step["content"][-1]["text"] += delta["text"]
            return str(delta["text"])
        case "thought_signature":
            step["signature"] = delta["signature"]
        case "thought_summary":
            step.setdefault("summary", []).append(delta["content"])
        case "arguments_delta":
            step["written"] = step.get("written", "") + delta.get("arguments", "")
    return ""


def _finish_call(step: Json) -> Call:
    """Take the call as it was written, and leave the step fit to send back."""
    arguments = step.pop("written", "") or encode(step.get("arguments", {})).decode()
    call = Call(step.get("name", ""), arguments)
    step.update(as_sent(call, "arguments"))
    return call


def _stop(ending: Json, failure: Json) -> Stop:
    if BLOCKED.search(str(failure.get("code"))):
        return Stop.REFUSED
    if failure:
        raise errors.from_body(failure)
    if not ending:
        raise errors.cut_off()
    if ending["status"] not in STOPS:
        raise errors.unusable(f"The reply ended as {ending['status']!r}.")
    return STOPS[ending["status"]]


def _usage(usage: Json) -> Usage:
    output = usage.get("total_output_tokens", 0) + usage.get("total_thought_tokens", 0)
    return Usage(usage.get("total_input_tokens", 0), output, usage.get("total_cached_tokens", 0))
