"""MCP servers as a source of tools."""

from assistant.mcp import client, config
from assistant.remote.definitions import Listing
from assistant.remote.source import RemoteSource, Reviewed, refuse_as_changed
from assistant.tools.tool import Context, Json, Kind, ToolError, UncertainError


class Servers(RemoteSource):
    setting, protocol = "SAYSO_MCP_CONFIG", "MCP"
    has_unclear_errors = True

    def servers(self) -> dict[str, config.Server]:
        return config.servers()

    def list_tools(self, server: str) -> Listing:
        return client.list_tools(self.servers()[server])

    def send(self, row: Reviewed, context: Context, arguments: Json) -> Json:
        server = self.servers()[row.server]
        try:
            return client.call_tool(server, row.remote_name, row.definition, arguments)
        except client.ChangedError as changed:
            refuse_as_changed(row.server, changed.listing)
        except client.ErrorResultError as error:
            if row.use == Kind.WRITE and not row.errors_mean_not_done:
                raise UncertainError(str(error)) from None
            raise ToolError("server_error", str(error)) from None
