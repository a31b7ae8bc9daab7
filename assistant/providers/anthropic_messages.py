"""Anthropic's Messages API."""

import logging
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager

import anthropic
from pydantic_core import from_json

from assistant.providers import errors, files
from assistant.providers.base import (
    PDF,
    Call,
    File,
    ModelTurn,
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
from assistant.providers.environment import read_key, read_url
from assistant.providers.hosted import HostedProvider, Json, encode, watch
from assistant.providers.remedies import TOO_LARGE_A_GRAMMAR
from assistant.providers.schemas import MAX_OPTIONAL, MAX_STRICT_TOOLS, MAX_UNIONS, prepare
from assistant.providers.stored_calls import NOTHING, OPENING, CallIds, as_sent

logger = logging.getLogger(__name__)

CACHED = {"type": "ephemeral"}
MODEL_VERSION = re.compile(r"claude-([a-z]+)-(\d+)(?:-(\d{1,2})\b)?")
# From these versions on, a family answers 400 to a forced tool choice.
REFUSES_FORCING_FROM = {"opus": (5, 5), "sonnet": (5, 5), "fable": (5, 1), "mythos": (5, 1)}
# Any other reason, such as "schema_enforcement_failed", means that the reply must be discarded.
STOPS = {
    "end_turn": Stop.DONE,
    "tool_use": Stop.DONE,
    "stop_sequence": Stop.DONE,
    "max_tokens": Stop.TRUNCATED,
    "model_context_window_exceeded": Stop.TRUNCATED,
    "refusal": Stop.REFUSED,
    "pause_turn": Stop.PAUSED,
}
DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class AnthropicMessages(HostedProvider):
    sdk_error = anthropic.APIError
    key_setting, address_setting = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    context_window = 200_000

    def __init__(self, model: str) -> None:
        key = read_key(self.key_setting)
        url = read_url(self.address_setting, "https://api.anthropic.com")
        super().__init__(model, key)
        self.client = anthropic.Anthropic(api_key=key, base_url=url, max_retries=0)
        self.refuses_forcing = _refuses_forcing(model)
        # Hashes of the tool lists that Claude would not compile. The limit is not published.
        self._too_large: set[int] = set()

    @contextmanager
    def send(self, body: Json, request: Request) -> Iterator[Iterable[Json]]:
        try:
            stream = self._post(body, request)
        except anthropic.BadRequestError as error:
            is_strict = any(tool.get("strict") for tool in body.get("tools", ()))
            if not (is_strict and re.search(TOO_LARGE_A_GRAMMAR, error.message)):
                raise
            logger.warning("%s cannot compile these tools, so they go without strict.", self.model)
            self._too_large.add(_grammar(request))
            stream = self._post(self.body(request), request)
        with stream:
            watch(stream.response, request)
            # The stream's own iterator hides pings, and long thinking may send nothing else.
            yield (event.json() for event in stream.raw_events(stream.response) if event.data)

    def _post(self, body: Json, request: Request) -> anthropic.Stream[Json]:
        return self.client.post(
            "/v1/messages",
            content=encode(body),
            cast_to=object,
            options={"timeout": request.timeout},
            stream=True,
            stream_cls=anthropic.Stream[Json],
        )

    def body(self, request: Request) -> Json:
        messages = [*_messages(request.turns), *self._instruction(request)]
        if not messages or messages[0]["role"] != "user":
            messages.insert(0, {"role": "user", "content": OPENING})
        body: Json = {
            "model": self.model,
            "max_tokens": self.max_output_tokens,
            "stream": True,
            # This marker follows the end of the conversation. The one on the system prompt
            # lets other conversations share the prompt and the tools.
            "cache_control": CACHED,
            "messages": messages,
        }
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system, "cache_control": CACHED}]
        if request.tools:
            refused = self._too_large and _grammar(request) in self._too_large
            tools = _tools(request, most_strict=0 if refused else MAX_STRICT_TOOLS)
            body |= {"tools": list(tools), "tool_choice": self._choice(request)}
        if request.output_schema:
            schema = prepare(request.output_schema, "anthropic")
            if schema.problem:
                raise ProviderError(errors.REJECTED, detail=f"Output schema: {schema.problem}.")
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema.strict}}
        return body

    def _choice(self, request: Request) -> Json:
        choice = request.choice
        if choice.mode == "none":
            return {"type": "none"}
        parallel = {} if choice.parallel else {"disable_parallel_tool_use": True}
        if choice.mode == "auto" or self.refuses_forcing:
            return {"type": "auto", **parallel}
        if choice.name:
            return {"type": "tool", "name": choice.name, **parallel}
        return {"type": "any", **parallel}

    def _instruction(self, request: Request) -> list[Json]:
        """Ask for a call that cannot be forced. `read` checks that it came.

        The reply's thinking is bound to this message, so it is stored and replayed with it.
        """
        if not (self.refuses_forcing and request.tools and request.choice.mode == "required"):
            return []
        tool = f"the tool {request.choice.name}" if request.choice.name else "one of your tools"
        return [{"role": "system", "content": f"In your next reply only, you must call {tool}."}]

    def read(self, events: Iterable[Json], request: Request) -> Generator[str, None, Reply]:
        blocks: dict[int, Json] = {}
        text = self.new_text(may_have_tags="claude" not in self.model)
        usage: Json = {}
        reason, ended = "", False
        for event in events:
            piece = ""
            match event["type"]:
                case "message_start":
                    usage = event["message"]["usage"]
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                    piece = event["content_block"].get("text", "")
                    if event["content_block"]["type"] == "thinking":
                        text.reasoning_came_apart()
                case "content_block_delta" if field := DELTA_FIELDS.get(event["delta"]["type"]):
                    block = blocks[event["index"]]
                    block[field] = block.get(field, "") + event["delta"][field]
                    piece = event["delta"].get("text", "")
                case "message_delta":
                    reason = event["delta"]["stop_reason"]
                    usage |= {name: count for name, count in event["usage"].items() if count}
                case "message_stop":
                    ended = True
                case "error":
                    raise errors.from_body(event)
            yield text.add(piece, part=event.get("index"))
        if not ended:
            raise errors.cut_off()
        if reason not in STOPS:
            raise errors.unusable(f"The reply ended with {reason!r}.")
        calls = [_finish_call(block) for block in blocks.values() if block["type"] == "tool_use"]
        instruction = self._instruction(request)
        wanted = request.choice.name
        obeyed = any(call.name == wanted for call in calls) if wanted else bool(calls)
        if instruction and STOPS[reason] is Stop.DONE and not obeyed:
            raise errors.unusable(f"The model did not call {wanted or 'a tool'} as required.")
        # The API writes blank text blocks, and refuses to read them.
        content = [b for b in blocks.values() if b["type"] != "text" or b["text"].strip()]
        speaks = any(block["type"] in ("text", "tool_use") for block in content)
        items = [*instruction, {"role": "assistant", "content": content}] if speaks else []
        return (yield from self.finish(request, text, calls, items, STOPS[reason], _usage(usage)))


