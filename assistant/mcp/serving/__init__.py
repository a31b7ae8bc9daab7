"""Sayso's own tools, served to outside agents at /mcp."""
