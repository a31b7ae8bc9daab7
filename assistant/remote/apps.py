from django.apps import AppConfig


class RemoteConfig(AppConfig):
    name = "assistant.remote"
    # Its tables, permissions and admin addresses carry this label.
    label = "mcp"
    verbose_name = "MCP, OpenAPI"
