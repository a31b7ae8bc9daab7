from django.apps import AppConfig


class McpConfig(AppConfig):
    name = "assistant.mcp"
    verbose_name = "MCP"
