"""An MCP server over Streamable HTTP, made with the official SDK, that tests can change."""

import asyncio
import json
import threading

import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import Response

from tests.support.servers import free_port, wait_for

TOKEN = "a-token-for-the-notes"
NOTE = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "stars": {"type": "integer", "default": 3}},
    "required": ["text"],
}


class NotesServer:
    def __init__(self):
        self.reset()

    def reset(self):
        self.tools = {}
        self.offer("add", annotations=types.ToolAnnotations(read_only_hint=True))
        # The arguments of each call that arrived.
        self.calls = []
        self.requests = 0
        # "error", "raises", "invalid", "gateway" (502 after the effect),
        # "slow" (to answer a call) or "hung".
        self.fault = ""
        # A call's result as it goes on the wire, which may be one that the SDK would not write.
        self.result = None
        self.is_streaming = False
        # The cursors that lead from each page to the next, in place of page numbers.
        self.cursors = None

    @property
    def entry(self):
        """For an `mcpServers` file."""
        return {"url": self.url, "headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}}

    def offer(self, name, description="Adds a note.", schema=NOTE, **fields):
        self.tools[name] = types.Tool(
            name=name, description=description, input_schema=schema, **fields
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.stop()

    def start(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/mcp"
        config = uvicorn.Config(
            self.application, port=port, lifespan="off", interface="asgi3", log_config=None
        )
        self.http = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.http.run, daemon=True)
        self.thread.start()
        wait_for(lambda: self.http.started)

    def stop(self):
        self.http.should_exit = self.http.force_exit = True
        self.thread.join()

    async def application(self, scope, receive, send):
        self.requests += 1
        if (b"authorization", f"Bearer {TOKEN}".encode()) not in scope["headers"]:
            return await Response(status_code=401)(scope, receive, send)
        while self.fault == "hung":
            await asyncio.sleep(0.05)
        if self.result and (b"mcp-method", b"tools/call") in scope["headers"]:
            response = self.written_by_hand(await Request(scope, receive).json())
            return await response(scope, receive, send)
        server = Server("notes", on_list_tools=self.list_tools, on_call_tool=self.call_tool)
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        is_lost = self.fault == "gateway" and (b"mcp-method", b"tools/call") in scope["headers"]
        async with manager.run():
            await manager.handle_request(scope, receive, asyncio.Queue().put if is_lost else send)
        return await Response(status_code=502)(scope, receive, send) if is_lost else None

    def written_by_hand(self, request):
        self.calls.append((request["params"]["name"], request["params"]["arguments"]))
        result = {"resultType": "complete", **self.result}
        body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})
        if self.is_streaming:
            return Response(f"event: message\ndata: {body}\n\n", media_type="text/event-stream")
        return Response(body, media_type="application/json")

    async def list_tools(self, context, params):
        """One tool a page."""
        tools = list(self.tools.values())
        cursors = [None, *(self.cursors or map(str, range(1, len(tools)))), None]
        start = cursors.index(params and params.cursor)
        if start and start >= len(tools):
            raise MCPError(code=types.INVALID_PARAMS, message="Invalid cursor.")
        cursor = cursors[start + 1]
        return types.ListToolsResult(tools=tools[start : start + 1], next_cursor=cursor)

    async def call_tool(self, context, params):
        self.calls.append((params.name, params.arguments))
        while self.fault == "slow":
            await asyncio.sleep(0.05)
        if self.fault in ("raises", "invalid"):
            code = types.INVALID_PARAMS if self.fault == "invalid" else types.INTERNAL_ERROR
            raise MCPError(code=code, message="The book is full.")
        text = "The book is full." if self.fault == "error" else "Noted."
        content = [types.TextContent(text=text)]
        return types.CallToolResult(content=content, is_error=self.fault == "error")
