import re
import time
from contextlib import suppress
from decimal import Decimal
from functools import partial
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from approvals.requests import cautions, rereading
from assistant import tasks
from assistant.helpdesk import tools
from assistant.helpdesk.actions.refunds import mark_paid
from assistant.helpdesk.models import Order, Refund
from assistant.models import ToolCall
from project.core.errors import ConflictError, ForbiddenError
from tests.assistant.helpdesk.refunding import refund
from tests.support.driving import (
    add_rule,
    approve,
    recorded,
    request_for,
    results,
    settle,
    together,
    vote,
)
from tests.support.model_server import call, say
from tests.support.notifications import subjects
from tests.support.pages import words

pytestmark = pytest.mark.usefixtures("shop")


def amounts():
    return [str(made.amount) for made in Refund.objects.all()]


def test_a_refund_is_exact_and_reads_as_not_yet_paid(chat, customer, supervisor, read):
    asked = chat.propose(refund(19.99, "#ord-1042"), "Refund 19.99 of #ORD-1042")
    assert asked.arguments == {"order_id": "ORD-1042", "amount": "19.99", "reason": "Broken"}
    assert cautions.allows_automatic(request_for(asked).current, tools.issue_refund)
    assert amounts() == []

    approve(asked, supervisor)
    assert asked.result["status"] == "approved, not yet paid"
    order = read(customer, "get_order_status", order_id="ORD-1042")
    assert order["refunds"] == [{"refund": "19.99 USD", "status": "approved, not yet paid"}]


def test_an_amount_must_be_positive_whole_cents(ask):
    for amount in [0, -5, 0.001, "NaN", "1e30", True, "ten"]:
        assert ask(amount).error["code"] == "invalid_arguments"


def test_the_same_amount_in_another_spelling_is_the_same_request(ask):
    ask(20)
    assert ask("20.0").error["code"] == "duplicate"


def test_refunds_add_up_to_the_total_and_not_a_cent_more(ask, supervisor):
    Order.objects.filter(external_id="ORD-1042").update(total=Decimal("0.30"))
    approve(ask(0.1), supervisor)
    assert "Only 0.20 USD" in ask(0.21).error["message"]
    approve(ask(0.2), supervisor)
    assert amounts() == ["0.10", "0.20"]
    assert ask(0.01).error["code"] == "amount_too_high"


def test_another_tenants_order_is_refused_like_one_that_does_not_exist(ask):
    theirs, missing = ask(9999, "ORD-2001"), ask(9999, "ORD-9999")
    assert theirs.state == "refused"
    assert theirs.result_json.replace("2001", "9999") == missing.result_json


@pytest.mark.parametrize(("amount", "state"), [(50, "succeeded"), (50.01, "awaiting_approval")])
def test_one_supervisor_is_enough_up_to_fifty(ask, supervisor, amount, state):
    approve(asked := ask(amount), supervisor)
    assert asked.state == state


def test_splitting_a_refund_does_not_get_past_the_second_supervisor(ask, supervisor, supervisor2):
    parts = [ask(30, reason="First"), ask(30, reason="Second")]
    for _ in range(2):
        for part in parts:
            if request_for(part).state == "pending":
                with suppress(ConflictError):
                    approve(part, supervisor)
    assert sum(map(Decimal, amounts())) <= 50

    for voter in [supervisor2, supervisor] * 2:
        for part in parts:
            with suppress(ConflictError):
                approve(part, voter)
    assert amounts() == ["30.00", "30.00"]


def test_what_was_refunded_before_counts_towards_the_second_supervisor(ask, supervisor):
    approve(ask(30, reason="First"), supervisor)
    approve(second := ask(30, reason="Second"), supervisor)
    assert (second.state, amounts()) == ("awaiting_approval", ["30.00"])


def test_a_refund_that_waits_on_another_order_does_not_count(ask, supervisor):
    ask(40, "ORD-1031")
    approve(asked := ask(40), supervisor)
    assert asked.state == "succeeded"


def test_a_refund_returns_to_review_when_another_has_run_meanwhile(ask, supervisor):
    first, second = ask(10), ask(15)
    approve(first, supervisor)
    with pytest.raises(ConflictError, match="facts have changed"):
        approve(second, supervisor)
    assert (second.state, amounts()) == ("awaiting_approval", ["10.00"])
    assert request_for(second).current.content["facts"]["refunded_so_far"] == "10.00"


