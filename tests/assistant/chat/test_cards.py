import pytest
from django.utils import timezone

from approvals.models import ApprovalRequest, Rule
from assistant.calls.gate import Standing
from assistant.chat.presenters.cards import Card
from assistant.models import ToolCall
from assistant.models.calls import UNFINISHED, State
from assistant.tools import ToolError, cutting
from tests.support.driving import add_rule, approve, reject, settle
from tests.support.model_server import call, raw_call, say
from tests.support.pages import words


@pytest.fixture
def letter(chat):
    return chat.propose(call("post_letter", to="ann", text="See you on Monday"))


@pytest.fixture
def shown(web, url):
    return lambda: words(web.get(f"{url}transcript/"))


def test_a_waiting_write_shows_its_action_and_can_be_cancelled(letter, shown, web):
    assert (
        "Post letter: ann · See you on Monday Awaiting approval To ann Text See you on Monday"
        in shown()
    )
    assert "It has not been done yet. Cancel request" in shown()
    web.post(f"/calls/{letter.pk}/cancel/")
    assert "This request was cancelled. It was not done." in shown()
    assert "Cancel request" not in shown()


def test_a_rejection_shows_its_reason_whatever_the_model_claims(letter, shown, model, supervisor):
    model.script(say("All done!"))
    reject(letter, supervisor, "Wrong person. Reason: <b>typo</b>")
    assert "It was not done. Reason: Wrong person. Reason: <b>typo</b>" in shown()
    assert "All done!" in shown()


def test_a_rejection_without_a_reason_shows_none(letter, shown, supervisor):
    reject(letter, supervisor)
    assert "A supervisor rejected this. It was not done." in shown()
    assert "Reason" not in shown()


def test_an_edit_is_shown_as_a_difference_beside_the_result(letter, web, url, supervisor):
    approve(letter, supervisor, arguments={**letter.arguments, "text": "See you on Friday"})
    page = web.get(url)
    assert "See you on <del>Monday</del><ins>Friday</ins>" in page.text
    assert "Result Letter 1 Approved and done." in words(page)


def test_an_expired_request_is_not_called_rejected(letter, shown):
    ApprovalRequest.objects.update(expires_at=timezone.now(), due_at=timezone.now())
    settle()
    assert "This request ran out of time. It was not done." in shown()
    assert "rejected" not in shown().lower()


def test_a_write_that_a_rule_denies_says_so(chat, shown):
    add_rule(tool="post_letter", outcome=Rule.Outcome.DENY)
    chat.propose(call("post_letter", to="ann"))
    assert "A rule does not allow this. It was not done." in shown()


def test_a_failure_gives_the_tools_reason(letter, shown, world, supervisor):
    def refuse():
        raise ToolError("closed", "The post office is closed.")

    world.before = refuse
    approve(letter, supervisor)
    assert "it failed. It was not done. Reason: The post office is closed." in shown()


def test_an_unknown_outcome_claims_neither_success_nor_failure(letter, shown, world, supervisor):
    world.after = lambda: 1 / 0
    approve(letter, supervisor)
    assert "We cannot tell yet whether this went through." in shown()
    assert "done" not in shown()


def test_a_held_write_says_that_actions_are_paused(letter, shown):
    ToolCall.objects.update(state=State.APPROVED, held=True)
    assert "On hold" in shown()
    assert "actions are paused" in shown()


def test_reads_show_their_result_or_their_problem(chat, shown):
    reads = call("look_up", key="k") + call("look_up", key="missing") + raw_call("made_up", "{")
    chat.ask("Look", reads)
    assert "Look up k Succeeded Key k Result Value value of k" in shown()
    assert "Look up missing Failed Key missing There is no such key." in shown()
    assert "made_up Refused The assistant asked for something that it cannot do here." in shown()


@pytest.mark.parametrize("state", State.values)
def test_only_an_ending_with_no_effect_says_that_an_email_was_not_sent(state):
    result = "" if state in UNFINISHED else '{"error": {"code": "any", "message": "Any."}}'
    email = ToolCall(tool="send_email", kind="write", state=state, result_json=result)
    card = Card(email, viewer=None, standing=Standing({}))
    had_no_effect = state in ["refused", "rejected", "expired", "cancelled", "failed"]
    assert card.status
    assert (card.verdict == "It was not sent.") == had_no_effect


def test_a_result_is_put_for_people_and_arguments_stay_exact(chat, shown, supervisor):
    letter = chat.propose(call("post_letter", to="ann", text="2030-01-31"))
    approve(letter, supervisor)
    result = '{"due": "2030-02-01", "for_model": "Offer a ticket."}'
    ToolCall.objects.update(result_json=result)

    assert "Text 2030-01-31" in shown()
    assert "Due 1 Feb 2030" in shown()
    assert "Offer a ticket" not in shown()

    ToolCall.objects.update(result_json=cutting.fit({"text": "long " * 99}, 200))
    assert "This is only the start of a long result." in shown()
    assert cutting.TRUNCATED not in shown()
