"""OpenAI's Responses API, used without storing anything there."""

from collections.abc import Generator, Iterable, Iterator, Sequence

from pydantic_core import from_json

from assistant.providers import errors, files
from assistant.providers.base import (
    PDF,
    Call,
    File,
    ModelTurn,
    Reply,
    Request,
    ResultsTurn,
    Stop,
    Turn,
    Usage,
    UserTurn,
)
from assistant.providers.hosted import Json
from assistant.providers.openai_client import (
    OpenAIProvider,
    as_meant,
    caching,
    function,
    output_format,
    pdf_name,
    replayable,
)
from assistant.providers.stored_calls import CallIds


class OpenAIResponses(OpenAIProvider):
    path = "/responses"

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": self.model,
            "instructions": request.system,
            "input": list(_input(request.turns)),
            "max_output_tokens": self.max_output_tokens,
            "store": False,
            "stream": True,
            **caching(request),
        }
        if request.tools:
            choice = request.choice
            named = choice.mode == "required" and choice.name
            body["tools"] = [{"type": "function", **function(tool)} for tool in request.tools]
            body["tool_choice"] = {"type": "function", "name": named} if named else choice.mode
            body["parallel_tool_calls"] = choice.parallel
        if request.output_schema:
            schema = output_format(request.output_schema)
            body["text"] = {"format": {"type": "json_schema", **schema}}
        return body

    def read(self, events: Iterable[Json], request: Request) -> Generator[str, None, Reply]:
        text = self.new_text(may_have_tags=not self.is_openai)
        items: list[Json] = []
        response: Json = {}
        muted = refused = False
        for event in events:
            piece = ""
            match event["type"]:
                case "response.output_item.added":
                    # Remarks on the way to the answer would spoil its JSON.
                    commentary = event["item"].get("phase") == "commentary"
                    muted = commentary and bool(request.output_schema)
                    if event["item"].get("type") == "reasoning":
                        text.reasoning_came_apart()
                case "response.output_text.delta" if not muted:
                    piece = event["delta"]
                case "response.refusal.delta":
                    piece = event["delta"]
                case "response.output_item.done":
                    items.append(event["item"])
                    parts = event["item"].get("content") or ()
                    refused |= any(part["type"] == "refusal" for part in parts)
                case "response.completed" | "response.incomplete":
                    response = event["response"]
                case "response.failed":
                    raise errors.from_body(event["response"].get("error") or "The reply failed.")
                case "error":
                    raise errors.from_body(event)
            yield text.add(piece, part=event.get("output_index"))
        if not response:
            raise errors.cut_off()
        # An item that was cut short may appear only in the last event.
        items += (response.get("output") or [])[len(items) :]
        stop = Stop.REFUSED if refused else _stop(response)
        calls = [_finish_call(item) for item in items if item["type"] == "function_call"]
        calls, items = as_meant(calls, request.tools), _fit_to_replay(items)
        return (yield from self.finish(request, text, calls, items, stop, _usage(response)))


def _input(turns: Sequence[Turn]) -> Iterator[Json]:
    ids = CallIds(r".{1,64}")
    item_ids: set[str] = set()
    for turn in turns:
        if isinstance(turn, UserTurn):
            content = list(files.content(turn, "input_text", _file)) if turn.files else turn.text
            yield {"role": "user", "content": content}
        elif isinstance(turn, ResultsTurn):
            for call_id, result in ids.answer(turn.results):
                yield {"type": "function_call_output", "call_id": call_id, "output": result.content}
        else:
            items = from_json(turn.items) if turn.items else []
            own_ids = {item["id"] for item in items if "id" in item}
            if not items or own_ids & item_ids:
                items = _rebuild(turn)
            item_ids |= own_ids
            for item in items:
                if item.get("type") == "function_call":
                    item["call_id"] = ids.claim(item.get("call_id") or "")
                yield item


def _file(file: File) -> Json:
    url = files.data_url(file)
    if file.media_type == PDF:
        return {"type": "input_file", "filename": pdf_name(file), "file_data": url}
    return {"type": "input_image", "image_url": url, "detail": "auto"}


def _rebuild(turn: ModelTurn) -> list[Json]:
    """An item without an id needs no reasoning item before it."""
    items: list[Json] = [{"role": "assistant", "content": turn.text}] if turn.text else []
    return items + [{"type": "function_call", **replayable(call)} for call in turn.calls]


def _finish_call(item: Json) -> Call:
    """Take the call as it was written, and leave the item fit to send back."""
    call = Call(item["name"], item["arguments"] or "{}")
    item.update(replayable(call))
    return call


def _fit_to_replay(items: list[Json]) -> list[Json]:
    """Reasoning is refused with nothing after it, or as a bare id of what was never stored."""
    while items and items[-1]["type"] == "reasoning":
        items = items[:-1]
    reasoning = [item for item in items if item["type"] == "reasoning"]
    return items if all(r.get("encrypted_content") or r.get("content") for r in reasoning) else []


def _stop(response: Json) -> Stop:
    if response["status"] == "completed":
        return Stop.DONE
    if response["status"] != "incomplete":
        raise errors.unusable(f"The reply ended as {response['status']!r}.")
    reason = (response.get("incomplete_details") or {}).get("reason")
    return Stop.REFUSED if reason == "content_filter" else Stop.TRUNCATED


def _usage(response: Json) -> Usage:
    usage = response.get("usage") or {}
    details = usage.get("input_tokens_details") or {}
    return Usage(
        usage.get("input_tokens") or 0,
        usage.get("output_tokens") or 0,
        details.get("cached_tokens") or 0,
        details.get("cache_write_tokens") or 0,
    )
