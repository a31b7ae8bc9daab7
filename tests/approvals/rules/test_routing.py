"""How rules combine, and what automatic approval never covers."""

import pytest
from django.contrib.auth.models import Group

from approvals.models import Condition, Rule
from approvals.rules import conditions
from assistant import tasks
from assistant.models import ToolCall
from project.core.errors import ConflictError
from tests.support import tools
from tests.support.driving import Chat, add_rule, approve, request_for, settle, together, vote
from tests.support.model_server import call

LETTER = call("post_letter", to="ann@example.com")
TYPED = "Write to ann@example.com."


def automatic(*tests, tool="post_letter", **fields):
    return add_rule(*tests, outcome="automatic", tool=tool, **fields)


def needs(pending):
    return [(r.rule_name, r.quorum) for r in request_for(pending).requirements.all()]


def test_no_match_means_one_approval(chat):
    add_rule(tool="charge", quorum=2)
    add_rule(quorum=2, is_active=False)
    add_rule(quorum=2, requester_group=Group.objects.get(name="Auditors"))

    assert needs(chat.propose(LETTER)) == [("", 1)]


def test_deny_wins_and_reviewers_never_see_it(chat):
    automatic()
    add_rule(quorum=2)
    add_rule(outcome="deny")

    letter = chat.propose(LETTER, TYPED)

    assert (letter.state, letter.error["code"]) == ("refused", "denied")
    assert not hasattr(letter, "request")


def test_every_matching_rules_quorum_must_be_met(
    chat, supervisor, supervisor2, finance, accountant
):
    add_rule(quorum=2)
    add_rule(approver_group=finance)
    letter = chat.propose(LETTER)

    approve(letter, supervisor)
    approve(letter, supervisor2)
    assert letter.state == "awaiting_approval"

    approve(letter, accountant)
    assert letter.state == "succeeded"


def test_a_lone_automatic_rule_approves_what_the_user_typed(chat, world):
    rule = automatic(("arguments.to", "domain_in", "example.com"))

    letter = chat.propose(LETTER, TYPED)

    assert (letter.state, request_for(letter).approved_by_rule) == ("succeeded", rule.name)


@pytest.mark.parametrize("other", [{}, {"outcome": "automatic", "tool": "post_letter"}])
def test_automatic_approval_applies_only_when_no_other_rule_matches(chat, other):
    automatic()
    add_rule(**other)

    assert chat.propose(LETTER, TYPED).state == "awaiting_approval"


def test_automatic_approval_never_serves_the_rules_last_editor(chat):
    automatic(last_editor=chat.user)

    assert chat.propose(LETTER, TYPED).state == "awaiting_approval"


def test_automatic_approval_never_reaches_a_request_already_waiting(chat):
    letter = chat.propose(LETTER, TYPED)
    automatic()
    type(letter.request).objects.update(due_at=letter.created_at)

    settle()

    assert request_for(letter).state == "pending"


@pytest.mark.parametrize("outcome", ["automatic", "deny", "approvals"])
def test_a_rule_that_cannot_be_evaluated_sends_the_call_to_a_person(chat, outcome):
    add_rule(("arguments.gone", "equals", "1"), outcome=outcome, tool="post_letter")

    letter = chat.propose(LETTER, TYPED)

    assert letter.state == "awaiting_approval"
    assert request_for(letter).requirements.get().is_uncertain


def test_the_daily_cap_holds_under_parallel_calls(customer, model):
    automatic(tool="charge", daily_cap=2)
    model.responder = lambda seen: call("charge", amount=seen.history[0][1])
    chats = [Chat(customer, model) for _ in range(5)]
    for amount, chat in enumerate(chats, 1):
        chat.send(str(amount))

    together(*[lambda chat=chat: tasks.advance(chat.conversation.pk) for chat in chats])

    states = sorted(ToolCall.objects.values_list("state", flat=True))
    assert states == ["approved"] * 2 + ["awaiting_approval"] * 3


def test_a_rule_tightened_while_it_waits_applies_at_the_decision(chat, supervisor):
    letter = chat.propose(LETTER)
    add_rule(quorum=2)

    approve(letter, supervisor)
    assert letter.state == "awaiting_approval"

    add_rule(outcome="deny")
    with pytest.raises(ConflictError):
        vote(letter, supervisor)
    assert chat.calls[0].state == "refused"


@pytest.mark.parametrize(
    ("rule", "state"),
    [({"quorum": 2}, "awaiting_approval"), ({"outcome": "deny"}, "refused"), ({}, "succeeded")],
)
def test_a_rule_added_after_approval_applies_to_what_has_not_run(chat, supervisor, rule, state):
    vote(chat.propose(LETTER), supervisor)
    add_rule(**rule)

    settle()

    assert chat.calls[0].state == state