def test_of_two_racing_refunds_that_exceed_the_order_one_runs(
    ask, supervisor, supervisor2, monkeypatch
):
    racing = [ask(60, reason="First"), ask(60, reason="Second")]
    for asked in racing:
        vote(asked, supervisor)
        vote(asked, supervisor2)

    # Dawdle between reading the balance and writing, where only the lock keeps the other out.
    refunded = Order.refunded
    monkeypatch.setattr(Order, "refunded", lambda *a, **k: (refunded(*a, **k), time.sleep(0.2))[0])
    assert together(*(partial(tasks.execute, str(asked.pk)) for asked in racing)) == [None, None]
    settle()

    assert amounts() == ["60.00"]
    # The loser meets the new balance before it starts or inside its effect, as the race falls.
    lost = ToolCall.objects.get(state="awaiting_approval")
    assert request_for(lost).problem == "Only 29.99 USD of order ORD-1042 is left to refund."


def test_a_refund_stays_listed_until_a_supervisor_marks_it_paid(
    ask, client, customer, supervisor, read
):
    approve(ask(20), supervisor)
    client.force_login(supervisor)
    assert "20.00 USD" in client.get("/helpdesk/refunds/").text

    client.post(f"/helpdesk/refunds/{Refund.objects.get().pk}/paid/", follow=True)
    assert "20.00 USD" not in client.get("/helpdesk/refunds/").text
    assert "20.00 USD" in client.get("/helpdesk/refunds/?status=paid").text
    [listed] = read(customer, "get_order_status", order_id="ORD-1042")["refunds"]
    assert listed == {"refund": "20.00 USD", "status": "paid"}
    [event] = recorded("refund.paid")
    assert (event["actor"], event["amount"]) == ("supervisor", "20.00")


def test_the_card_the_mail_and_the_model_say_whether_it_is_paid(
    chat, model, client, customer, supervisor, mail
):
    def told():
        # First, since nobody is mailed about what they have seen.
        subject = subjects(mail)["customer"]
        card = words(client.get(f"/conversations/{chat.conversation.pk}/"))
        return card, subject, results(model.requests[-1])[-1]

    client.force_login(customer)
    asked = chat.propose(refund(20))
    model.script(say("Fine."), say("Good."))
    approve(asked, supervisor)
    card, subject, result = told()
    assert "Approved, not yet paid" in card
    assert subject.endswith("(Approved, not yet paid)")
    assert result["status"] == "approved, not yet paid"

    mark_paid(Refund.objects.get(), actor=supervisor)
    settle()
    card, subject, result = told()
    assert ("Paid" in card, "not yet paid" in card) == (True, False)
    assert subject.endswith("(Paid)")
    assert result["result"]["status"] == "paid"


def test_a_refund_whose_conversation_is_gone_can_be_marked_paid(ask, supervisor):
    approve(asked := ask(20), supervisor)
    asked.conversation.delete()
    mark_paid(Refund.objects.get(), actor=supervisor)
    assert Refund.objects.get().status == "paid"


def test_the_upgrade_corrects_the_cards_of_refunds_that_were_paid(ask, supervisor):
    approve(paid := ask(20), supervisor)
    Refund.objects.update(paid_at=timezone.now())
    approve(unpaid := ask(5), supervisor)
    import_module("assistant.helpdesk.migrations.0011_paid_cards").correct_cards(apps, None)
    outcomes = [ToolCall.objects.get(pk=each.pk).outcome for each in (paid, unpaid)]
    assert outcomes == ["Paid", "Approved, not yet paid"]


def test_a_refund_is_marked_paid_once_and_only_by_staff(
    ask, customer, auditor, supervisor, supervisor2
):
    approve(ask(20), supervisor)
    made = Refund.objects.get()
    for outsider in (customer, auditor):
        with pytest.raises(ForbiddenError):
            mark_paid(made, actor=outsider)
    outcomes = together(*(partial(mark_paid, made, actor=a) for a in (supervisor, supervisor2)))
    assert sorted(isinstance(outcome, ConflictError) for outcome in outcomes) == [False, True]
    assert len(recorded("refund.paid")) == 1


def test_an_order_and_its_remainder_that_were_looked_up_give_no_warning(chat, supervisor, api):
    chat.ask("Refund the lamp in full", call("list_recent_orders"), refund(89.99))
    chat.propose(refund(12.34), "Or some of it")
    whole, part = api(supervisor, "get", "/approvals").json()["items"]
    assert (whole["summary"], whole["warnings"]) == ("Refund 89.99 USD on order ORD-1042", [])
    assert part["warnings"] == ["Amount: 12.34 was written by the model."]


def test_reviewers_see_the_order_and_its_delivery_voids_no_vote(
    ask, supervisor, supervisor2, client
):
    approve(asked := ask(60), supervisor)
    client.force_login(supervisor2)
    page = request_for(asked).get_absolute_url()
    assert re.search("Order status shipped.*1 x Brass desk lamp", words(client.get(page)))

    Order.objects.update(status="delivered")
    rereading.reread(asked.pk)

    assert "Order status delivered" in words(client.get(page))
    approve(asked, supervisor2)
    assert (asked.state, request_for(asked).current.number) == ("succeeded", 1)


