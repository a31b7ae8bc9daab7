"""An identical write is not queued twice."""

from approvals.models import ApprovalRequest
from assistant import tasks
from assistant.chat import actions
from tests.support.driving import Chat, approve, reject, settle, together
from tests.support.model_server import call, raw_call, say

LETTER = call("post_letter", to="ann@example.com")


def test_a_repeat_in_another_conversation_and_spelling_is_refused(chat, model, customer):
    chat.propose(LETTER)
    respelled = raw_call("post_letter", '{"text": "Hello", "to": "\\u0061nn@example.com"}')

    repeat = Chat(customer, model).propose(respelled)

    assert repeat.error["code"] == "duplicate"
    assert ApprovalRequest.objects.count() == 1


def test_another_person_may_ask_for_the_same(chat, model, customer2):
    chat.propose(LETTER)

    assert Chat(customer2, model).propose(LETTER).state == "awaiting_approval"


def test_a_repeat_within_one_step_is_refused(chat):
    chat.ask("Twice.", LETTER + LETTER)

    assert [c.state for c in chat.calls] == ["awaiting_approval", "refused"]


def test_repeats_that_race_queue_one_request(model, customer):
    chats = [Chat(customer, model) for _ in range(4)]
    model.responder = lambda seen: LETTER
    for chat in chats:
        chat.send("Post it.")

    outcomes = together(*[lambda c=c: tasks.advance(c.conversation.pk) for c in chats])

    assert outcomes == [None] * 4
    assert ApprovalRequest.objects.count() == 1


def test_insisting_on_a_rejected_write_ends_the_turn(chat, model, supervisor):
    letter = chat.propose(LETTER)
    model.responder = lambda seen: LETTER

    reject(letter, supervisor)

    assert [c.state for c in chat.calls] == ["rejected", "refused"]
    assert (chat.state, chat.notices, len(model.requests)) == ("idle", ["repeated"], 2)
    assert chat.propose(LETTER, "Please ask again.").state == "awaiting_approval"


def test_a_message_from_before_the_rejection_is_not_a_new_ask(chat, model, supervisor):
    letter = chat.propose(LETTER)
    chat.ask("Any news?", say("Not yet."))
    model.script(LETTER)

    reject(letter, supervisor)

    assert chat.calls[-1].error["code"] == "already_rejected"


def test_a_cancelled_write_is_not_queued_again_unasked(chat, model):
    letter = chat.propose(LETTER)
    model.script(LETTER)

    actions.cancel(letter, actor=chat.user)
    settle()

    assert chat.calls[-1].error["code"] == "already_cancelled"


def test_after_success_it_takes_a_new_message(chat, model, world, supervisor):
    letter = chat.propose(LETTER)
    model.script(LETTER)

    approve(letter, supervisor)

    assert chat.calls[-1].error["code"] == "already_done"
    assert chat.propose(LETTER, "Once more.").state == "awaiting_approval"


def test_both_versions_of_an_edited_write_count(chat, model, supervisor):
    letter = chat.propose(LETTER)
    model.script(LETTER + call("post_letter", to="bob@example.com"))

    approve(letter, supervisor, arguments={"to": "bob@example.com"})

    assert [c.error["code"] for c in chat.calls[1:]] == ["already_done", "already_done"]


def test_an_unknown_write_blocks_its_repeat_even_after_a_new_message(chat, world, supervisor):
    world.after = lambda: 1 / 0
    approve(chat.propose(LETTER), supervisor)

    assert chat.propose(LETTER, "Try again.").error["code"] == "duplicate"
