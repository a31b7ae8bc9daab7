"""Anthropic Messages."""

import hashlib
import json
import re
from itertools import groupby

from django.utils.functional import cached_property

from tests.support.model_server.schemas import check_anthropic_strict, check_standard_keywords
from tests.support.model_server.seen import (
    Seen,
    fresh_id,
    halves,
    json_text,
    parsed,
    require,
    text_of,
    words,
)

ID = re.compile(r"[a-zA-Z0-9_-]+")
NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
REFUSES_FORCING = re.compile(r"claude-((opus|sonnet)-5-[56]|(fable|mythos)-5-[12])")
# The real limit is not published. This model is reported to reach it with a dozen tools.
GRAMMAR_BYTES = {"claude-sonnet-4-6": 2000}
# Only a turn that the server paused may end a request.
PAUSED = set()
ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    529: "overloaded_error",
}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def unmarked(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


class Messages(Seen):
    protocol = "anthropic"
    most_bytes = 32_000_000

    @property
    def system(self):
        return text_of(self.body.get("system"))

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def choice(self):
        choice = self.body.get("tool_choice", {"type": "auto"})
        return choice.get("name") or {"any": "required"}.get(choice["type"], choice["type"])

    @property
    def parallel(self):
        return not self.body.get("tool_choice", {}).get("disable_parallel_tool_use")

    @property
    def output_schema(self):
        return self.body.get("output_config", {}).get("format", {}).get("schema")

    @cached_property
    def blocks(self):
        return [(m["role"], b) for m in self.body["messages"] for b in blocks_of(m["content"])]

    @cached_property
    def history(self):
        history = []
        for role, block in self.blocks:
            match block["type"]:
                case "text" if role != "system":
                    history.append((role, block["text"]))
                case "tool_use":
                    history.append(("call", block["name"], json.dumps(block["input"])))
                case "tool_result":
                    history.append(("result", text_of(block.get("content"))))
        return history

    def check(self):
        body = self.body
        require("max_tokens" in body, "max_tokens: Field required")
        require(not body.keys() & {"temperature", "top_p", "top_k", "store"}, "Extra inputs.")
        require(body.get("tools", []) is not None, "tools: Input should be a valid list")
        require(body["messages"], "messages: at least one message is required")
        require(all(message["content"] for message in body["messages"]), "Empty content.")
        require(body["messages"][0]["role"] == "user", "The first message must be the user's.")
        roles = [message["role"] for message in body["messages"]]
        if roles[-1] == "assistant":
            require(repr(body["messages"][-1]["content"]) in PAUSED, "Prefill is not supported.")
        for before, role, after in zip(roles, roles[1:], [*roles[2:], "assistant"], strict=False):
            placed = (before, after) == ("user", "assistant")
            require(role != "system" or placed, "A system message must follow the user's turn.")
        system = blocks_of(body.get("system", []))
        blocks = [*system, *(block for _, block in self.blocks)]
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "Text must be non-empty.")
        marked = sum("cache_control" in part for part in (body, *body.get("tools", ()), *blocks))
        require(marked <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        self.check_tools()
        self.check_calls()
        if any(block["type"] == "thinking" for block in blocks):
            self.check_signatures()

    def attachments(self):
        for _, block in self.blocks:
            if block["type"] in ("image", "document"):
                source, is_document = block["source"], block["type"] == "document"
                require(source["type"] == "base64", "Invalid source.")
                require(is_document or len(source["data"]) <= 5 * 2**20, "image exceeds 5 MB")
                yield is_document, source["media_type"], source["data"]

    def check_tools(self):
        self.check_choice()
        tools = self.body.get("tools", ())
        require(tools or "tool_choice" not in self.body, "tool_choice needs tools.")
        require(self.choice != "none" or self.parallel, "tool_choice.none: Extra inputs.")
        thinks = self.body.get("thinking", {}).get("type") == "enabled"
        if thinks or REFUSES_FORCING.match(self.model):
            require(self.choice in ("auto", "none"), "This model does not support forced tool use.")
        for tool in tools:
            require(NAME.fullmatch(tool["name"]), "Invalid tool name.")
            require(tool["input_schema"].get("type") == "object", "The root must be an object.")
            if self.model.startswith("claude-sonnet-5-6"):
                check_standard_keywords(tool["input_schema"])
        strict = [tool["input_schema"] for tool in tools if tool.get("strict")]
        require(len(strict) <= 20, "Too many strict tools.")
        if most := GRAMMAR_BYTES.get(self.model):
            require(
                len(json.dumps([*strict, self.output_schema])) <= most,
                "The compiled grammar is too large, which would cause performance issues. "
                "Simplify your tool schemas or reduce the number of strict tools.",
            )
        check_anthropic_strict([*strict, self.output_schema] if self.output_schema else strict)

    def check_calls(self):
        called, unanswered = set(), set()
        # The API joins neighbouring messages of one role.
        for role, turn in groupby(self.blocks, key=lambda pair: pair[0]):
            require(role == "user" or not unanswered, "tool_use ids without tool_result blocks.")
            for _, block in turn:
                if block["type"] == "tool_result":
                    require(role == "user", "tool_result blocks belong to the user.")
                    require(block["tool_use_id"] in unanswered, "Unexpected tool_use_id.")
                    require(block.get("content") or not block.get("is_error"), "Empty error.")
                    unanswered.remove(block["tool_use_id"])
                elif block["type"] == "tool_use":
                    require(ID.fullmatch(block["id"]), "tool_use.id: String should match pattern")
                    require(block["id"] not in called, "tool_use ids must be unique.")
                    require(NAME.fullmatch(block["name"]), "Invalid tool_use name.")
                    require(isinstance(block["input"], dict), "input: should be a dictionary")
                    called.add(block["id"])
                    unanswered.add(block["id"])
                elif role == "user":
                    require(not unanswered, "tool_result blocks must come before text.")
            require(role != "user" or not unanswered, "tool_use ids without tool_result blocks.")

    def check_signatures(self):
        for block, prefix in self.prefixes():
            if block and block["type"] == "thinking":
                require(
                    block.get("signature") == self.sign(prefix, block["thinking"]),
                    "Invalid `signature` in `thinking` block: it is bound to a different "
                    "conversation.",
                )

    def prefixes(self):
        """Yield each block, then None, with a hash of all that comes before it."""
        tools = [unmarked(tool) for tool in self.body.get("tools", ())]
        prefix = hashlib.sha256(repr((self.model, self.system, tools)).encode())
        for role, block in self.blocks:
            yield block, prefix
            prefix.update(repr((role, unmarked(block))).encode())
        yield None, prefix

    def sign(self, prefix, thought):
        return hashlib.sha256(prefix.digest() + thought.encode()).hexdigest()

    def answer(self, reply):
        content = []
        if reply.thought is not None:
            *_, (_, prefix) = self.prefixes()
            signature = self.sign(prefix, reply.thought)
            content.append({"type": "thinking", "thinking": reply.thought, "signature": signature})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        for call_id, name, text in self.calls_of(reply, "toolu_"):
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": parsed(text)})
        if reply.stop == "pause_turn":
            PAUSED.add(repr(content))
        done = "tool_use" if reply.calls else "end_turn"
        reasons = {"done": done, "truncated": "max_tokens", "refused": "refusal"}
        prompt, output, read, written = reply.tokens
        return {
            "id": fresh_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": reasons.get(reply.stop, reply.stop),
            "stop_sequence": None,
            "usage": {
                "input_tokens": prompt - read - written,
                "output_tokens": output,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
            },
        }

    def events(self, answer):
        usage = answer["usage"]
        begun = answer | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        content = [{"type": "message_start", "message": begun}, {"type": "ping"}]
        for index, block in enumerate(answer["content"]):
            content += [event | {"index": index} for event in self.block_events(block)]
        delta = {"stop_reason": answer["stop_reason"], "stop_sequence": None}
        total = {"output_tokens": usage["output_tokens"]}
        closing = {"type": "message_delta", "delta": delta, "usage": total}
        return content, [closing, {"type": "message_stop"}]

    def block_events(self, block):
        blanks = {"text": "", "thinking": "", "signature": "", "input": {}}
        start = {key: blanks.get(key, value) for key, value in block.items()}
        yield {"type": "content_block_start", "content_block": start}
        pieces = [
            ("text_delta", "text", words(block.get("text", ""))),
            ("thinking_delta", "thinking", halves(block.get("thinking", ""))),
            ("signature_delta", "signature", words(block.get("signature", ""))),
            ("input_json_delta", "partial_json", halves(json_text(block.get("input") or ""))),
        ]
        for kind, field, texts in pieces:
            for text in texts:
                yield {"type": "content_block_delta", "delta": {"type": kind, field: text}}
        yield {"type": "content_block_stop"}

    def is_text(self, event):
        return event.get("delta", {}).get("type") == "text_delta"

    def error(self, status, message):
        kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def overflow(self):
        return self.error(400, "prompt is too long: 1000001 tokens > 1000000 maximum")
