"""Chat Completions."""

import json
import re

from django.utils.functional import cached_property

from tests.support.model_server.schemas import check_openai_strict
from tests.support.model_server.seen import Seen, fresh_id, halves, require, text_of, words

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
REASONS_WITHOUT_TOOLS = re.compile(r"gpt-(5\.4|5\.6|6)")
ALWAYS_REASONS = re.compile(r"gpt-6.*-astra|gpt-6\.[12]-sol")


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
            if calls and self.model.startswith("deepseek"):
                require("reasoning_content" in message, "Missing reasoning_content.")
            for call in calls:
                require(0 < len(call["id"]) <= 40, "Invalid tool call id.")
                require(call["id"] not in unanswered, "Duplicate tool call id.")
                require(NAME.fullmatch(call["function"]["name"]), "Invalid function name.")
                require(isinstance(call["function"]["arguments"], str), "Invalid arguments.")
                unanswered.add(call["id"])
        require(not unanswered, "'tool_calls' must be followed by tool messages.")

    def answer(self, reply):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.thought is not None:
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
        thought = words(rest.pop("reasoning_content")) if rest.get("reasoning_content") else ()
        content = [chunk(rest), *(chunk({"reasoning_content": word}) for word in thought)]
        content += [chunk({"content": word}) for word in words(text)]
        for index, call in enumerate(calls):
            function = call["function"]
            fragments = [call | {"function": function | {"arguments": ""}}]
            fragments += [{"function": {"arguments": h}} for h in halves(function["arguments"])]
            content += [chunk({"tool_calls": [{"index": index} | f]}) for f in fragments]
        closing = [chunk({}, choice["finish_reason"])]
        if self.body.get("stream_options", {}).get("include_usage"):
            closing.append(head | {"choices": [], "usage": answer["usage"]})
        return content, [*closing, "[DONE]"]

    def is_text(self, event):
        return "content" in event["choices"][0]["delta"]

    def frame(self, event):
        return f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n"
