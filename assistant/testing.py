"""Helpers for testing your own tools. They need no model, no queue and no database."""

import uuid
from contextlib import nullcontext
from typing import Any

from django.db import transaction

from assistant.evals import checks
from assistant.tools import executor
from assistant.tools.tool import Context, Effect, Json, Tool, ToolError
from project.accounts.models import User
from project.core.text import json_text


def context_for(user: User | str) -> Context:
    """A new call by this user, or by an unsaved one of this name. Use it again for a retry."""
    return Context(User(username=user) if isinstance(user, str) else user, uuid.uuid4())


def run(tool: Tool, context: Context, /, **arguments: Any) -> Json:
    """Run a tool as Sayso would once it is approved, and give its whole result.

    A refusal is such a result. Any other exception is raised, for the test to show.
    """
    try:
        if not tool.permitted(context.user):
            raise ToolError("permission_denied", "This user may not use this tool.")
        given = executor.parse_arguments(json_text(arguments))
        validated = tool.resolve(context, executor.validate(tool, given))
        tool.fetch(context, validated)
        with transaction.atomic() if tool.effect == Effect.DATABASE else nullcontext():
            tool.facts(context, validated)
            return executor.run(tool, context, validated)
    except ToolError as error:
        return error.result


def assert_well_defined(*tools: Tool) -> None:
    """Fail with whatever `tools check` would report of these tools."""
    if findings := checks.findings(tools):
        raise AssertionError("\n".join(f"{tool}: {problem}" for tool, problem in findings))
