"""Reviewed MCP tools for the registry. They come from the database, never from a server."""

import json
import logging
from collections.abc import Callable
from functools import cache, lru_cache

from assistant.mcp import client, config, listing
from assistant.remote import definitions, review, schemas
from assistant.remote.models import Server, ServerTool
from assistant.tools.sources import Source, SourceError
from assistant.tools.tool import Context, Effect, Json, Kind, Tool, ToolError, UncertainError
from project.accounts.models import User

logger = logging.getLogger(__name__)


class Servers(Source):
    is_remote = True

    def tools(self) -> dict[str, Tool]:
        rows = ServerTool.objects.filter(
            server__name__in=config.servers(), use__in=Kind.values, problem=""
        ).values_list(
            "name",
            "server__name",
            "remote_name",
            "use",
            "definition_json",
            "errors_mean_not_done",
            "is_trusted",
        )
        return {row[0]: _tool(*row) for row in rows}

    def check(self) -> None:
        try:
            config.servers()
        except config.ConfigError as error:
            raise SourceError("SAYSO_MCP_CONFIG", str(error)) from None

    def refresh_due(self) -> None:
        listing.refresh_due()

    def refresh(self) -> tuple[list[str], bool]:
        listing.refresh(list(config.servers()))
        servers, lines = Server.objects.filter(name__in=config.servers()), []
        for server in servers:
            lines.append(f"{server.name}: {server.problem or 'It answered.'}")
            lines += [f"  {t.name}  {t.problem or t.get_use_display()}" for t in server.tools.all()]
        return lines, not any(server.problem for server in servers)


@lru_cache(maxsize=4096)
def _tool(
    name: str,
    server: str,
    remote_name: str,
    use: str,
    definition_json: str,
    errors_mean_not_done: bool,
    is_trusted: bool,
) -> Tool:
    definition = json.loads(definition_json)
    schema = schemas.modern(definition["parameters"])

    def run(context: Context, arguments: Json) -> Json:
        # Not in `validate`, which may never change arguments that are stored and wait.
        sent = schemas.with_integers(schema, arguments)
        try:
            return client.call_tool(config.servers()[server], remote_name, definition, sent)
        except client.ChangedError as changed:
            review.take_listing(server, changed.listing)
            raise ToolError(review.CHANGED.code, review.CHANGED.message) from None
        except client.ErrorResultError as error:
            if use == Kind.WRITE and not errors_mean_not_done:
                raise UncertainError(str(error)) from None
            raise ToolError("server_error", str(error)) from None
        except client.UnansweredError as error:
            # Without its message, which may quote an argument.
            logger.warning("The MCP server %s gave no result for a call of %s.", server, name)
            if use == Kind.WRITE:
                raise UncertainError(str(error)) from None
        except client.UnreachableError as error:
            logger.warning("The MCP server %s was not sent a call of %s. %s", server, name, error)
        message = "The tool's server is not answering, so this was not done. Try later."
        raise ToolError("unavailable", message)

    return Tool(
        name=name,
        title=f"{server}: {remote_name}",
        description=definition["description"] or remote_name or name,
        kind=Kind(use),
        parameters=schema,
        validate=definitions.validator(schema),
        run=run,
        permitted=_admits(server),
        untrusted=() if is_trusted else ("*",),
        sees_omissions=True,
        effect=Effect.OUTSIDE,
        # Nothing says which of them is a recipient or an amount.
        guarded=tuple(schema.get("properties", {})),
    )


@cache
def _admits(server: str) -> Callable[[User], bool]:
    """One function for all of a server's tools, so that the registry asks once."""
    return lambda user: Server.objects.filter(Server.admitting(user), name=server).exists()