def test_an_automatic_approval_lapses_with_its_rule(chat, model):
    automatic()
    model.script(LETTER)
    chat.send(TYPED)
    tasks.advance(chat.conversation.pk)
    assert chat.calls[0].state == "approved"

    Rule.objects.update(is_active=False)
    settle()

    assert (chat.calls[0].state, needs(chat.calls[0])) == ("awaiting_approval", [("", 1)])


def test_a_loosened_rule_does_not_loosen_a_waiting_request(chat, supervisor):
    add_rule(quorum=2)
    letter = chat.propose(LETTER)
    Rule.objects.all().delete()

    approve(letter, supervisor)

    assert letter.state == "awaiting_approval"


def test_pending_amounts_route_a_split_but_make_nothing_stale(chat, supervisor):
    add_rule(("facts.with_pending", "above", "50"), name="Large", tool="charge", quorum=2)
    chat.ask("Split it.", call("charge", amount="30") + call("charge", amount="31"))
    first, second = chat.calls

    assert (needs(first), needs(second)) == ([("", 1)], [("Large", 2)])
    approve(first, supervisor)
    assert first.state == "succeeded"


@pytest.mark.parametrize(
    ("typed", "reply", "is_automatic"),
    [
        ("Write to me.", call("post_letter", to="Customer@example.com"), True),
        ("Write to <ANN@example.com>, please", LETTER, True),
        ("Write to Ann.", LETTER, False),
        ("Write to joann@example.com", LETTER, False),
        ("Write to ann@example.com.au", LETTER, False),
        (TYPED, call("post_letter", to="ann@example.com", text="See https://evil.test/x"), False),
        (TYPED, call("post_letter", to="ann@example.com", text="evil.test"), False),
        (TYPED, call("post_letter", to="ann@example.com", text="(evil.test)"), False),
        (TYPED, call("post_letter", to="ann@example.com,ann@example.com"), False),
        ("Write to a.b@example.com", call("post_letter", to='"a.b@example.com"'), False),
        ("Charge $20.", call("charge", amount="20.00"), True),
        ("Charge 19,50 euros", call("charge", amount="19.5"), True),
        ("Charge for ORD-20", call("charge", amount="20"), False),
        ("Charge 1,020", call("charge", amount="20"), False),
        ("Charge 20.50", call("charge", amount="50"), False),
    ],
)
def test_automatic_approval_covers_only_values_that_are_the_users_own(
    chat, typed, reply, is_automatic
):
    automatic()
    automatic(tool="charge")

    assert (chat.propose(reply, typed).state == "succeeded") == is_automatic


@pytest.mark.parametrize(
    ("field", "operator", "value", "actual", "expected"),
    [
        ("amount", "above", "50", "50.00", False),
        ("amount", "above", "50", "50.01", True),
        ("amount", "at_most", "9", "10", False),
        ("amount", "equals", "10", "10.00", True),
        ("amount", "one_of", "5, 10", "10.0", True),
        ("amount", "below", "ten", "1", None),
        ("to", "none_of", "a, b", "B", False),
        ("to", "domain_in", "@Example.com", "ann@EXAMPLE.com", True),
        ("to", "domain_in", "example.com", "ann@example.com.evil.test", False),
        ("to", "domain_not_in", "example.com", "ann@notexample.com", True),
        ("to", "domain_in", "Bücher.example", "ann@xn--bcher-kva.example", True),
        ("to", "domain_not_in", "xn--bcher-kva.example", "ann@BÜCHER.example", False),
        ("to", "domain_in", "strasse.example", "ann@straße.example", False),
        ("to", "domain_in", "example.com", "ann@ex\u0430mple.com", False),
        ("to", "domain_in", "example.com", "ann@\uff45xample.com", None),
        ("to", "none_of", "ann@bücher.example", "ann@xn--bcher-kva.example", False),
        ("to", "contains", "bücher", "ann@xn--bcher-kva.example", True),
        ("to", "contains", "xn--", "ann@bücher.example", True),
        ("to", "domain_in", "example.com", "eve@evil.test, ann@example.com", None),
        ("to", "domain_in", "example.com", "eve%evil.test@example.com", None),
        ("to", "equals", "a", ["a"], None),
    ],
)
def test_a_condition_holds_fails_or_cannot_be_evaluated(field, operator, value, actual, expected):
    condition = Condition(field=f"arguments.{field}", operator=operator, value=value)
    tool = tools.charge if field == "amount" else tools.post_letter
    try:
        outcome = conditions.holds(condition, tool, {"arguments": {field: actual}})
    except conditions.CannotEvaluateError:
        outcome = None

    assert outcome is expected


def test_a_rule_whose_outcome_is_not_known_approves_nothing(chat, world):
    # As after going back to a release that lacks a newer kind of rule.
    add_rule(tool="post_letter", outcome="review")
    assert chat.propose(call("post_letter", to="Ann"), "Write to Ann").state == "awaiting_approval"
    assert world.letters == []
