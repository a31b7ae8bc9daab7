import runpy
from datetime import timedelta
from pathlib import Path

import pytest
from django.db.models import F
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from approvals.actions import write_pause
from approvals.actions.after_restore import after_restore
from approvals.models import Rule
from assistant.helpdesk import erasure
from assistant.helpdesk.actions.refunds import mark_paid, take_over
from assistant.helpdesk.models import Order, Refund, Transfer
from assistant.helpdesk.paying import payer, reading, sdk
from assistant.tools import registry
from project.core.errors import ConflictError
from project.runtime import periodic
from tests.assistant.helpdesk.refunding import announced
from tests.support import stripe_server as stand_in
from tests.support.driving import Chat, approve, hurry, recorded, request_for, settle, state, vote
from tests.support.model_server import call
from tests.support.notifications import deliver, subjects
from tests.support.pages import words


@pytest.fixture(autouse=True)
def stripe(settings, shop):
    with stand_in.StripeServer() as server:
        settings.SAYSO_STRIPE_KEY, settings.STRIPE_API_URL = stand_in.KEY, server.url
        server.add_payment("lamp", 8999)
        Order.objects.filter(external_id="ORD-1042").update(payment_id="pi_lamp")
        yield server


def work(times=1):
    for _ in range(times):
        for pk in Transfer.objects.exclude(due_at=None).values_list("pk", flat=True):
            Transfer.objects.filter(pk=pk).update(due_at=Now())
            payer.pay(pk)
    settle()


def let_pass(stripe, hours):
    Transfer.objects.update(began_at=F("began_at") - timedelta(hours=hours))
    Refund.objects.update(created_at=F("created_at") - timedelta(hours=hours))
    if hours >= 24:
        stripe.keys.clear()


def books(stripe):
    return [made["amount"] for made in stripe.refunds]


def status(asked):
    asked.refresh_from_db()
    assert asked.result["status"] == Refund.objects.get(call_id=asked.pk).status
    return asked.result["status"]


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


def test_it_goes_to_the_payment_that_was_approved(stripe, asked):
    stripe.add_payment("desk", 8999, "jpy")
    Order.objects.update(payment_id="pi_desk", currency="JPY")
    work()
    assert [(made["charge"], made["amount"]) for made in stripe.refunds] == [("ch_lamp", 2000)]


def test_a_slow_reading_does_not_replace_a_newer_one(stripe):
    order, slow = Order.objects.get(payment_id="pi_lamp"), sdk.read("pi_lamp")
    stripe.refund("pi_lamp", 2000)
    reading.refresh(order)
    reading.store(order.pk, slow)
    order.refresh_from_db()
    assert order.refunded() == 20


def test_an_answer_that_cannot_be_read_is_reported(stripe, mail, asked):
    del stripe.charges["pi_lamp"]["amount_captured"]
    let_pass(stripe, 1)
    work()
    assert subjects(mail)["supervisor"] == "A refund is held up: 20.00 USD"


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


@pytest.mark.parametrize(
    ("was_sent", "ending"), [(True, "paid"), (False, "approved, not yet paid")]
)
def test_after_a_restore_it_is_only_looked_up(stripe, asked, was_sent, ending):
    if was_sent:
        stripe.refund("pi_lamp", 2000, {sdk.CALL: str(asked.pk)})
    after_restore()
    write_pause.resume(actor=None)
    work()
    assert (status(asked), stripe.posts) == (ending, [])
    assert Refund.objects.get().order.refunded() == 20


def test_a_restored_request_finds_the_refund_that_it_made(stripe, ask, supervisor):
    asked = ask(20)
    stripe.refund("pi_lamp", 1500, {sdk.CALL: str(asked.pk)})
    after_restore()
    write_pause.resume(actor=None)
    approve(asked, supervisor)
    work()
    assert (status(asked), asked.result["refund"], stripe.posts) == ("paid", "15.00 USD", [])


def test_a_message_in_the_backup_is_not_paid_twice(stripe, customer, model, supervisor):
    chat = Chat(customer, model)
    chat.send("Refund me")
    # After the backup it was answered, by a call that the restore has lost.
    stripe.refund("pi_lamp", 2000, {sdk.CALL: "a lost call"})
    after_restore()
    write_pause.resume(actor=None)
    model.script(call("issue_refund", order_id="ORD-1042", amount=20, reason="Broken"))
    settle()
    chat.send("Any news?")
    approve(chat.calls[0], supervisor)
    work()
    assert (books(stripe), Refund.objects.get().can_be_taken_over) == ([2000], True)

    again = call("issue_refund", order_id="ORD-1042", amount=5, reason="Late")
    approve(chat.propose(again), supervisor)
    work()
    assert books(stripe) == [2000, 500]


def test_retention_keeps_its_conversation_and_erasure_leaves_the_debt(stripe, asked):
    assert {"pk": asked.conversation_id} in erasure.erase_old(timezone.now())
    asked.conversation.delete()
    work()
    assert (books(stripe), Refund.objects.get().status) == ([2000], "paid")


def test_no_other_processor_hears_of_it_or_can_mark_it_paid(webhook, asked, supervisor, api):
    assert announced(webhook) == []
    assert api(supervisor, "get", "/refunds?status=unpaid").json()["items"] == []
    assert api(supervisor, "post", f"/refunds/{asked.pk}/paid").status_code == 409


def test_of_an_order_that_is_called_unpaid_what_stripe_took_can_be_refunded(stripe, ask):
    Order.objects.update(status="fulfilled, partly paid")
    stripe.add_payment("lamp", 3000)
    assert "Only 30.00 USD" in ask(31).error["message"]
    assert ask(30).state == "awaiting_approval"


def test_it_is_swept_and_listed_after_its_part_is_switched_off(
    stripe, asked, supervisor, client, settings, monkeypatch
):
    settings.SAYSO_HELPDESK, jobs = ["tickets"], {}
    monkeypatch.setattr(periodic, "every", lambda seconds, job, name="": jobs.update({job: name}))
    tasks = runpy.run_path(str(Path(erasure.__file__).with_name("tasks.py")))
    assert tasks["sweep_refunds"] in jobs
    urls = runpy.run_path(str(Path(erasure.__file__).with_name("urls.py")))["urlpatterns"]
    assert {"refunds", "pay", "pay_by_hand"} <= {url.name for url in urls}
    client.force_login(supervisor)
    assert 'href="/helpdesk/refunds/"' in client.get("/helpdesk/").text
    assert "20.00 USD" in client.get("/helpdesk/refunds/").text

    settings.SAYSO_TOOLS = []
    assert registry.get("issue_refund") is None
    work()
    assert (books(stripe), status(asked)) == ([2000], "paid")
