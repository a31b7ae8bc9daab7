import pytest

from approvals.actions import write_pause
from approvals.actions.after_restore import after_restore
from assistant.helpdesk.actions.refunds import mark_paid
from assistant.helpdesk.models import Refund
from tests.assistant.helpdesk.refunding import announced
from tests.support.driving import approve, recorded
from tests.support.pages import words

pytestmark = pytest.mark.usefixtures("shop")


def test_it_hears_of_a_refund_and_marks_it_paid(webhook, asked, supervisor, api):
    about = {"order_id": "ORD-1042", "amount": "20.00", "currency": "USD"}
    assert announced(webhook) == [{"refund_id": str(asked.pk), **about}]
    [listed] = api(supervisor, "get", "/refunds?status=unpaid").json()["items"]
    assert ({"id": str(asked.pk)} | about).items() <= listed.items()

    first, again = (api(supervisor, "post", f"/refunds/{asked.pk}/paid").json() for _ in range(2))
    assert (first, first["status"], len(recorded("refund.paid"))) == (again, "paid", 1)


def test_the_pause_holds_another_processor(webhook, asked, supervisor, api):
    write_pause.pause(actor=None)
    assert announced(webhook) == []
    assert api(supervisor, "get", "/refunds?status=unpaid").json()["items"] == []
    assert api(supervisor, "get", "/refunds").json()["items"][0]["status"] == "paused"
    write_pause.resume(actor=None)
    assert len(announced(webhook)) == 1


def test_one_that_staff_have_paid_is_not_announced(webhook, asked, supervisor):
    mark_paid(Refund.objects.get(), actor=supervisor)
    assert announced(webhook) == []


def test_after_a_restore_no_processor_is_asked_again(webhook, asked, ask, supervisor, api, client):
    waiting = ask(5)
    after_restore()
    write_pause.resume(actor=None)
    approve(waiting, supervisor)
    approve(new := ask(6), supervisor)
    assert [event["refund_id"] for event in announced(webhook)] == [str(new.pk)]
    assert api(supervisor, "get", "/refunds?status=unpaid").json()["count"] == 1
    client.force_login(supervisor)
    assert words(client.get("/helpdesk/refunds/")).count("A backup was restored") == 2
