"""Staff and the payer never both pay."""

import pytest
from django.urls import reverse

from assistant.helpdesk.actions.refunds import mark_paid, take_over
from assistant.helpdesk.models import Order, Refund
from assistant.helpdesk.paying import sdk
from project.core.errors import ConflictError
from tests.assistant.helpdesk.paying.steps import books, let_pass, status, work
from tests.assistant.helpdesk.refunding import announced
from tests.support import stripe_server as stand_in
from tests.support.notifications import subjects
from tests.support.pages import words


def test_staff_can_pay_a_refused_refund_another_way(stripe, asked, supervisor, client):
    stripe.charges["pi_lamp"]["disputed"] = True
    work()
    assert status(asked) == "failed"
    client.force_login(supervisor)
    page = words(client.get("/helpdesk/refunds/?status=failed"))
    assert "refused it. charge_disputed" in page
    assert "has disputed this payment" in page
    refund = Refund.objects.get()
    Order.objects.update(shop_refunded=80)
    with pytest.raises(ConflictError, match="too little"):
        take_over(refund, actor=supervisor)
    Order.objects.update(shop_refunded=None)
    for step in ("by-hand", "paid"):
        client.post(f"/helpdesk/refunds/{refund.pk}/{step}/")
    work()
    assert (status(asked), len(stripe.posts)) == ("paid", 1)


def test_one_made_in_the_dashboard_meanwhile_is_left_to_staff(stripe, mail, asked, supervisor):
    stripe.refund("pi_lamp", 2000)
    work(2)
    assert (status(asked), stripe.posts) == ("approved, not yet paid", [])
    assert subjects(mail)["supervisor"] == "A refund is held up: 20.00 USD"
    take_over(refund := Refund.objects.get(), actor=supervisor)
    mark_paid(refund, actor=supervisor)
    assert (status(asked), Refund.objects.get().order.refunded()) == ("paid", 20)


def test_staff_are_warned_of_one_that_stripe_may_have(stripe, asked, settings, supervisor, client):
    stripe.mishaps = [stand_in.LOST_AFTER]
    work()
    settings.SAYSO_STRIPE_KEY = ""
    let_pass(stripe, 25)
    work()
    take_over(Refund.objects.get(), actor=supervisor)
    client.force_login(supervisor)
    assert "may have been paid" in words(client.get("/helpdesk/refunds/"))


def test_staff_cannot_take_it_over_once_a_worker_has_begun(stripe, asked, supervisor, monkeypatch):
    def in_flight(*arguments, send=sdk.send):
        with pytest.raises(ConflictError):
            take_over(Refund.objects.get(), actor=supervisor)
        return send(*arguments)

    stripe.mishaps = [stand_in.BUSY]
    work()
    monkeypatch.setattr(sdk, "send", in_flight)
    work()
    assert status(asked) == "paid"


def test_a_worker_sends_nothing_once_staff_have_it(stripe, asked, supervisor, monkeypatch):
    def overtaken(payment_id, read=sdk.read):
        take_over(Refund.objects.get(), actor=supervisor)
        return read(payment_id)

    stripe.mishaps = [stand_in.BUSY]
    work()
    monkeypatch.setattr(sdk, "read", overtaken)
    work()
    assert (books(stripe), Refund.objects.get().payer) == ([], "staff")


def test_a_failed_refunds_card_is_not_green(stripe, asked, customer, client):
    stripe.first_status = lambda: "failed"
    work()
    client.force_login(customer)
    page = client.get(reverse("assistant:conversation", args=[asked.conversation_id])).text
    assert "the payment failed" in page
    assert "state-succeeded" not in page


def test_no_other_processor_hears_of_it_or_can_mark_it_paid(webhook, asked, supervisor, api):
    assert announced(webhook) == []
    assert api(supervisor, "get", "/refunds?status=unpaid").json()["items"] == []
    assert api(supervisor, "post", f"/refunds/{asked.pk}/paid").status_code == 409
