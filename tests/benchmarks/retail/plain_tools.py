"""The same tools with only `facts`, `guarded` and `untrusted`: they vouch for nothing."""

from dataclasses import replace

from assistant.tools.tool import Tool
from tests.benchmarks.retail import tools

UNSET = {name: getattr(Tool, name) for name in ["summary", "vouches", "replaces", "public"]}

globals().update(
    {name: replace(tool, **UNSET) for name, tool in vars(tools).items() if isinstance(tool, Tool)}
)
