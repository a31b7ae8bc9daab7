"""Sayso's side of the two tools. They do nothing, so that only the loop is measured."""

from assistant.tools import Arguments, Context, read_tool, write_tool
from tests.benchmarks.model import SENT, STATUS


class Order(Arguments):
    order_id: str


@read_tool()
def get_order_status(context: Context, arguments: Order):
    """Looks up an order."""
    return STATUS


class Note(Arguments):
    to: str
    text: str


@write_tool()
def send_note(context: Context, arguments: Note):
    """Sends a note."""
    return SENT
