"""OpenAI Responses."""

from django.utils.functional import cached_property

from tests.support.model_server.chat import NAME, OpenAISeen
from tests.support.model_server.schemas import check_openai_strict
from tests.support.model_server.seen import (
    attached,
    fresh_id,
    from_data_url,
    halves,
    require,
    text_of,
    words,
)


class Responses(OpenAISeen):
    protocol = "openai"

    @property
    def system(self):
        return self.body.get("instructions", "")

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def choice(self):
        choice = self.body.get("tool_choice", "auto")
        return choice if isinstance(choice, str) else choice["name"]

    @property
    def output_schema(self):
        return self.body.get("text", {}).get("format", {}).get("schema")

    @property
    def items(self):
        items = self.body["input"]
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @cached_property
    def history(self):
        history = []
        for item in self.items:
            match item.get("type", "message"):
                case "message":
                    history.append((item["role"], text_of(item["content"])))
                case "function_call":
                    history.append(("call", item["name"], item["arguments"]))
                case "function_call_output":
                    history.append(("result", text_of(item["output"])))
        return history

    def check(self):
        require(self.items, "'input' is empty.")
        require(self.tools or self.choice in ("auto", "none"), "'tool_choice' needs 'tools'.")
        require(len(self.body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long.")
        self.check_functions(self.body.get("tools", ()))
        if self.body.get("text", {}).get("format", {}).get("strict"):
            check_openai_strict(self.output_schema)
        item_ids = [item["id"] for item in self.items if "id" in item]
        require(len(set(item_ids)) == len(item_ids), "Duplicate item found.")
        called, unanswered = set(), set()
        for item, following in zip(self.items, [*self.items[1:], {}], strict=True):
            match item.get("type", "message"):
                case "reasoning":
                    self.check_reasoning(item, following)
                case "function_call":
                    require(0 < len(item["call_id"]) <= 64, "Invalid call_id.")
                    require(item["call_id"] not in called, "Duplicate call_id.")
                    require(NAME.fullmatch(item["name"]), "Invalid function name.")
                    require(isinstance(item["arguments"], str), "Invalid arguments.")
                    called.add(item["call_id"])
                    unanswered.add(item["call_id"])
                case "function_call_output":
                    require(item["call_id"] in unanswered, "No tool call found for an output.")
                    unanswered.remove(item["call_id"])
                case "message" if item["role"] == "user":
                    require(not unanswered, "No tool output found for a function call.")
        require(not unanswered, "No tool output found for a function call.")

    def attachments(self):
        for part in attached((i for i in self.items if i.get("role") == "user"), "input_text"):
            if part["type"] == "input_image":
                require(part["detail"] in ("auto", "low", "high", "original"), "Invalid detail.")
                yield False, *from_data_url(part["image_url"])
            else:
                require(part["type"] == "input_file" and part["filename"], "Invalid part.")
                yield True, *from_data_url(part["file_data"])

    def check_reasoning(self, item, following):
        require(
            following.get("type") in ("reasoning", "message", "function_call")
            and "id" in following,
            f"Item '{item['id']}' of type 'reasoning' was provided without its required "
            "following item.",
        )
        require(
            item.get("encrypted_content") == self.seal(item["id"]),
            f"The encrypted content for item {item['id']} could not be verified.",
        )

    def seal(self, item_id):
        return f"sealed-{self.headers.get('Authorization', '')[-8:]}-{item_id}"

    def answer(self, reply):
        output = []
        if reply.thought is not None:
            item_id = fresh_id("rs_")
            summary = [{"type": "summary_text", "text": reply.thought}]
            sealed = {"summary": summary, "encrypted_content": self.seal(item_id)}
            output.append({"type": "reasoning", "id": item_id, **sealed})
        if reply.text or reply.stop == "refused":
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            if reply.stop == "refused":
                part = {"type": "refusal", "refusal": reply.text}
            output.append(
                {
                    "type": "message",
                    "id": fresh_id("msg_"),
                    "role": "assistant",
                    "status": "completed",
                    "phase": "commentary" if reply.calls else "final_answer",
                    "content": [part],
                }
            )
        for call_id, name, arguments in self.calls_of(reply, "call_"):
            item = {"type": "function_call", "id": fresh_id("fc_"), "status": "completed"}
            output.append(item | {"call_id": call_id, "name": name, "arguments": arguments})
        reasons = {"done": None, "refused": None, "truncated": "max_output_tokens"}
        reason = reasons.get(reply.stop, reply.stop)
        prompt, generated, read, written = reply.tokens
        return {
            "id": fresh_id("resp_"),
            "object": "response",
            "created_at": 0,
            "model": self.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": {
                "input_tokens": prompt,
                "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
                "output_tokens": generated,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": prompt + generated,
            },
        }

    def events(self, answer):
        begun = answer | {"status": "in_progress", "output": [], "usage": None}
        content = [{"type": "response.created", "response": begun}]
        for index, item in enumerate(answer["output"]):
            content += [event | {"output_index": index} for event in self.item_events(item)]
        return content, [{"type": f"response.{answer['status']}", "response": answer}]

    def item_events(self, item):
        blanks = {"content": [], "arguments": "", "encrypted_content": "unfinished"}
        added = {key: blanks.get(key, value) for key, value in item.items()}
        yield {"type": "response.output_item.added", "item": added}
        for index, part in enumerate(item.get("content", ())):
            field = "refusal" if part["type"] == "refusal" else "text"
            place = {"item_id": item["id"], "content_index": index}
            yield {"type": "response.content_part.added", "part": part | {field: ""}, **place}
            for word in words(part[field]):
                yield {"type": f"response.{part['type']}.delta", "delta": word, **place}
        for part in item.get("summary", ()):
            for word in words(part["text"]):
                kind = "response.reasoning_summary_text.delta"
                yield {"type": kind, "item_id": item["id"], "summary_index": 0, "delta": word}
        for half in halves(item.get("arguments", "")):
            kind = "response.function_call_arguments.delta"
            yield {"type": kind, "item_id": item["id"], "delta": half}
        yield {"type": "response.output_item.done", "item": item}

    def is_text(self, event):
        return event["type"] == "response.output_text.delta"

    def error_event(self):
        return {"type": "error", "code": "server_error", "message": "Overloaded", "param": None}
