import json
import re

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from assistant.helpdesk import ids, tools
from assistant.helpdesk.models import Order, Ticket
from project.accounts.models import Tenant
from tests.support.driving import results
from tests.support.model_server import call, say


@pytest.mark.parametrize("name", tools.__all__)
def test_a_description_says_what_when_when_not_and_what_comes_back(name):
    tool = getattr(tools, name)
    purpose, examples = tool.description.split(" Examples: ")
    assert re.fullmatch(r"[^.]+\. Use when [^.]+\. Do not use [^.]+\. Returns [^.]+\.", purpose)
    assert re.fullmatch(r'"[^"]+", "[^"]+", "[^"]+"', examples)
    assert all(field["description"] for field in tool.parameters["properties"].values())


def test_the_model_is_told_where_an_order_is(shop, chat, model):
    chat.ask("Where is it?", call("get_order_status", order_id="ORD-1042"), say("On its way."))
    [order] = results(model.requests[-1])
    assert (order["status"], order["total"], order["carrier"]) == ("shipped", "89.99 USD", "UPS")
    assert order["items"] == ["1 x Brass desk lamp"]
    assert order["tracking_link"].startswith("https://")


def test_an_order_is_found_however_its_id_is_typed(shop, customer, read):
    for typed in ["ord-1042", "#ORD-1042", " ORD 1042 ", "ORD\u20131042", "# ord - 1042", 1042]:
        assert read(customer, "get_order_status", order_id=typed)["order_id"] == "ORD-1042"


@hypothesis_settings(derandomize=True, max_examples=300)
@given(st.text())
def test_tidying_an_id_again_changes_nothing(text):
    assert ids.tidy(ids.tidy(text)) == ids.tidy(text)
    assert ids.tidy_ticket(ids.tidy_ticket(text)) == ids.tidy_ticket(text)


def test_another_tenants_records_read_like_ones_that_do_not_exist(shop, customer2, read):
    ticket = str(Ticket.objects.get())
    for tool, name, theirs, missing in [
        ("get_order_status", "order_id", "ORD-1042", "ORD-9999"),
        ("get_order_status", "order_id", "1042", "9999"),
        ("get_invoice", "order_id", "ORD-1042", "ORD-9999"),
        ("get_ticket_status", "ticket_id", ticket, "TCK-99999"),
    ]:
        foreign = json.dumps(read(customer2, tool, **{name: theirs}))
        assert "not_found" in foreign
        assert foreign.replace(theirs, missing) == json.dumps(
            read(customer2, tool, **{name: missing})
        )


def test_someone_with_no_tenant_owns_nothing_even_as_a_superuser(shop, admin, supervisor, read):
    theirs = Ticket.objects.create(requester=supervisor, subject="Mine")
    assert read(admin, "list_recent_orders")["orders"] == []
    assert "error" in read(admin, "get_order_status", order_id="ORD-1042")
    assert "error" in read(admin, "get_ticket_status", ticket_id=str(theirs))
    assert read(supervisor, "get_ticket_status", ticket_id=str(theirs))["subject"] == "Mine"


def test_a_guest_order_belongs_to_a_verified_address_and_not_to_a_typed_one(shop, customer, read):
    guest = Tenant.objects.create(name="Guest", email=customer.email)
    Order.objects.filter(external_id="ORD-2001").update(tenant=guest)
    assert "error" in read(customer, "get_order_status", order_id="ORD-2001")
    customer.verified_email = customer.email
    assert read(customer, "get_order_status", order_id="ORD-2001")["total"] == "54.25 USD"


def test_recent_orders_are_ones_own_and_newest_first(shop, customer2, read):
    listed = read(customer2, "list_recent_orders")["orders"]
    assert [order["order_id"] for order in listed] == ["ORD-2001", "ORD-2002"]


def test_an_invoice_is_found_by_its_order(shop, customer, read):
    [invoice] = read(customer, "get_invoice", order_id="ORD-1042")["invoices"]
    assert (invoice["invoice_id"], invoice["total"]) == ("INV-1042", "89.99 USD")
    assert "no invoice yet" in read(customer, "get_invoice", order_id="ORD-1055")["note"]


def test_a_ticket_shows_its_replies_however_its_id_is_typed(shop, customer, read):
    digits = str(Ticket.objects.get()).removeprefix("TCK-")
    for typed in [f"tck-{digits}", f"#{digits}", f"TCK{digits}", int(digits)]:
        [reply] = read(customer, "get_ticket_status", ticket_id=typed)["latest_replies"]
        assert reply["from"] == "staff"
    for typed in ["9" * 60, "TCK-0", "TCK-1000", "ORD-1042", "²"]:
        assert read(customer, "get_ticket_status", ticket_id=typed)["error"]["code"] == "not_found"
