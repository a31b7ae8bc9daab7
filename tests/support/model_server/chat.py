"""Chat Completions. A model's name chooses a compatible server's ways:

deepseek...     wants reasoning with calls, and refuses `json_schema`
kimi...         wants reasoning on every assistant message
groq/...        has usage in `x_groq`, and refuses `reasoning_content`
openrouter/...  sends signed reasoning in fragments, and wraps errors
mistral...      wants roles to alternate
tags/...        has reasoning in the text, and sends it a character at a time
opened/...      the same, without the opening tag
snowflake/...   gives no `finish_reason`
objects/...     sends arguments as an object
ollama/...      takes images, but no PDF
vllm/...        takes one image in a request, and no PDF
"""

import hashlib
import json
import re
from itertools import pairwise

from django.utils.functional import cached_property

from tests.support.model_server.schemas import check_openai_strict
from tests.support.model_server.seen import (
    Seen,
    attached,
    fresh_id,
    from_data_url,
    halves,
    parsed,
    require,
    text_of,
    words,
)

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
REASONS_WITHOUT_TOOLS = re.compile(r"gpt-(5\.4|5\.6|6)")
ALWAYS_REASONS = re.compile(r"gpt-6.*-astra|gpt-6\.[12]-sol")


def signature_of(thought):
    return hashlib.sha256(thought.encode()).hexdigest()


class OpenAISeen(Seen):
    """What OpenAI's two APIs share."""

    @property
    def parallel(self):
        return self.body.get("parallel_tool_calls", True)

    def error(self, status, message, code=None):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def overflow(self):
        message = "Your input exceeds the context window of this model."
        return self.error(400, message, "context_length_exceeded")

    def check_functions(self, functions):
        self.check_choice()
        for function in functions:
            require(NAME.fullmatch(function["name"]), "Invalid tool name.")
            if function.get("strict"):
                check_openai_strict(function["parameters"])


