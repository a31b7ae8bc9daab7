"""MCP servers' tools: listing and calling them. `serving` is the other direction."""
