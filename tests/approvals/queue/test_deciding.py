from decimal import Decimal

import pytest
from django.utils import timezone

from approvals.actions import write_pause
from approvals.models import ApprovalRequest
from assistant.models import ToolCall
from tests.approvals.queue.support import (
    actors,
    group_of,
    ids,
    listed,
    post_decision,
    state_of,
    text,
    url,
)
from tests.support.driving import add_rule, approve, reject, results, settle, vote


def decide_in_bulk(client, requests, decision="approve", **fields):
    digests = {f"digest-{request.pk}": request.current.digest for request in requests}
    data = {"decision": decision, "id": ids(*requests), **digests, **fields}
    return client.post(url("bulk_decide"), data, follow=True)


def test_approving_runs_it_says_so_and_goes_on_to_the_next(ask, sam, world):
    first, second, third = ask(to="Ann"), ask(to="Bo"), ask(to="Cy")
    page = post_decision(sam, second)
    assert page.redirect_chain == [(url("request", third), 302)]
    assert "Post letter for Casey Customer: Approved." in text(page)
    assert post_decision(sam, third).redirect_chain == [(url("request", first), 302)]
    assert "All caught up" in text(post_decision(sam, first))
    settle()
    assert sorted(to for _, to, _ in world.letters) == ["Ann", "Bo", "Cy"]


def test_the_next_request_is_one_that_the_filters_allow(ask, sam):
    first, _, third = ask(to="Ann"), ask("charge", amount="5"), ask(to="Cy")
    page = post_decision(sam, first, query="?tool=post_letter")
    assert page.redirect_chain == [(url("request", third) + "?tool=post_letter", 302)]


def test_a_rejections_reason_is_labelled_and_reaches_the_model(ask, sam, model):
    request = ask(to="Ann")
    assert "Reason Visible to the customer" in text(sam.get(url("request", request)))
    assert "Rejected." in text(post_decision(sam, request, "reject", reason="Not\r\ntoday"))
    settle()
    assert results(model.requests[-1])[0]["error"]["message"].endswith("Reason: Not\ntoday")


def test_one_of_two_approvals_says_what_is_still_needed(ask, sam):
    add_rule(quorum=2)
    request = ask(to="Ann")
    assert "It needs 1 more" in text(post_decision(sam, request))
    assert "It needs someone else now" in text(sam.get(url("request", request)))


def test_an_approval_during_a_pause_says_that_it_waits(ask, sam):
    write_pause.pause(actor=None)
    assert "It will run when writes resume" in text(post_decision(sam, ask(to="Ann")))


def test_the_slower_of_two_deciders_is_told_who_decided(ask, sam, supervisor2):
    request = ask(to="Ann")
    reject(request.call, supervisor2)
    assert "Sasha Supervisor has already rejected" in text(post_decision(sam, request))


def test_a_decision_on_an_earlier_version_is_refused(ask, sam, supervisor2):
    add_rule(quorum=2)
    request = ask(to="Ann")
    vote(request.call, supervisor2, arguments={"to": "Eve"})
    assert "has changed since you saw it" in text(post_decision(sam, request))
    assert actors("request.voted") == [supervisor2.pk]


@pytest.mark.parametrize(
    ("username", "status"),
    [("customer", 403), ("customer2", 404), ("auditor", 403), ("admin", 403)],
)
def test_anyone_elses_attempt_is_refused_and_recorded(ask, browse, people, username, status):
    request, client = ask(to="Ann"), browse(people[username])
    assert post_decision(client, request).status_code == status
    decide_in_bulk(client, [request])
    for name in ["preview", "note", "ask", "settle", "follow_up"]:
        data = {"digest": request.current.digest, "text": "x", "note": "x", "outcome": "done"}
        assert client.post(url(name, request), data).status_code == status
    assert state_of(request) == "pending"
    # Approving it again, in bulk, is the same refusal within a minute.
    assert actors("request.decision_refused") == [people[username].pk] * 6


def test_deciding_takes_a_signed_in_post_with_its_csrf_token(ask, sam, browse, supervisor, client):
    request = ask(to="Ann")
    data = {"decision": "approve", "digest": request.current.digest}
    assert sam.get(url("decide", request), data).status_code == 405
    assert sam.get(url("request", request), data).status_code == 200
    assert client.post(url("decide", request), data).url.startswith("/accounts/login/")
    assert post_decision(browse(supervisor, enforce_csrf_checks=True), request).status_code == 403
    assert post_decision(sam, request, "maybe").status_code == 400
    assert state_of(request) == "pending"