def test_a_rule_on_the_orders_status_holds_when_the_refund_is_to_run(ask, supervisor):
    add_rule(("facts.order_status", "equals", "cancelled"), tool="issue_refund", outcome="deny")
    vote(asked := ask(10), supervisor)
    Order.objects.update(status="cancelled")
    settle()
    assert (request_for(asked).state, amounts()) == ("denied", [])


@pytest.mark.parametrize(
    ("currency", "amount", "too_fine", "written"),
    [("JPY", 40, 0.5, "40 JPY"), ("KWD", 1.255, 0.0005, "1.255 KWD")],
)
def test_a_refund_is_in_its_orders_currency_and_decimals(
    ask, supervisor, supervisor2, client, currency, amount, too_fine, written
):
    Order.objects.update(currency=currency, total=100)
    assert ask(too_fine).error["code"] == "invalid_arguments"
    request = request_for(asked := ask(amount))
    total = {"JPY": "100", "KWD": "100.000"}[currency]
    assert (request.facts["currency"], request.facts["order_total"]) == (currency, total)
    client.force_login(supervisor)
    assert f"Amount{written}" in words(client.get(request.get_absolute_url()))
    for voter in (supervisor, supervisor2):
        with suppress(ConflictError):
            approve(asked, voter)
    assert (asked.result["refund"], str(Refund.objects.get())) == (written, written)


@pytest.mark.parametrize(("by_shop", "left"), [(None, "74.99"), (4, "74.99"), (30, "54.99")])
def test_what_is_left_counts_the_larger_of_the_shops_figure_and_our_paid_refunds(
    ask, supervisor, client, by_shop, left
):
    approve(ask(10), supervisor)
    mark_paid(Refund.objects.get(), actor=supervisor)
    settle()
    approve(ask(5), supervisor)
    Order.objects.update(shop_refunded=by_shop)
    assert f"Only {left} USD" in ask(80).error["message"]

    request = request_for(ask(1))
    assert set(request.current.facts) == {"order_total", "refunded_so_far", "currency"}
    client.force_login(supervisor)
    warning = f"says that {by_shop}.00 USD has been refunded, but 10.00 USD is marked paid"
    assert (warning in words(client.get(request.get_absolute_url()))) == bool(by_shop)


def test_a_bare_number_is_the_one_own_record_that_has_it(ask, customer, read):
    assert ask(20, "1042").arguments["order_id"] == "ORD-1042"
    assert ask(20).error["code"] == "duplicate"
    assert ask(20, "2001").error["code"] == ask(20, "42").error["code"] == "not_found"

    invoices = Order.objects.get(external_id="ORD-1007").invoices
    invoices.update(external_id="INV0077")
    assert read(customer, "get_invoice", order_id=77)["order_id"] == "ORD-1007"
    invoices.update(external_id="F-1042")
    assert "could be any of ORD-1007, ORD-1042" in ask(21, "1042").error["message"]


@pytest.mark.parametrize(
    "status",
    [
        *("unfulfilled, payment pending", "fulfilled, partly paid", "cancelled, not paid"),
        *("Unpaid", "voided", "Awaiting payment", "pending_payment", "pendiente de pago"),
        *("wc-pending", "wc-cancelled"),
    ],
)
def test_an_order_that_is_not_paid_cannot_be_refunded(ask, customer, read, status):
    Order.objects.update(status=status)
    assert ask(10).error["code"] == "not_paid"
    assert read(customer, "get_order_status", order_id="ORD-1042")["left_to_refund"] == "0.00 USD"


@pytest.mark.parametrize("status", ["paid", "pending", "return authorized", "cancelled"])
def test_a_status_that_does_not_deny_payment_allows_a_refund(ask, status):
    Order.objects.update(status=status)
    assert ask(10).state == "awaiting_approval"


def test_a_waiting_refund_of_an_unpaid_order_is_rejected_or_waits_for_the_payment(
    ask, supervisor, client
):
    rejected, kept = ask(10), ask(15)
    Order.objects.update(status="payment pending")
    approve(kept, supervisor)
    assert (kept.state, amounts()) == ("awaiting_approval", [])
    client.force_login(supervisor)
    assert "has not been paid" in words(client.get(request_for(kept).get_absolute_url()))
    rereading.reread(rejected.pk)
    vote(rejected, supervisor, "reject", reason="Not paid")
    assert request_for(rejected).state == "rejected"

    Order.objects.update(status="shipped")
    rereading.reread(kept.pk)
    approve(kept, supervisor)
    assert amounts() == ["15.00"]
