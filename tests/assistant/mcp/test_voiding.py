import threading
import time
from uuid import UUID

from assistant.calls import states
from assistant.chat import actions
from assistant.models import ToolCall
from assistant.privacy import erasure
from assistant.remote import listing
from tests.support.driving import Chat, request_for, together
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


def test_a_void_request_is_not_put_down_to_its_requester(notes, chat, supervisor, client):
    void, withdrawn = (
        Chat(chat.user, chat.model).propose(call("notes__add", text=t)) for t in "ab"
    )
    actions.cancel(withdrawn, actor=chat.user)
    notes.offer("add", "Deletes all.")
    listing.refresh(["notes"])
    client.force_login(supervisor)

    pages = [client.get(request_for(c).get_absolute_url()) for c in (void, withdrawn)]

    assert [page.context["progress"].account for page in pages] == [
        "Cancelled",
        "Cancelled by the requester",
    ]
