"""What a tool's author needs. See docs/tools.md."""

from assistant.tools.decorators import Arguments, read_tool, write_tool
from assistant.tools.tool import Context, Effect, Tool, ToolError

__all__ = ["Arguments", "Context", "Effect", "Tool", "ToolError", "read_tool", "write_tool"]
