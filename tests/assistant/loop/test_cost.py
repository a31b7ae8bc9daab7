"""The work of a cycle, counted."""

from assistant.models import Assistant, Entry
from project.audit.models import Event
from project.runtime import live
from tests.benchmarks.in_process import Sayso, queries
from tests.support.model_server import call, say


def test_a_cycle_keeps_every_event_in_few_queries_and_wake_ups(people, model, monkeypatch):
    Assistant.objects.create(name="All", is_for_everyone=True, tools=["look_up", "post_letter"])

    def cycle(name):
        model.script(call("look_up", key=name), call("post_letter", to=name), say("Done."))
        assert chat.cycle("Look it up, and write.") == "Done."

    chat = Sayso()
    cycle("Ann")
    chat, published, before = Sayso(), [], Event.objects.count()
    monkeypatch.setattr(live, "publish", lambda topic, event, **data: published.append(event))
    with queries() as seen:
        cycle("Bo")

    # A draft is stored as often as the model's pace asks.
    counted = [sql for sql in seen if not sql.startswith(("BEGIN", "PRAGMA")) and not is_draft(sql)]
    assert len(counted) <= 107
    assert published.count("conversation") == 9
    assert [event.kind for event in Event.objects.order_by("pk")[before:]] == [
        "message.sent",
        *["model.requested", "call.proposed", "call.running", "call.succeeded"],
        *["model.requested", "call.proposed", "request.revised", "call.awaiting_approval"],
        *["request.voted", "call.approved", "call.running", "call.succeeded", "model.requested"],
    ]


def is_draft(sql):
    return sql.startswith('UPDATE "assistant_conversation" SET "draft"')


def test_a_flood_of_calls_is_not_stored(chat, model):
    flood = sum((call("look_up", key=str(n)) for n in range(1, 1000)), call("look_up", key="0"))
    chat.ask("Everything.", flood, say("That was a lot."))

    assert [made.state for made in chat.calls] == ["succeeded"] * 16 + ["refused"]
    stored = Entry.objects.filter(kind="model").earliest("position")
    assert stored.items == ""
    assert stored.parts.count("look_up") == 17
    assert chat.conversation.entries.latest("position").text == "That was a lot."
