"""Gemini Interactions."""

import base64
import json
import re
from itertools import groupby

from django.utils.functional import cached_property

from tests.support.model_server.seen import (
    Seen,
    attached,
    fresh_id,
    halves,
    json_text,
    parsed,
    require,
    text_of,
    words,
)

NAME = re.compile(r"[a-zA-Z0-9_.:-]{1,64}")
SKIP_VALIDATION = base64.b64encode(b"skip_thought_signature_validator").decode()
STATUS_NAMES = {400: "invalid_request", 429: "resource_exhausted", 503: "unavailable"}


class Interactions(Seen):
    protocol = "gemini"
    most_bytes = 20_000_000
    # The API cannot turn parallel calls off.
    parallel = True

    @property
    def system(self):
        return self.body.get("system_instruction", "")

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def choice(self):
        choice = self.body.get("generation_config", {}).get("tool_choice", "auto")
        if isinstance(choice, dict):
            return choice["allowed_tools"]["tools"][0]
        return {"any": "required", "validated": "auto"}.get(choice, choice)

    @property
    def output_schema(self):
        return self.body.get("response_format", {}).get("schema")

    @property
    def steps(self):
        steps = self.body["input"]
        return [{"type": "user_input", "content": steps}] if isinstance(steps, str) else steps

    @property
    def signature(self):
        return base64.b64encode(f"signed by {self.model}".encode()).decode()

    @cached_property
    def history(self):
        history = []
        for step in self.steps:
            match step["type"]:
                case "user_input":
                    history.append(("user", text_of(step["content"])))
                case "model_output":
                    history.append(("assistant", text_of(step["content"])))
                case "function_call":
                    history.append(("call", step["name"], json.dumps(step["arguments"])))
                case "function_result":
                    history.append(("result", text_of(step["result"])))
        return history

    def check(self):
        self.check_choice()
        require(all(map(NAME.fullmatch, self.tools)), "Invalid function name.")
        require(not any("strict" in tool for tool in self.body.get("tools", ())), "Unknown field.")
        require(self.steps[0]["type"] == "user_input", "The first step must be the user's.")
        kinds = [step["type"] for step in self.steps]
        for _, group in groupby(kinds, lambda kind: kind in ("user_input", "function_result")):
            turn = list(group)
            require(
                turn[0] == "thought" or "thought" not in turn,
                "Model turns with thought summaries must start with a thought block.",
            )
        called, unanswered, signed = set(), set(), False
        for step in self.steps:
            if signature := step.get("signature"):
                require(signature in (self.signature, SKIP_VALIDATION), "Bad thought signature.")
                signed = True
            match step["type"]:
                case "user_input" | "model_output":
                    require(text_of(step["content"]), "Text must not be empty.")
                    if step["type"] == "user_input":
                        require(not unanswered, "A function call has no result.")
                        signed = False
                case "function_call":
                    require(signed, "Function call is missing a thought_signature.")
                    require(step["id"] and step["id"] not in called, "Invalid call id.")
                    require(NAME.fullmatch(step["name"]), "Invalid function name.")
                    require(isinstance(step["arguments"], dict), "Invalid arguments.")
                    called.add(step["id"])
                    unanswered.add(step["id"])
                case "function_result":
                    require(step["call_id"] in unanswered, "A function result answers no call.")
                    unanswered.remove(step["call_id"])
                    signed = False
        require(not unanswered, "A function call has no result.")

    def attachments(self):
        for part in attached(step for step in self.steps if step["type"] == "user_input"):
            require(part["type"] in ("image", "document"), "Invalid content type.")
            yield part["type"] == "document", part["mime_type"], part["data"]

    def answer(self, reply):
        steps = []
        if reply.thought is not None or reply.calls:
            steps.append({"type": "thought", "signature": self.signature})
        if reply.thought:
            steps[0]["summary"] = [{"type": "text", "text": reply.thought}]
        if reply.text:
            content = [{"type": "text", "text": reply.text}]
            steps.append({"type": "model_output", "content": content})
        for call_id, name, text in self.calls_of(reply, ""):
            call = {"id": call_id, "name": name, "arguments": parsed(text)}
            steps.append({"type": "function_call", **call})
        done = "requires_action" if reply.calls else "completed"
        statuses = {"done": done, "truncated": "incomplete", "refused": "failed"}
        blocked = [{"code": "safety", "message": "Blocked."}] if reply.stop == "refused" else []
        prompt, output, read, _ = reply.tokens
        return {
            "id": fresh_id("v1_"),
            "object": "interaction",
            "model": self.model,
            "status": statuses.get(reply.stop, reply.stop),
            "steps": steps,
            "errors": blocked,
            "usage": {
                "total_input_tokens": prompt,
                "total_cached_tokens": read,
                "total_output_tokens": output - output // 2,
                "total_thought_tokens": output // 2,
                "total_tokens": prompt + output,
            },
        }

    def events(self, answer):
        ending = {key: value for key, value in answer.items() if key not in ("steps", "errors")}
        begun = {"id": answer["id"], "status": "in_progress"}
        content = [{"event_type": "interaction.created", "interaction": begun}]
        for index, step in enumerate(answer["steps"]):
            content += [event | {"index": index} for event in self.step_events(step)]
        closing = [{"event_type": "error", "error": error} for error in answer.get("errors", ())]
        closing.append({"event_type": "interaction.completed", "interaction": ending})
        return content, [*closing, "[DONE]"]

    def step_events(self, step):
        start = {key: step[key] for key in ("type", "id", "name") if key in step}
        deltas = [{"type": "text", "text": word} for word in words(text_of(step.get("content")))]
        if step["type"] == "thought":
            deltas = [{"type": "thought_summary", "content": s} for s in step.get("summary", ())]
            deltas.append({"type": "thought_signature", "signature": step["signature"]})
        elif step["type"] == "function_call":
            start |= {"signature": "", "arguments": {}}
            pieces = halves(json_text(step["arguments"]))
            deltas = [{"type": "arguments_delta", "arguments": piece} for piece in pieces]
        yield {"event_type": "step.start", "step": start}
        yield from ({"event_type": "step.delta", "delta": delta} for delta in deltas)
        yield {"event_type": "step.stop"}

    def is_text(self, event):
        return event.get("delta", {}).get("type") == "text"

    def frame(self, event):
        if event == "[DONE]":
            return "event: done\ndata: [DONE]\n\n"
        return f"event: {event['event_type']}\ndata: {json.dumps(event)}\n\n"

    def error(self, status, message):
        return {"error": {"code": STATUS_NAMES.get(status, "api_error"), "message": message}}

    def error_event(self):
        return {"event_type": "error", **self.error(503, "Overloaded")}

    def overflow(self):
        return self.error(400, "The input token count exceeds the maximum number of tokens.")
