"""Reaching other people's MCP servers. `assistant.mcp` keeps what was reviewed of them."""
