"""An approved refund is paid once, whatever Stripe answers."""

import pytest

from approvals.actions import write_pause
from assistant.helpdesk.actions.refunds import mark_paid, take_over
from assistant.helpdesk.models import Order, Refund
from assistant.helpdesk.paying import sdk
from project.core.errors import ConflictError
from tests.assistant.helpdesk.paying.steps import books, let_pass, status, work
from tests.support import stripe_server as stand_in
from tests.support.driving import approve, recorded, request_for
from tests.support.notifications import deliver, subjects
from tests.support.pages import words


@pytest.mark.parametrize("payment", ["pi_lamp", "ch_lamp"])
def test_a_refund_is_paid_once_it_is_approved(stripe, ask, supervisor, client, payment):
    Order.objects.update(payment_id=payment)
    request = request_for(asked := ask(19.99))
    digested = {"payment_id": payment, "moves_money": True, "left_at_stripe": "89.99"}
    assert digested.items() <= request.current.facts.items()
    client.force_login(supervisor)
    assert "Stripe pays it" in words(client.get(request.get_absolute_url()))
    work()
    approve(asked, supervisor)
    assert (books(stripe), status(asked)) == ([], "approved, not yet paid")
    assert "Mark paid" not in client.get("/helpdesk/refunds/").text
    with pytest.raises(ConflictError):
        mark_paid(Refund.objects.get(), actor=supervisor)

    work(2)
    assert (books(stripe), status(asked), stripe.posts) == ([1999], "paid", [str(asked.pk)])
    assert stripe.refunds[0]["metadata"] == {"sayso_call_id": str(asked.pk)}
    assert len(recorded("refund.began")) == len(recorded("refund.paid")) == 1


@pytest.mark.parametrize(
    ("mishap", "hours", "posts", "ending"),
    [
        (stand_in.LOST_BEFORE, 1, 2, "paid"),
        (stand_in.LOST_AFTER, 25, 1, "paid"),
        (stand_in.CRASH_AFTER, 0, 1, "paid"),
        (stand_in.BUSY, 25, 2, "paid"),
        (stand_in.KEY_IN_USE, 1, 2, "paid"),
        (stand_in.CRASH_BEFORE, 1, 3, "approved, not yet paid"),
        (stand_in.LOST_BEFORE, 23.5, 1, "approved, not yet paid"),
        (stand_in.LOST_BEFORE, 25, 1, "failed"),
    ],
)
def test_it_is_looked_up_and_sent_again_only_while_that_is_safe(
    stripe, asked, mishap, hours, posts, ending
):
    stripe.mishaps = [mishap]
    work()
    let_pass(stripe, hours)
    work(2)
    assert (status(asked), len(stripe.posts)) == (ending, posts)
    assert books(stripe) == ([2000] if ending == "paid" else [])


def test_a_refused_retry_says_nothing_of_the_first_try(stripe, asked, supervisor):
    stripe.mishaps = [stand_in.LOST_BEFORE, stand_in.FORBIDDEN]
    work(2)
    assert status(asked) == "approved, not yet paid"
    with pytest.raises(ConflictError):
        take_over(Refund.objects.get(), actor=supervisor)


def test_a_worker_that_wakes_after_its_lease_pays_nothing_more(stripe, asked, monkeypatch):
    def frozen(*arguments, send=sdk.send):
        monkeypatch.setattr(sdk, "send", send)
        work()
        return send(*arguments)

    monkeypatch.setattr(sdk, "send", frozen)
    work()
    assert (books(stripe), len(stripe.posts), len(recorded("refund.paid"))) == ([2000], 2, 1)


@pytest.mark.parametrize(
    ("first", "then", "ending", "news"),
    [
        ("pending", "succeeded", "paid", "A refund that was waiting is paid"),
        ("pending", "failed", "failed", "A refund failed"),
        ("succeeded", "failed", "failed", "A refund failed"),
    ],
)
def test_it_is_followed_and_people_are_told(stripe, mail, asked, first, then, ending, news):
    stripe.first_status = lambda: first
    work(2)
    deliver()
    mail.messages.clear()
    stripe.refunds[0]["status"] = then
    work(2)
    told = subjects(mail)
    assert (status(asked), told["supervisor"]) == (ending, f"{news}: 20.00 USD")
    assert told["customer"].endswith(f"({asked.outcome})")
    assert Order.objects.get(payment_id="pi_lamp").refunded() == (20 if ending == "paid" else 0)


def test_it_goes_to_the_payment_that_was_approved(stripe, asked):
    stripe.add_payment("desk", 8999, "jpy")
    Order.objects.update(payment_id="pi_desk", currency="JPY")
    work()
    assert [(made["charge"], made["amount"]) for made in stripe.refunds] == [("ch_lamp", 2000)]


def test_an_answer_that_cannot_be_read_is_reported(stripe, mail, asked):
    del stripe.charges["pi_lamp"]["amount_captured"]
    let_pass(stripe, 1)
    work()
    assert subjects(mail)["supervisor"] == "A refund is held up: 20.00 USD"


@pytest.mark.parametrize("key", ["", "sk_test_other", "sk_live_revoked"])
def test_without_its_key_it_waits_and_staff_are_told(stripe, mail, asked, settings, key):
    settings.SAYSO_STRIPE_KEY = key
    let_pass(stripe, 48)
    work(2)
    assert subjects(mail)["supervisor"] == "A refund is held up: 20.00 USD"
    assert Refund.objects.get().can_be_taken_over
    settings.SAYSO_STRIPE_KEY = stand_in.KEY
    work()
    assert (status(asked), books(stripe)) == ("paid", [2000])


def test_the_pause_holds_it(stripe, asked):
    write_pause.pause(actor=None)
    work()
    assert stripe.posts == []
    write_pause.resume(actor=None)
    work()
    assert books(stripe) == [2000]
