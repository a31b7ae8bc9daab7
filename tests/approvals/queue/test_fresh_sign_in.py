import html
import json
import re

import pytest

from approvals.actions.rules import save_rule
from approvals.rules.summary import summary
from assistant.privacy.erasure import erase_person
from project.core.errors import StaleSignInError
from tests.approvals.queue.support import ids, post_decision, state_of, text, url
from tests.project.accounts.support import age, signed_in
from tests.support.database import tables_with
from tests.support.driving import add_rule, settle, vote
from tests.support.site import PASSWORD


@pytest.fixture
def rule(people):
    return add_rule(("arguments.amount", "above", "50"), tool="charge", needs_fresh_sign_in=True)


@pytest.fixture
def large(rule, ask):
    return ask("charge", amount=100)


@pytest.fixture
def stale(people):
    """A supervisor who signed in a while ago."""
    age(browser := signed_in("supervisor"))
    return browser


def confirm(browser, asked, password=PASSWORD):
    address = asked.redirect_chain[-1][0]
    assert address.startswith("/accounts/reauthenticate/")
    return browser.post(address, {"password": password}, follow=True)


def test_the_action_refuses_unless_told_otherwise(rule, large, supervisor):
    assert "sign in afresh" in summary(rule, [])
    with pytest.raises(StaleSignInError):
        vote(large.call, supervisor)
    assert vote(large.call, supervisor, is_fresh=True).state == "approved"


def test_the_page_sends_the_reviewer_to_confirm_and_back(large, stale):
    assert "after a fresh sign-in" in text(stale.get(url("request", large)))
    confirm(stale, post_decision(stale, large), "wrong")
    back = confirm(stale, post_decision(stale, large))
    assert (back.request["PATH_INFO"], state_of(large)) == (url("request", large), "pending")
    post_decision(stale, large)
    assert state_of(large) == "approved"


def test_someone_who_has_just_signed_in_is_not_asked(large):
    post_decision(signed_in("supervisor"), large)
    assert state_of(large) == "approved"


def test_a_token_can_reject_but_never_approve_or_edit_its_way_round(
    large, ask, api, client, supervisor
):
    client.cookies = signed_in("supervisor").cookies

    def send(request, decision, **more):
        body = {"decision": decision, "digest": request.current.digest, **more}
        return api(supervisor, "post", f"/approvals/{request.pk}/decisions", body)

    small = ask("charge", amount=5)
    for refused in [
        send(large, "approve"),
        send(large, "approve", arguments={"amount": 10}),
        send(small, "approve", arguments={"amount": 60}),
    ]:
        assert (refused.status_code, refused.json()["code"]) == (403, "fresh_sign_in_required")
    assert send(small, "approve").json()["state"] == "approved"
    assert send(large, "reject").json()["state"] == "rejected"


def test_an_edit_outlasts_the_confirmation(large, stale):
    asked = post_decision(stale, large, arguments=json.dumps({"amount": "77"}))
    assert confirm(stale, asked).context["form"]["argument-amount"].value() == "77"


def test_an_edit_that_waits_for_the_confirmation_is_erased_with_the_requester(large, stale):
    post_decision(stale, large, arguments=json.dumps({"amount": "77.125"}))
    assert tables_with("77.125")

    erase_person(large.call.requester)

    assert tables_with("77.125") == set()


def test_bulk_approval_leaves_those_that_need_it_and_offers_them_again(large, ask, stale):
    small = ask("charge", amount=5)
    digests = {f"digest-{r.pk}": r.current.digest for r in [large, small]}
    form = {"decision": "approve", "id": ids(large, small), **digests}
    results = stale.post(url("bulk_decide"), form, follow=True)
    assert (state_of(large), state_of(small)) == ("pending", "approved")
    again = html.unescape(re.search(r'href="(/approvals/bulk/\?[^"]+)"', results.text)[1])
    assert large.current.digest in confirm(stale, stale.get(again, follow=True)).text
    stale.post(url("bulk_decide"), form)
    assert state_of(large) == "approved"


@pytest.mark.parametrize("quorum", [1, 2], ids=["approved but not yet run", "still waiting"])
def test_tightening_asks_again_for_approvals_given_without_one_and_loosening_does_nothing(
    ask, quorum, supervisor, supervisor2, admin
):
    rule = add_rule(tool="charge", quorum=quorum)
    request = ask("charge", amount=100)
    vote(request.call, supervisor)
    for is_needed in [True, False]:
        rule.needs_fresh_sign_in = is_needed
        save_rule(rule, [], actor=admin)
        settle()
        assert (state_of(request), request.current.votes.count()) == ("pending", 0)
        with pytest.raises(StaleSignInError):
            vote(request.call, supervisor)
    for person in [supervisor, supervisor2][:quorum]:
        vote(request.call, person, is_fresh=True)
    settle()
    request.call.refresh_from_db()
    assert request.call.state == "succeeded"
