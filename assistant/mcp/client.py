"""One connection for each listing or call, so no state passes from one person's to another's."""

import json
import logging
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TextIO, cast

import anyio
import httpx2
from django.conf import settings
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from assistant.mcp import broken_text, results
from assistant.mcp.config import Server
from assistant.remote import binding, tls
from assistant.remote.credentials import Mask
from assistant.remote.definitions import Listed, Listing
from assistant.remote.errors import UnansweredError, UnreachableError
from assistant.tools.tool import Json, ToolError
from project.core.text import json_text, storable

# The SDK logs whole messages and addresses, which may hold arguments and secrets.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)
broken_text.patch_the_sdk()

MAX_TOOLS = 1000
# Long enough for npx or uvx to fetch a server the first time.
LIST_SECONDS = 120


class ChangedError(Exception):
    """No call was sent, because the server now describes the tool otherwise, or not at all."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing


class ErrorResultError(Exception):
    """The tool answered with an error, in its own words. It may have acted first."""


def list_tools(server: Server) -> Listing:
    async def fetch() -> Listing:
        with anyio.fail_after(LIST_SECONDS):
            async with _connected(server, is_quiet=False) as client:
                return await _list(client, server)

    try:
        return anyio.run(fetch)
    except Exception as error:
        raise UnreachableError(_cause(error)) from None


def call_tool(server: Server, name: str, definition: Json, arguments: Json) -> Json:
    """Call it once, and only if it still has this definition."""
    attempt = _Attempt(name, definition, arguments)
    try:
        anyio.run(attempt.make, server)
    except Exception as error:
        # A failure in hanging up takes nothing away from what was learnt before it.
        if attempt.outcome is None:
            failure = UnansweredError if attempt.is_sent else UnreachableError
            raise failure(_cause(error)) from None
    if isinstance(attempt.outcome, Exception):
        raise attempt.outcome
    return attempt.outcome or {}


@dataclass
class _Attempt:
    name: str
    definition: Json
    arguments: Json
    is_sent: bool = False
    outcome: Json | Exception | None = None

    async def make(self, server: Server) -> None:
        # Well inside the tool's deadline, so a server that hangs here has certainly done nothing.
        with anyio.fail_after(settings.SAYSO_TOOL_SECONDS / 2) as limit:
            async with _connected(server, is_quiet=True) as client:
                listing = await _list(client, server)
                if self.name not in listing or not listing[self.name].is_still(self.definition):
                    self.outcome = ChangedError(listing)
                    return
                # Past the deadline: a late answer still settles an unknown outcome.
                limit.deadline = anyio.current_time() + settings.SAYSO_TOOL_SECONDS * 2
                self.is_sent = True
                self.outcome = await self._send(client, server.mask)

    async def _send(self, client: Client, mask: Mask) -> Json | Exception:
        try:
            # Through the session, since the client would send some calls a second time.
            result = await client.session.call_tool(self.name, self.arguments)
        except MCPError as error:
            if error.code == types.INVALID_PARAMS:
                return ToolError("invalid_arguments", mask(error.message))
            # The SDK also makes up other codes, for a gateway's error or a broken stream.
            return UnansweredError(mask(error.message))
        if result.is_error:
            message = mask(results.text(result))[:2000]
            return ErrorResultError(message or "The tool's server gave an error.")
        return dict(mask(results.as_json(result)))


@asynccontextmanager
async def _connected(server: Server, *, is_quiet: bool) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if server.url:
            http = httpx2.AsyncClient(
                headers=server.headers, timeout=None, verify=tls.certificates()
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http)
        else:
            child = StdioServerParameters(
                **server.model_dump(include={"command", "args", "env", "cwd"}),
                encoding_error_handler="replace",
            )
            # What it prints while starting helps an operator; during a call it may be arguments.
            log = cast(TextIO, subprocess.DEVNULL) if is_quiet else sys.stderr
            transport = stdio_client(child, errlog=log)
        yield await stack.enter_async_context(
            Client(transport, cache=None, validate_tool_results=False)
        )


async def _list(client: Client, server: Server) -> Listing:
    listing: Listing = {}
    cursor: str | None = None
    asked, destination = set(), server.destination
    # Only a missing cursor ends the list: an empty one is a cursor like any other.
    while cursor not in asked:
        asked.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            # Unless its own server refuses it, and so meant it as the end.
            if cursor == "" and error.code == types.INVALID_PARAMS:
                break
            raise
        for tool in page.tools:
            definition: Json = {
                "description": tool.description or "",
                "parameters": tool.input_schema,
                "destination": destination,
            }
            fields = tool.input_schema.get("properties")
            if isinstance(fields, dict) and (bound := binding.matching(server.bind, fields)):
                definition["bind"] = bound
            hints = tool.annotations.model_dump(exclude_none=True) if tool.annotations else {}
            # As it will read once stored, so that the two compare equal.
            listing[storable(tool.name)] = Listed(*json.loads(json_text([definition, hints])))
        if len(listing) > MAX_TOOLS:
            raise UnreachableError(f"It lists over {MAX_TOOLS} tools.")
        cursor = page.next_cursor
    return listing


def _cause(error: BaseException) -> str:
    match error:
        case BaseExceptionGroup(exceptions=[first, *_]):
            return _cause(first)
        case UnreachableError():
            return str(error)
        case TimeoutError():
            return "It did not answer in time."
        case OSError(strerror=str(reason)):
            return f"It could not be started: {reason}."
        case httpx2.TransportError():
            return "Nothing answered at its address."
        case ConnectionClosedError():
            return "It closed the connection. If it is a command, see the worker's log."
        case MCPError():
            return "It refused the request. Check its address and credentials."
    return f"It failed with {type(error).__name__}."
