from tests.support.driving import add_rule
from tests.support.model_server import call


def test_a_rule_whose_outcome_is_not_known_approves_nothing(chat, world):
    # As after going back to a release that lacks a newer kind of rule.
    add_rule(tool="post_letter", outcome="review")
    assert chat.propose(call("post_letter", to="Ann"), "Write to Ann").state == "awaiting_approval"
    assert world.letters == []
