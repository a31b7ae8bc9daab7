import uuid

import pytest

from assistant.tools import Context, ToolError, executor, registry
from project.signals import sample_added
from tests.assistant.helpdesk.refunding import refund
from tests.support.driving import Chat, approve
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


@pytest.fixture
def ask(customer, model):
    """Asks for a refund in a conversation of its own."""
    return lambda *args, **kwargs: Chat(customer, model).propose(refund(*args, **kwargs))


@pytest.fixture
def asked(ask, supervisor):
    """A refund of 20 that is approved, and not yet paid."""
    approve(made := ask(20), supervisor)
    return made
