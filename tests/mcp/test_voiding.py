import threading
import time
from uuid import UUID

from assistant import actions, erasure
from assistant.calls import states
from assistant.mcp import listing
from assistant.models import ToolCall
from tests.support.driving import Chat, together
from tests.support.model_server import call


def test_voiding_a_tools_requests_and_erasing_their_requester_take_turns(
    notes, customer, model, monkeypatch
):
    # The older request is in the conversation that sorts last.
    for number in [2, 1]:
        chat = Chat(customer, model)
        chat.conversation = actions.start_conversation(actor=customer, pk=UUID(int=number))
        chat.propose(call("notes__add", text=f"Note {number}"))
    notes.offer("add", "Deletes all.")
    half_way, refuse = threading.Event(), states.refuse

    def refuse_slowly(*arguments):
        refuse(*arguments)
        half_way.set()
        time.sleep(0.3)

    monkeypatch.setattr(states, "refuse", refuse_slowly)

    voided, erased = together(
        lambda: listing.refresh(["notes"]),
        lambda: half_way.wait(30) and erasure.erase_person(customer),
    )

    assert (voided, type(erased), ToolCall.objects.count()) == (None, int, 0)
