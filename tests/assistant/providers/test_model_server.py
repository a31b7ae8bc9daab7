"""Other tests trust the loopback server to refuse what the real APIs refuse."""

import anthropic
import httpx2
import openai
import pytest

from tests.support.model_server import call, say

USER = {"role": "user", "content": "Hi."}
CLOSED = {"type": "object", "properties": {}, "additionalProperties": False}
TEXT = {"type": "string"}


def closed(*required, **properties):
    return CLOSED | {"properties": properties, "required": list(required)}


def claude(*contents, **extra):
    """Messages that alternate, starting with the user's."""
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)
    ]
    body = {"model": "claude-sonnet-5-6", "max_tokens": 9, "messages": messages or [USER]}
    return "messages", body | extra


def claude_tools(*schemas, strict=True, **extra):
    tools = [{"name": f"t{n}", "input_schema": s, "strict": strict} for n, s in enumerate(schemas)]
    return claude(tools=tools, **extra)


def use(call_id="a", **extra):
    return {"type": "tool_use", "id": call_id, "name": "t", "input": {}} | extra


def result(call_id="a"):
    return {"type": "tool_result", "tool_use_id": call_id, "content": "1"}


def responses(*items, **extra):
    return "responses", {"model": "gpt-6-sol", "input": [USER, *items]} | extra


def responses_tool(schema):
    return responses(
        tools=[{"type": "function", "name": "t", "parameters": schema, "strict": True}]
    )


def function_call(call_id="a"):
    return {"type": "function_call", "call_id": call_id, "name": "t", "arguments": "{}"}


def chat(*messages, model="m", **extra):
    return "chat/completions", {"model": model, "messages": [USER, *messages]} | extra


def tool_calls(call_id="a", name="t"):
    made = {"id": call_id, "type": "function", "function": {"name": name, "arguments": "{}"}}
    return {"role": "assistant", "tool_calls": [made]}


def gemini(*steps):
    return "interactions", {
        "model": "g",
        "input": [{"type": "user_input", "content": "Hi"}, *steps],
    }


OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "1"}
REASONING = {"type": "reasoning", "id": "rs_1", "encrypted_content": "forged"}
TOOL_MESSAGE = {"role": "tool", "tool_call_id": "a", "content": "1"}
CHAT_TOOLS = [{"type": "function", "function": {"name": "t"}}]
STEP = {"type": "function_call", "id": "a", "name": "t", "arguments": {}}
STEP_RESULT = {"type": "function_result", "call_id": "a", "result": "1"}
RECURSIVE = closed(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": closed(a={"$ref": "#/$defs/a"})}}

BREACHES = [
    (claude("Hi", [use()], "Well?"), "must come before text"),
    (claude("Hi", [use(), use("b")], [result()]), "without tool_result"),
    (claude("Hi", [use()], [{"type": "text", "text": "x"}, result()]), "must come before text"),
    (claude([result()]), "Unexpected tool_use_id"),
    (claude("Hi", [use()], [result(), result()]), "Unexpected tool_use_id"),
    (claude("Hi", [use()], [result()], [use()], [result()]), "must be unique"),
    (claude("Hi", [use("a:b")], [result("a:b")]), "should match pattern"),
    (claude("Hi", [use(input="{")], [result()]), "dictionary"),
    (claude("Hi", [use(name="")], [result()]), "Invalid tool_use name"),
    (claude([{"type": "text", "text": " "}]), "non-empty"),
    (claude("Hi", "Well,"), "Prefill"),
    (claude(messages=[USER, {"role": "system", "content": "x"}, USER]), "system message"),
    (claude(tools=None), "valid list"),
    (claude(temperature=0), "Extra inputs"),
    (claude_tools(CLOSED, tool_choice={"type": "any"}), "forced tool use"),
    (claude_tools({"type": "object"}), "additionalProperties"),
    (claude_tools(closed(a={"type": "integer", "minimum": 1})), "minimum"),
    (claude_tools(closed(a={"oneOf": [TEXT]})), "oneOf"),
    (claude_tools(closed(a={"type": "array", "minItems": 2})), "minItems"),
    (claude_tools(closed(a={"$ref": "b.json"})), "External"),
    (claude_tools(RECURSIVE), "Recursive"),
    (claude_tools(*[CLOSED] * 21), "Too many strict tools"),
    (claude_tools(*[closed(a=TEXT, b=TEXT)] * 13), "too many optional"),
    (claude_tools(*[closed("a", a={"anyOf": [TEXT]})] * 17), "union types"),
    (claude_tools(CLOSED | {"x-secret": 1}, strict=False), "unknown keywords"),
    (responses(function_call()), "No tool output"),
    (responses(function_call(), USER, OUTPUT), "No tool output"),
    (responses(OUTPUT), "No tool call found"),
    (responses(function_call(), OUTPUT, OUTPUT), "No tool call found"),
    (responses(function_call("x" * 65)), "Invalid call_id"),
    (responses(REASONING, USER), "required following item"),
    (responses(REASONING, function_call() | {"id": "fc_1"}, OUTPUT), "could not be verified"),
    (responses_tool(closed(a=TEXT)), "must list every property"),
    (responses_tool({"type": "object"}), "additionalProperties"),
    (responses_tool(TEXT), "root must be an object"),
    (responses_tool(closed("a", a=TEXT | {"enum": [*range(1001)]})), "too large"),
    (chat(tool_calls()), "must be followed"),
    (chat(tool_calls(), USER, TOOL_MESSAGE), "must be followed"),
    (chat(TOOL_MESSAGE), "answers no call"),
    (chat(tool_calls(), TOOL_MESSAGE, TOOL_MESSAGE), "answers no call"),
    (chat(tool_calls("x" * 41)), "Invalid tool call id"),
    (chat(tool_calls(name="a b"), TOOL_MESSAGE), "Invalid function name"),
    (chat(tool_calls(), TOOL_MESSAGE, model="deepseek-reasoner"), "reasoning_content"),
    (chat(tool_choice="none"), "needs 'tools'"),
    (chat(model="gpt-5.6-sol", tools=CHAT_TOOLS), "reasoning_effort"),
    (gemini(STEP, STEP_RESULT), "missing a thought_signature"),
    (gemini({"type": "thought", "signature": "forged"}), "Bad thought signature"),
    (gemini(STEP_RESULT), "answers no call"),
]


@pytest.fixture(scope="module")
def post(running_api):
    with httpx2.Client(base_url=f"{running_api.url}/v1/") as client:
        yield lambda path, body: client.post(path, json=body)


@pytest.mark.parametrize(("sent", "reason"), BREACHES, ids=[reason for _, reason in BREACHES])
def test_it_refuses_a_breach_of_protocol(api, post, sent, reason):
    response = post(*sent)
    assert response.status_code == 400
    assert api.refusals == [response.json()["error"]["message"]]
    assert reason in api.refusals[0]


def test_thinking_is_bound_to_all_that_came_before(api, post):
    api.script(say("One.").thinking(), say("Two.").thinking())
    first = post(*claude("Hi")).json()["content"]
    second = post(*claude("Hi", first, "And?")).json()["content"]
    assert post(*claude("Hi", first, "And?", second, "So?")).status_code == 200
    post(*claude("Hello", first, "And?"))
    post(*claude("Hi", first, "And?", system="New."))
    post(*claude("Hi", first, "And?", tools=[{"name": "t", "input_schema": CLOSED}]))
    post(*claude("Hi", first[1:], "And?", second, "So?"))
    assert ["bound to a different" in refusal for refusal in api.refusals] == [True] * 4


def test_it_answers_from_the_script_and_then_from_the_responder(api, post):
    api.script(say("Scripted."))
    api.responder = lambda seen: say(f"You said {seen.history[-1][1]}")
    post(*chat(TOOL_MESSAGE))
    answers = [post(*chat()).json()["choices"][0]["message"]["content"] for _ in range(2)]
    assert answers == ["Scripted.", "You said Hi."]


def test_the_sdks_own_stream_helpers_read_its_events(api):
    api.responder = lambda seen: (say("One moment.") + call("t", a=1)).thinking()
    with anthropic.Anthropic().messages.stream(**claude()[1]) as stream:
        _, text, made = stream.get_final_message().content
    assert (text.text, made.input) == ("One moment.", {"a": 1})
    client = openai.OpenAI()
    with client.responses.stream(**responses()[1]) as stream:
        assert stream.get_final_response().output_text == "One moment."
    with client.chat.completions.stream(**chat()[1]) as stream:
        [made] = stream.get_final_completion().choices[0].message.tool_calls
    assert made.function.arguments == '{"a": 1}'
