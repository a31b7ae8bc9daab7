"""MCP both ways: other servers' tools under review, and Sayso's own tools served at /mcp."""
