"""Shorthand for the tests of hosted models."""

from assistant.providers.base import Reply, Request, Result, ResultsTurn, ToolSpec, UserTurn

CLAUDE = "anthropic:claude-sonnet-5-6"
OLDER_CLAUDE = "anthropic:claude-haiku-4-5"
GPT = "openai:gpt-6.2-sol"
GPT_CHAT = "openai-chat:gpt-5.6-terra"
COMPATIBLE = "openai-chat:qwen3:8b"
GEMINI = "gemini:gemini-4-neon"
MODELS = [CLAUDE, GPT, GPT_CHAT, COMPATIBLE, GEMINI]

QUESTION = UserTurn("Where is my order?")


def tool(name, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return ToolSpec(name, f"The {name} tool.", schema)


TOOLS = [
    tool("get_order", ["order_id"], order_id={"type": "string"}),
    tool("search", ["query"], query={"type": "string"}, limit={"type": "integer", "maximum": 9}),
]


def request(*turns, tools=TOOLS, **options):
    return Request("Be brief.", turns or [QUESTION], tools, **options)


def ask(provider, *turns, **options):
    """The reply, checked against the text that streamed before it."""
    *pieces, reply = provider.stream(request(*turns, **options))
    assert isinstance(reply, Reply)
    assert "".join(pieces) == reply.turn.text
    return reply


def results_for(turn):
    return ResultsTurn([Result(f"result {n}") for n, _ in enumerate(turn.calls)])
