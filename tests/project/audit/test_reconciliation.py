"""A write that ran without the approvals it needed fails verification, though the chain holds."""

from uuid import uuid4

import pytest

from project.audit.record import record
from tests.project.audit.tampering import audit, failure
from tests.support.driving import add_rule, approve, hurry, settle, vote
from tests.support.model_server import call, say


def test_every_honest_road_to_an_effect_reconciles(chat, model, world, supervisor, supervisor2):
    add_rule(tool="post_letter", quorum=2)
    letter = chat.propose(call("post_letter", to="ann@example.com", pin="e"))
    vote(letter, supervisor)
    vote(letter, supervisor2, arguments={"to": "bo@example.com"})
    model.script(say("Posted."))
    approve(letter, supervisor)

    company = chat.propose(call("add_company", name="Acme"))
    world.balance += 1
    approve(company, supervisor)
    assert company.state == "awaiting_approval"
    model.script(say("Added."))
    approve(company, supervisor2)

    def fail_once():
        world.after = lambda: None
        raise TimeoutError

    world.after = fail_once
    add_rule(tool="charge", outcome="automatic")
    chat.ask("Charge 5.", call("charge", amount="5"), say("Charged."))
    hurry()
    settle()

    assert [made.state for made in chat.calls] == ["succeeded"] * 3
    assert len(world.charge_tries) == 2
    assert "Executed writes checked against their approvals: 3." in audit("verify")


def met(*approvers, quorum=2):
    return {
        "digest": "d",
        "requirements": [{"rule": "Two", "quorum": quorum, "approvers": approvers}],
    }


FAULTS = {
    "no approval": (
        lambda story: story.pop("approved"),
        "started without being approved",
    ),
    "one vote too few": (lambda story: story.pop("second vote"), "has 1 of the 2 approvals"),
    "a vote for another digest": (
        lambda story: story["second vote"][2].update(digest="other"),
        "has 1 of the 2 approvals",
    ),
    "a rejection counted": (
        lambda story: story["second vote"][2].update(decision="reject"),
        "has 1 of the 2 approvals",
    ),
    "one person counted twice": (
        lambda story: story["second vote"].__setitem__(1, "supervisor"),
        "has 1 of the 2 approvals",
    ),
    "the requester's own vote": (
        lambda story: story["second vote"].__setitem__(1, "customer"),
        "has 1 of the 2 approvals",
    ),
    "something else shown": (
        lambda story: story["shown"][2].update(digest="other"),
        "not what was last shown",
    ),
    "something else approved": (
        lambda story: story["approved"][2].update(digest="other"),
        "not what was approved",
    ),
    "a lowered quorum": (
        lambda story: story["started"][2]["requirements"][0].update(quorum=1),
        "requirement was left out",
    ),
    "a rule that never approved": (
        lambda story: story["started"][2].update(rule="Anything goes"),
        "no rule approved it",
    ),
    "no evidence": (lambda story: story["started"][2].clear(), "evidence cannot be read"),
    "no start": (lambda story: story.pop("started"), "has an outcome, but never started"),
    "no proposal": (lambda story: story.pop("proposed"), "never proposed"),
}


def tell(people, spoil):
    everyone = [person.pk for person in people.values()]
    story = {
        "proposed": ["call.proposed", "customer", {"tool_kind": "write"}],
        "shown": ["request.revised", None, {"digest": "d"}],
        "asked": ["call.awaiting_approval", None, met()],
        "first vote": ["request.voted", "supervisor", {"digest": "d", "decision": "approve"}],
        "second vote": ["request.voted", "supervisor2", {"digest": "d", "decision": "approve"}],
        "approved": ["call.approved", "supervisor2", met(*everyone)],
        "started": ["call.running", None, met(*everyone)],
        "ended": ["call.succeeded", None, {}],
    }
    spoil(story)
    call_id = uuid4()
    for kind, actor, details in story.values():
        record(kind, actor=people.get(actor), call_id=call_id, tool="pay", **details)


def test_the_unspoilt_story_reconciles(people):
    tell(people, lambda story: None)

    assert "approvals: 1." in audit("verify")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_write_that_lacks_its_approvals(people, fault):
    spoil, complaint = FAULTS[fault]
    tell(people, spoil)

    assert complaint in failure()
