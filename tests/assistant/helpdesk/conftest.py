import uuid

import pytest

from assistant.tools import Context, ToolError, executor, registry
from project.signals import sample_added
from tests.support.notifications import mail, receiver, slack, webhook

__all__ = ["mail", "receiver", "slack", "webhook"]


@pytest.fixture
def shop(people):
    """The demo's orders, articles, ticket and rule."""
    sample_added.send(sender=None, users=people)


@pytest.fixture
def read():
    """`read(user, "get_order_status", order_id=…)` gives what the model would be told."""

    def run(user, name, **arguments):
        tool = registry.tools_for(user)[name]
        try:
            context = Context(user, uuid.uuid4())
            validated = tool.resolve(context, executor.validate(tool, arguments))
            return executor.run(tool, context, validated)
        except ToolError as error:
            return error.result

    return run
