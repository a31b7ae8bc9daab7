import pytest

from tests.support.driving import approve, reject
from tests.support.model_server import call, say


@pytest.fixture(autouse=True)
def own_data_folder(settings, tmp_path):
    """Each test has a new record, so it needs its own key and copies of checkpoints."""
    settings.SAYSO_DATA_DIR = tmp_path


@pytest.fixture
def history(chat, model, supervisor, supervisor2):
    """A read, a write that was edited and approved, a rejected one and one that waits."""
    chat.ask("Look it up.", call("look_up", key="ORD-1042"), say("Found it."))
    read = chat.calls[-1]
    sent = chat.propose(call("post_letter", to="josé@example.com", text="See you on Monday"))
    model.script(say("Posted."))
    edited = {"to": "josé@example.com", "text": "See you on Friday"}
    approve(sent, supervisor, reason="Checked the calendar", arguments=edited)
    rejected = chat.propose(call("post_letter", to="mallory@example.net"))
    model.script(say("That was refused."))
    reject(rejected, supervisor2, "Not one of our customers")
    waiting = chat.propose(call("charge", amount="12.50"))
    return {"read": read, "sent": sent, "rejected": rejected, "waiting": waiting}


@pytest.fixture
def browse(client, auditor):
    client.force_login(auditor)
    return client