class Chat(OpenAISeen):
    protocol = "openai-chat"

    def like(self, *servers):
        return self.model.startswith(servers)

    def error(self, status, message, code=None):
        body = super().error(status, message, code)
        if not self.like("openrouter/"):
            return body
        metadata = {"raw": json.dumps(body), "provider_name": "Upstream"}
        wrapped = {"message": "Provider returned error", "code": status, "metadata": metadata}
        return {"error": wrapped}

    @property
    def system(self):
        messages = self.body["messages"]
        return "".join(text_of(m["content"]) for m in messages if m["role"] == "system")

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def choice(self):
        choice = self.body.get("tool_choice", "auto")
        return choice if isinstance(choice, str) else choice["function"]["name"]

    @property
    def output_schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @cached_property
    def history(self):
        history = []
        for message in self.body["messages"]:
            role, text = message["role"], text_of(message.get("content"))
            if role == "tool":
                history.append(("result", text))
            elif role != "system" and text:
                history.append((role, text))
            for call in message.get("tool_calls", ()):
                history.append(("call", call["function"]["name"], call["function"]["arguments"]))
        return history

    def check(self):
        body = self.body
        require(body["messages"], "'messages' is empty.")
        require(body.get("tools", True), "'tools' is empty.")
        for option in ("tool_choice", "parallel_tool_calls"):
            require(self.tools or option not in body, f"'{option}' needs 'tools'.")
        self.check_functions(tool["function"] for tool in body.get("tools", ()))
        if body.get("response_format", {}).get("json_schema", {}).get("strict"):
            check_openai_strict(self.output_schema)
        if self.tools and REASONS_WITHOUT_TOOLS.match(self.model):
            off = body.get("reasoning_effort") == "none" and not ALWAYS_REASONS.match(self.model)
            require(off, "Function tools with reasoning_effort are not supported.")
        self.check_output_format()
        if self.like("mistral"):
            self.check_alternation()
        unanswered = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in unanswered, "A tool message answers no call.")
                unanswered.remove(message["tool_call_id"])
                continue
            require(not unanswered, "'tool_calls' must be followed by tool messages.")
            calls = message.get("tool_calls", ())
            require(calls != [], "'tool_calls' is empty.")
            require(calls or message.get("content") is not None, "A message has no content.")
            if message["role"] == "assistant":
                self.check_reasoning(message)
            for call in calls:
                require(0 < len(call["id"]) <= 40, "Invalid tool call id.")
                require(call["id"] not in unanswered, "Duplicate tool call id.")
                require(NAME.fullmatch(call["function"]["name"]), "Invalid function name.")
                require(isinstance(call["function"]["arguments"], str), "Invalid arguments.")
                unanswered.add(call["id"])
        require(not unanswered, "'tool_calls' must be followed by tool messages.")

    def attachments(self):
        parts = attached(m for m in self.body["messages"] if m["role"] == "user")
        for part in parts:
            if part["type"] == "image_url":
                is_allowed = len(parts) == 1 or not self.like("vllm/")
                require(is_allowed, "At most 1 image(s) may be provided in one request.")
                yield False, *from_data_url(part["image_url"]["url"])
            else:
                require(not self.like("ollama/"), "invalid message format")
                require(not self.like("vllm/"), "Unsupported chat content part type: 'file'.")
                require(part["type"] == "file" and part["file"]["filename"], "Invalid part.")
                yield True, *from_data_url(part["file"]["file_data"])

    def check_output_format(self):
        kind = self.body.get("response_format", {}).get("type")
        if self.like("deepseek"):
            require(kind != "json_schema", "This response_format type is unavailable now")
        if kind == "json_object":
            prompt = json.dumps(self.body["messages"]).lower()
            require("json" in prompt, "Prompt must contain the word 'json' in some form.")

    def check_alternation(self):
        messages = [m for m in self.body["messages"] if m["role"] != "system"]
        pairs = pairwise(m["role"] for m in messages)
        require(("tool", "user") not in pairs, "Unexpected role 'user' after role 'tool'")
        spoken = [m["role"] for m in messages if m["role"] != "tool" and "tool_calls" not in m]
        require(
            all((role == "user") == (n % 2 == 0) for n, role in enumerate(spoken)),
            "After the optional system message, conversation roles must alternate user and "
            "assistant roles except for tool calls and results.",
        )

    def check_reasoning(self, message):
        reasoning = message.get("reasoning_content")
        if self.like("deepseek") and "tool_calls" in message:
            require(reasoning, "The reasoning_content in the thinking mode must be passed back.")
        if self.like("kimi"):
            require(reasoning, "thinking is enabled but reasoning_content is missing")
        if self.like("groq/"):
            require(reasoning is None, "property 'reasoning_content' is unsupported")
        if self.like("openrouter/"):
            for block in message.get("reasoning_details", ()):
                is_signed = block.get("signature") == signature_of(block.get("text", ""))
                require(is_signed, "Invalid `signature` in `thinking` block")

    def answer(self, reply):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.thought is not None and self.like("tags/", "opened/"):
            opening = "<think>\n" if self.like("tags/") else ""
            message["content"] = f"{opening}{reply.thought}\n</think>\n\n{reply.text}"
        elif reply.thought is not None:
            message["reasoning_content"] = reply.thought
        if reply.calls:
            message["tool_calls"] = [
                {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
                for call_id, name, text in self.calls_of(reply, "call_")
            ]
        done = "tool_calls" if reply.calls else "stop"
        reasons = {"done": done, "truncated": "length", "refused": "content_filter"}
        finish = reasons.get(reply.stop, reply.stop)
        prompt, output, read, written = reply.tokens
        return {
            "id": fresh_id("chatcmpl-"),
            "object": "chat.completion",
            "created": 0,
            "model": self.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": prompt,
                "completion_tokens": output,
                "total_tokens": prompt + output,
                "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            },
        }

    def events(self, answer):
        head = {key: answer[key] for key in ("id", "created", "model")}
        head["object"] = "chat.completion.chunk"

        def chunk(delta, finish=None):
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        [choice] = answer["choices"]
        rest = dict(choice["message"])
        text, calls = rest.pop("content", None) or "", rest.pop("tool_calls", ())
        thought = rest.pop("reasoning_content") if rest.get("reasoning_content") else ""
        content = [chunk(rest), *map(chunk, self.reasoning_deltas(thought))]
        pieces = text if self.like("tags/", "opened/") else words(text)
        content += [chunk({"content": piece}) for piece in pieces]
        for index, call in enumerate(calls):
            content += [chunk({"tool_calls": [{"index": index} | f]}) for f in self.fragments(call)]
        closing = [chunk({}, None if self.like("snowflake/") else choice["finish_reason"])]
        if self.like("groq/"):
            closing[0]["x_groq"] = {"usage": answer["usage"]}
        elif self.body.get("stream_options", {}).get("include_usage"):
            closing.append(head | {"choices": [], "usage": answer["usage"]})
        return content, [*closing, "[DONE]"]

    def reasoning_deltas(self, thought):
        if not (thought and self.like("openrouter/")):
            name = "reasoning" if self.like("groq/") else "reasoning_content"
            return [{name: word} for word in words(thought)]
        parts = [*({"text": word} for word in words(thought)), {"signature": signature_of(thought)}]
        return [{"reasoning_details": [{"type": "reasoning.text", "index": 0} | p]} for p in parts]

    def fragments(self, call):
        function = call["function"]
        if self.like("objects/"):
            return [call | {"function": function | {"arguments": parsed(function["arguments"])}}]
        rest = [{"function": {"arguments": half}} for half in halves(function["arguments"])]
        return [call | {"function": function | {"arguments": ""}}, *rest]

    def is_text(self, event):
        return "content" in event["choices"][0]["delta"]

    def frame(self, event):
        return f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n"
