"""What was shown is what runs, through edits and changes."""

import dataclasses

import pytest
from django.utils import timezone

from approvals.models import Vote
from assistant.calls import execution
from assistant.models import ToolCall
from assistant.tools import registry
from project.core.errors import ConflictError, InvalidError
from tests.support.driving import (
    Chat,
    add_rule,
    approve,
    recorded,
    request_for,
    results,
    settle,
    vote,
)
from tests.support.model_server import call

LETTER = call("post_letter", to="ann@example.com")


def test_a_decision_must_name_the_current_digest(chat, supervisor):
    first, second = chat.propose(LETTER), chat.propose(call("post_letter", to="bob@example.com"))

    with pytest.raises(ConflictError):
        vote(first, supervisor, digest=request_for(second).current.digest)


def test_reviewers_see_defaults_filled_in_and_that_is_what_runs(chat, world, supervisor, settings):
    # Strict mode writes null for what it leaves out.
    settings.SAYSO_MODEL = "openai:gpt-6-sol"
    letter = chat.propose(call("post_letter", to="ann@example.com", text=None))

    assert request_for(letter).current.arguments["text"] == "Hello"
    approve(letter, supervisor)
    assert world.letters == [("customer", "ann@example.com", "Hello")]


def test_arguments_altered_behind_the_approval_do_not_run(chat, world, supervisor):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)
    type(letter).objects.update(arguments_json=letter.arguments_json.replace("ann", "eve"))

    settle()

    assert (chat.calls[0].state, world.letters) == ("awaiting_approval", [])


def test_a_tool_redefined_since_the_approval_returns_to_review(
    chat, world, supervisor, monkeypatch
):
    letter = chat.propose(LETTER)
    vote(letter, supervisor)
    tools = dict(registry.all_tools())
    tools["post_letter"] = dataclasses.replace(tools["post_letter"], description="Burns it.")
    monkeypatch.setattr(registry, "all_tools", lambda: tools)

    settle()

    assert (request_for(letter).current.number, world.letters) == (2, [])


def test_changed_facts_return_it_to_review_and_the_old_vote_is_void(chat, world, supervisor):
    charge = chat.propose(call("charge", amount="10"))
    seen = request_for(charge).current.digest
    world.balance = 40

    approve(charge, supervisor)

    assert (charge.state, world.charges) == ("awaiting_approval", {})
    assert request_for(charge).current.facts == {"balance": "40"}
    with pytest.raises(ConflictError):
        vote(charge, supervisor, digest=seen)
    approve(charge, supervisor)
    assert charge.state == "succeeded"


def test_facts_in_our_database_are_checked_in_the_effects_own_transaction(
    chat, world, supervisor, monkeypatch
):
    company = chat.propose(call("add_company", name="Acme"))
    start = execution._start

    def change_the_facts_once_cleared(*arguments):
        started = start(*arguments)
        world.balance = 1
        return started

    monkeypatch.setattr(execution, "_start", change_the_facts_once_cleared)
    approve(company, supervisor)

    assert company.state == "awaiting_approval"


def test_an_edit_runs_once_and_the_model_and_the_log_have_both_versions(
    chat, model, world, supervisor
):
    letter = chat.propose(LETTER)

    approve(letter, supervisor, arguments={"to": "bob@example.com"})

    assert world.letters == [("customer", "bob@example.com", "Hello")]
    assert "ann@example.com" in model.requests[-1].history[1][2]
    change = {"to": {"from": "ann@example.com", "to": "bob@example.com"}}
    assert results(model.requests[-1]) == [{"reviewer_changes": change, "letter": 1}]
    shown = [event["arguments"]["to"] for event in recorded("request.revised")]
    assert shown == ["ann@example.com", "bob@example.com"]


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [({"amount": "-1"}, ["amount"]), ({"amount": "5", "x": 1}, ["x"]), ({"amount": "101"}, [])],
)
def test_an_edit_is_validated_and_authorised(chat, supervisor, arguments, fields):
    charge = chat.propose(call("charge", amount="10"))

    with pytest.raises(InvalidError) as raised:
        vote(charge, supervisor, arguments=arguments)

    assert list(raised.value.fields) == fields
    assert request_for(charge).current.number == 1


def test_an_edit_is_routed_under_the_stricter_rule_and_voids_earlier_votes(
    chat, world, supervisor, supervisor2, accountant
):
    add_rule(quorum=2)
    add_rule(("arguments.amount", "above", "50"), quorum=3, tool="charge")
    charge = chat.propose(call("charge", amount="10"))
    approve(charge, supervisor)

    approve(charge, supervisor2, arguments={"amount": "60"})
    approve(charge, accountant)
    assert charge.state == "awaiting_approval"

    approve(charge, supervisor)
    assert list(world.charges.values()) == [60]


def test_an_edit_that_a_rule_denies_changes_nothing(chat, supervisor):
    add_rule(("arguments.amount", "above", "50"), outcome="deny", tool="charge")
    charge = chat.propose(call("charge", amount="10"))

    with pytest.raises(InvalidError):
        vote(charge, supervisor, arguments={"amount": "60"})

    request = request_for(charge)
    assert (request.call.arguments, request.current.number) == ({"amount": "10"}, 1)


def test_an_edit_that_brings_unseen_facts_is_not_also_an_approval(chat, world, supervisor):
    charge = chat.propose(call("charge", amount="10"))
    world.balance = 50

    approve(charge, supervisor, arguments={"amount": "20"})

    assert (charge.state, Vote.objects.count()) == ("awaiting_approval", 0)


@pytest.mark.parametrize(("has_begun", "totals"), [(False, {"with_pending": "7"}), (True, {})])
def test_totals_beside_a_call_with_an_older_versions_arguments(chat, has_begun, totals):
    add_rule(("facts.with_pending", "below", "10"), tool="charge", outcome="automatic")
    old = chat.propose(call("charge", amount=50))
    began_at = timezone.now() if has_begun else None
    ToolCall.objects.filter(pk=old.pk).update(arguments_json='{"cents":5000}', began_at=began_at)

    new = chat.propose(call("charge", amount=7), "Charge 7")

    assert request_for(new).current.totals == totals
    assert new.state == ("awaiting_approval" if has_begun else "succeeded")


def test_people_with_no_tenant_have_totals_of_their_own(model, admin, supervisor):
    Chat(admin, model).propose(call("charge", amount=50))
    Chat(supervisor, model).propose(call("charge", amount=5))
    own = Chat(supervisor, model).propose(call("charge", amount=7))
    assert request_for(own).current.totals == {"with_pending": "12"}
