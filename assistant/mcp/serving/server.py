"""Sayso as an MCP server, for one request of one signed-in person."""

import time
from typing import Any

import httpx2
from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import ValidationError
from mcp import types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from assistant.calls import results
from assistant.chat import access
from assistant.mcp.serving import actions
from assistant.models import ToolCall
from assistant.profiles import access as assistants
from assistant.tools.registry import ACTION_STATUS
from assistant.tools.tool import Json, Kind, Tool, ToolError
from project.accounts.models import User
from project.core.database import release_connection
from project.core.text import json_text

POLL_SECONDS = 0.05
INSTRUCTIONS = (
    "Reads answer at once. A write waits for a person's approval: it returns an action_id, and "
    f"{ACTION_STATUS} gives its outcome. It was done only when its state is succeeded."
)
KEY = {
    "type": "string",
    "minLength": 1,
    "maxLength": actions.MAX_KEY,
    "description": "New for each action, such as a UUID. Send it again only to retry this call.",
}
STATUS = types.Tool(
    name=ACTION_STATUS,
    description=(
        "Gives the state of an earlier action, and its result once it has ended. Do not use it in "
        "a tight loop: approval can take hours."
    ),
    input_schema={
        "type": "object",
        "properties": {"action_id": {"type": "string", "description": "As a write returned it."}},
        "required": ["action_id"],
    },
    annotations=types.ToolAnnotations(read_only_hint=True),
)


async def answer(user: User, headers: dict[str, str], body: bytes) -> httpx2.Response:
    """Pass one POST through the SDK's ASGI application. It keeps no session."""

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await sync_to_async(_tools)(user))

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await sync_to_async(_call)(user, params.name, params.arguments or {})

    server: Server[Any] = Server(
        "sayso",
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # No tool of ours asks for its arguments in headers.
        get_tool_input_schema=lambda name: None,
    )
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        request = httpx2.Request("POST", "http://sayso/mcp", headers=headers, content=body)
        response = await httpx2.ASGITransport(manager.handle_request).handle_async_request(request)
        await response.aread()
    return response


def _tools(user: User) -> list[types.Tool]:
    tools = [_described(tool) for tool in assistants.tools_for(user, None).values()]
    return [*tools, STATUS] if tools else []


def _described(tool: Tool) -> types.Tool:
    schema, description = tool.parameters, tool.description
    if tool.kind == Kind.WRITE:
        description += f" It waits for approval: follow it with {ACTION_STATUS}."
        schema = schema | {
            "properties": {**schema.get("properties", {}), actions.KEY: KEY},
            "required": list(dict.fromkeys([*schema.get("required", []), actions.KEY])),
        }
    return types.Tool(
        name=tool.name,
        title=str(tool.title),
        description=description,
        input_schema=schema,
        annotations=types.ToolAnnotations(read_only_hint=tool.kind == Kind.READ),
    )


def _call(user: User, name: str, arguments: Json) -> types.CallToolResult:
    try:
        if name == ACTION_STATUS:
            return _status(_own_call(user, str(arguments.get("action_id"))))
        call = actions.call_tool(name, arguments, actor=user)
    except ToolError as error:
        return _result(error.result, is_error=True)
    if call.kind == Kind.READ and _ends_in_time(call):
        return _result(results.result(call), is_error=call.error is not None)
    return _status(call)


def _own_call(user: User, action_id: str) -> ToolCall:
    try:
        return access.calls(user).get(requester=user, pk=action_id)
    except (ToolCall.DoesNotExist, ValidationError):
        raise ToolError("not_found", "You have no action with that id.") from None


def _ends_in_time(read: ToolCall) -> bool:
    """Wait for the worker that runs it."""
    deadline = time.monotonic() + settings.SAYSO_TOOL_SECONDS + 1
    while not read.has_ended and time.monotonic() < deadline:
        release_connection()
        time.sleep(POLL_SECONDS)
        read.refresh_from_db()
    return read.has_ended


def _status(call: ToolCall) -> types.CallToolResult:
    status: Json = {"action_id": str(call.pk), "tool": call.tool, "state": call.state}
    if call.has_ended:
        status["result"] = results.result(call)
    else:
        status["message"] = f"Not done yet. Ask {ACTION_STATUS} later, and do not request it again."
    return _result(status, is_error=call.error is not None)


def _result(content: Json, *, is_error: bool) -> types.CallToolResult:
    text = types.TextContent(text=json_text(content))
    return types.CallToolResult(content=[text], structured_content=content, is_error=is_error)