def test_a_bulk_decision_shows_each_request_in_full_first(ask, sam, supervisor2):
    long, gone = ask(to="Ann", text="word " * 900 + "THE END"), ask(to="Bo")
    reject(gone.call, supervisor2)
    page = sam.get(url("bulk"), {"decision": "approve", "id": ids(long, gone)})
    assert "THE END" in text(page)
    assert "To: Ann was written by the model" in text(page)
    assert "Left out: Post letter · Casey Customer. Rejected by Sasha" in text(page)
    assert long.current.digest in page.text
    assert gone.current.digest not in page.text
    assert state_of(long) == "pending"


def test_each_item_of_a_bulk_decision_has_its_own_digest_and_result(ask, sam, supervisor2):
    add_rule(("arguments.to", "one_of", "Bo, Eve"), quorum=2)
    fine, edited, gone = ask(to="Ann"), ask(to="Bo"), ask(to="Cy")
    vote(edited.call, supervisor2, arguments={"to": "Eve"})
    reject(gone.call, supervisor2)
    page = text(decide_in_bulk(sam, [edited, gone, fine]))
    assert "1 of 3 decisions recorded" in page
    assert "Not recorded. The request has changed" in page
    assert "Not recorded. Sasha Supervisor has already rejected" in page
    assert [state_of(r) for r in (fine, edited, gone)] == ["approved", "pending", "rejected"]
    assert text(sam.get(url("bulk_results"))) == page


def test_a_bulk_rejection_gives_each_its_reason(ask, sam):
    requests = [ask(to="Ann"), ask(to="Bo")]
    decide_in_bulk(sam, requests, "reject", reason="Closed today")
    assert ["Closed today" in call.result_json for call in ToolCall.objects.all()] == [True, True]


def test_a_bulk_decision_on_nothing_says_so(sam):
    assert "Tick between 1 and 50" in text(
        sam.get(url("bulk"), {"decision": "reject"}, follow=True)
    )


def test_changed_facts_come_back_as_a_difference(ask, sam, supervisor, world):
    request = ask("charge", amount="5")
    world.balance = Decimal(70)
    approve(request.call, supervisor)
    page = sam.get(url("request", request))
    assert "<del>100</del><ins>70</ins>" in page.text
    assert "Approved an earlier version, which no longer counts" in text(page)


@pytest.mark.parametrize(("outcome", "state"), [("done", "succeeded"), ("not_done", "failed")])
def test_an_unknown_outcome_is_settled_with_a_note(
    ask, sam, browse, supervisor, supervisor2, world, outcome, state
):
    request, world.after = ask(to="Ann"), lambda: 1 / 0
    approve(request.call, supervisor)
    assert listed(sam.get(url("queue"), {"tab": "unknown"})) == ids(request)
    assert "whether it took effect is not known" in text(sam.get(url("request", request)))
    unexplained = sam.post(url("settle", request), {"outcome": outcome}, follow=True)
    assert "Say how you know, in up to" in text(unexplained)

    data = {"outcome": outcome, "note": "I rang the post office"}
    assert "No outcome is in doubt" in text(sam.post(url("settle", request), data, follow=True))
    assert ToolCall.objects.get().state == state
    slower = text(browse(supervisor2).post(url("settle", request), data, follow=True))
    assert "Sam Supervisor has already settled this" in slower
    assert "I rang the post office" in slower
    assert len(world.letters) == 1


def test_an_expired_request_leaves_its_list_once_followed_up(ask, sam, supervisor):
    request = ask(to="Ann")
    assert "needs no following up" in text(sam.post(url("follow_up", request), follow=True))
    ApprovalRequest.objects.update(expires_at=timezone.now())
    assert "This request has expired" in text(post_decision(sam, request))
    assert listed(sam.get(url("queue"), {"tab": "expired"})) == ids(request)

    assert "Nothing to follow up" in text(sam.post(url("follow_up", request), follow=True))
    assert "already followed this up" in text(sam.post(url("follow_up", request), follow=True))
    assert actors("request.followed_up") == [supervisor.pk]


def test_an_edit_that_another_group_must_approve_says_so(ask, sam, supervisor2):
    add_rule(("arguments.to", "equals", "Eve"), approver_group=group_of("Legal", supervisor2))
    request = ask(to="Ann")
    page = post_decision(sam, request, arguments='{"to": "Eve"}')
    assert "It now goes to another group" in text(page)
    assert state_of(request) == "pending"