def _refuses_forcing(model: str) -> bool:
    found = MODEL_VERSION.search(model)
    if not found or found[1] not in REFUSES_FORCING_FROM:
        return False
    return (int(found[2]), int(found[3] or 0)) >= REFUSES_FORCING_FROM[found[1]]


def _grammar(request: Request) -> int:
    return hash(encode([request.output_schema, *(tool.parameters for tool in request.tools)]))


def _tools(request: Request, *, most_strict: int) -> Iterator[Json]:
    """Tools are strict, in their order, for as long as the request's caps allow."""
    tools, optional, unions = most_strict, MAX_OPTIONAL, MAX_UNIONS
    if request.output_schema:
        output = prepare(request.output_schema, "anthropic")
        optional, unions = optional - output.optional, unions - output.unions
    for tool in request.tools:
        schema = prepare(tool.parameters, "anthropic")
        named = {"name": tool.name, "description": tool.description}
        if schema.problem or not tools or schema.optional > optional or schema.unions > unions:
            yield named | {"input_schema": schema.standard}
        else:
            tools, optional, unions = tools - 1, optional - schema.optional, unions - schema.unions
            yield named | {"input_schema": schema.strict, "strict": True}


def _messages(turns: Sequence[Turn]) -> Iterator[Json]:
    """The API joins neighbouring messages of one role, so no turn has to change a sent one."""
    ids = CallIds(r"[a-zA-Z0-9_-]+")
    for turn in turns:
        if isinstance(turn, UserTurn) and turn.files:
            yield {"role": "user", "content": list(files.content(turn, "text", _file))}
        elif isinstance(turn, UserTurn):
            yield {"role": "user", "content": turn.text if turn.text.strip() else NOTHING}
        elif isinstance(turn, ResultsTurn):
            if results := [_result(*answer) for answer in ids.answer(turn.results)]:
                yield {"role": "user", "content": results}
        elif turn.text.strip() or turn.calls:
            messages = from_json(turn.items) if turn.items else [_rebuild(turn)]
            for block in messages[-1]["content"]:
                if block["type"] == "tool_use":
                    block["id"] = ids.claim(block["id"])
            yield from messages


def _file(file: File) -> Json:
    source = {"type": "base64", "media_type": file.media_type, "data": files.encoded(file)}
    return {"type": "document" if file.media_type == PDF else "image", "source": source}


def _result(call_id: str, result: Result) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": result.content if result.content.strip() else NOTHING,
        "is_error": result.is_error,
    }


def _rebuild(turn: ModelTurn) -> Json:
    content: list[Json] = [{"type": "text", "text": turn.text}] if turn.text.strip() else []
    content += [{"type": "tool_use", "id": "", **as_sent(call, "input")} for call in turn.calls]
    return {"role": "assistant", "content": content}


def _finish_call(block: Json) -> Call:
    """Take the call as it was written, and leave the block fit to send back."""
    call = Call(block["name"], block.pop("partial_json", "") or encode(block["input"]).decode())
    block.update(as_sent(call, "input"))
    return call


def _usage(usage: Json) -> Usage:
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    return Usage(usage["input_tokens"] + read + written, usage["output_tokens"], read, written)
