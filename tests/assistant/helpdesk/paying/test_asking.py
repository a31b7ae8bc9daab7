"""What can be asked for and approved, given what Stripe says of the payment."""

import pytest

from approvals.models import Rule
from assistant.helpdesk.actions.refunds import mark_paid
from assistant.helpdesk.models import Order, Refund
from assistant.helpdesk.paying import reading, sdk
from tests.assistant.helpdesk.paying.steps import books, status, work
from tests.support import stripe_server as stand_in
from tests.support.driving import Chat, approve, hurry, request_for, settle, state, vote
from tests.support.model_server import call
from tests.support.pages import words


@pytest.mark.parametrize(
    ("currency", "amount", "sent"),
    [("JPY", 5, 5), ("MGA", 5, 5), ("ISK", 5, 500), ("UGX", 5, 500), ("KWD", 1.25, 1250)],
)
def test_amounts_are_in_stripes_units(stripe, ask, supervisor, currency, amount, sent):
    stripe.add_payment("lamp", sent, currency.lower())
    Order.objects.update(currency=currency, total=90)
    Rule.objects.all().delete()
    approve(asked := ask(amount), supervisor)
    work()
    assert (books(stripe), status(asked), Refund.objects.get().amount) == ([sent], "paid", amount)


def test_an_amount_that_stripe_cannot_pay_is_refused_not_rounded(stripe, ask, supervisor):
    stripe.add_payment("lamp", 80, "mga")
    Order.objects.update(currency="MGA")
    assert ask(1.5).error["code"] == "invalid_arguments"
    assert "Only 80.00 MGA" in ask(81).error["message"]


def test_each_refund_counts_once_whoever_knows_of_it(stripe, asked, ask):
    def figures(amount):
        facts = request_for(ask(amount)).facts
        return facts["refunded_so_far"], facts["left_at_stripe"]

    assert figures(1) == ("20.00", "69.99")
    work()
    for amount in (500, 300, 200):
        stripe.refund("pi_lamp", amount)
    stripe.refund("pi_lamp", 4000)["status"] = "failed"
    assert figures(2) == ("30.00", "59.99")
    Order.objects.update(shop_refunded=30)
    assert figures(3) == ("30.00", "59.99")


@pytest.mark.parametrize(
    "change",
    ["key set", "key removed", "key swapped", "dashboard", "dispute", "payment", "currency"],
)
def test_an_approval_does_not_survive_a_change(stripe, ask, supervisor, settings, change):
    keys = {"key removed": "", "key swapped": "sk_test_other"}
    if change == "key set":
        settings.SAYSO_STRIPE_KEY = ""
    vote(asked := ask(20), supervisor)
    if change == "key set":
        assert set(request_for(asked).current.facts) == {
            "order_total",
            "refunded_so_far",
            "currency",
        }
    if change == "dashboard":
        stripe.refund("pi_lamp", 100)
    stripe.charges["pi_lamp"]["disputed"] = change == "dispute"
    if change == "payment":
        stripe.add_payment("desk", 8999)
        Order.objects.update(payment_id="pi_desk")
    if change == "currency":
        Order.objects.update(currency="EUR")
    settings.SAYSO_STRIPE_KEY = keys.get(change, stand_in.KEY)
    settle()
    work()
    assert (state(asked), Refund.objects.count(), stripe.posts) == ("awaiting_approval", 0, [])


def test_a_payment_in_another_currency_is_left_to_staff(stripe, ask, supervisor, client):
    stripe.add_payment("lamp", 9000, "jpy")
    client.force_login(supervisor)
    page = request_for(asked := ask(20)).get_absolute_url()
    assert "The payment was in JPY" in words(client.get(page))
    approve(asked, supervisor)
    work()
    mark_paid(Refund.objects.get(), actor=supervisor)
    assert stripe.posts == []


def test_an_outage_refuses_a_new_request_and_keeps_an_approval(stripe, ask, supervisor):
    vote(asked := ask(20), supervisor)
    stripe.is_down = True
    assert ask(5).error["code"] == "not_tried"
    asked.refresh_from_db()
    assert (asked.state, asked.attempts) == ("approved", 0)
    stripe.is_down = False
    hurry()
    settle()
    work()
    assert books(stripe) == [2000]


def test_reviewers_are_warned_of_a_dispute(stripe, ask, supervisor, client):
    stripe.charges["pi_lamp"]["disputed"] = True
    client.force_login(supervisor)
    assert "has disputed this payment" in words(client.get(request_for(ask(20)).get_absolute_url()))


@pytest.mark.parametrize(("first", "then"), [("pi_lamp", "ch_lamp"), ("ch_lamp", "pi_lamp")])
def test_a_payment_is_the_same_under_either_id(stripe, ask, supervisor, first, then):
    Order.objects.update(payment_id=first)
    approve(ask(20), supervisor)
    Order.objects.update(payment_id=then)
    approve(second := ask(5), supervisor)
    assert request_for(second).facts["left_at_stripe"] == "69.99"
    work()
    assert sorted(books(stripe)) == [500, 2000]
    assert request_for(ask(1)).facts["refunded_so_far"] == "25.00"


def test_orders_that_share_a_payment_cannot_outspend_it(stripe, asked, customer, model):
    other = Order.objects.get(external_id="ORD-1042")
    other.pk, other.external_id, other.payment_id = None, "ORD-7", "ch_lamp"
    other.save()
    refund = call("issue_refund", order_id="ORD-7", amount=70, reason="Broken")
    assert "Only 69.99 USD" in Chat(customer, model).propose(refund).error["message"]


def test_a_slow_reading_does_not_replace_a_newer_one(stripe):
    order, slow = Order.objects.get(payment_id="pi_lamp"), sdk.read("pi_lamp")
    stripe.refund("pi_lamp", 2000)
    reading.refresh(order)
    reading.store(order.pk, slow)
    order.refresh_from_db()
    assert order.refunded() == 20


def test_of_an_order_that_is_called_unpaid_what_stripe_took_can_be_refunded(stripe, ask):
    Order.objects.update(status="fulfilled, partly paid")
    stripe.add_payment("lamp", 3000)
    assert "Only 30.00 USD" in ask(31).error["message"]
    assert ask(30).state == "awaiting_approval"
