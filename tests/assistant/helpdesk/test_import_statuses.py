"""What each kind of file says of an order of 8.00, and what is then left to refund."""

import pytest

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing.batch import ANY_HEADER
from assistant.helpdesk.importing.layouts import field_named
from assistant.helpdesk.models import Order
from tests.assistant.helpdesk.test_shop_exports import load, refusal

pytestmark = pytest.mark.usefixtures("people")


def export(headings):
    """Its first four columns are a number, an address, a date and an amount."""
    return lambda *rows: "\n".join(
        [headings, *(f"1,jo@example.com,2026-03-01,8.00,{row}" for row in rows)]
    )


WOO = "order_id,billing_email,order_date,order_total"
OWN = "Order ID,Email,Order date,Total,Status"
woo, dated_woo = export(f"{WOO},status"), export(f"{WOO},status,paid_date")
own, own_payment, own_dated = (export(OWN + end) for end in ["", ",Payment status", ",Paid on"])
own_refunded = export(f"{OWN},Refunded amount")
shopify = export("Name,Email,Created at,Total,Financial Status,Fulfillment Status,Cancelled at")
etsy = export("Order ID,Buyer User ID,Sale Date,Order Total,Status,Date Shipped")
amazon = export("amazon-order-id,buyer-email,purchase-date,item-price,order-status,shipment-date")


def outcome():
    order = Order.objects.get()
    return order.status, order.left_to_refund()


@pytest.mark.parametrize(
    ("file", "row", "status", "left"),
    [
        (woo, "pending", "payment pending", 0),
        (woo, "wc-pending", "payment pending", 0),
        (woo, "Pending payment", "pending payment", 0),
        (woo, "Pending.", "pending., payment unconfirmed", 0),
        (woo, "wc-on-hold", "on hold, payment unconfirmed", 0),
        (woo, "failed", "payment failed", 0),
        (woo, "cancelled", "cancelled, payment unconfirmed", 0),
        (woo, "Storniert", "storniert, payment unconfirmed", 0),
        (woo, "x" * 60, f"{'x' * 39}, payment unconfirmed", 0),
        (woo, "wc-processing", "processing", 8),
        (woo, "Completado", "completado", 8),
        (woo, "refunded", "refunded", 0),
        (export(f"{WOO},status,refunded_total"), "cancelled,3.00", "cancelled", 5),
        (dated_woo, "cancelled,", "cancelled, not paid", 0),
        (dated_woo, "cancelled,0000-00-00 00:00:00", "cancelled, not paid", 0),
        (dated_woo, "cancelled,1970-01-01 00:00:00", "cancelled, not paid", 0),
        *(
            (dated_woo, f"on-hold,{missing}", "on hold, not paid", 0)
            for missing in ["1969-12-31 19:00:00", "01/01/70", "0001-01-01", "1899-12-30", "-"]
        ),
        (dated_woo, "wc-cancelled,2026-03-01 09:00:00", "cancelled", 8),
        (dated_woo, "on-hold,2026-03-01", "on hold", 8),
        (dated_woo, "Abgeschlossen,01.03.2026", "abgeschlossen", 8),
        (dated_woo, "failed,2026-03-01", "payment failed", 0),
        (dated_woo, "completed,", "completed", 8),
        # Cash on delivery.
        (dated_woo, "processing,", "processing, not paid", 0),
        (shopify, "authorized,unfulfilled,", "unfulfilled, payment pending", 0),
        (shopify, "pending,,", "payment pending", 0),
        (shopify, "partially_paid,partial,", "partly fulfilled, partly paid", 0),
        (shopify, "voided,unfulfilled,2026-03-02", "cancelled, not paid", 0),
        (shopify, "paid,unfulfilled,2026-03-02", "cancelled", 8),
        (shopify, "refunded,fulfilled,", "refunded", 0),
        (etsy, ",03/02/26", "shipped", 8),
        (etsy, "Canceled,", "cancelled, refunded", 0),
        (etsy, "Fully Refunded,03/02/26", "fully refunded", 0),
        (etsy, "Payment Processing,", "payment processing", 0),
        (amazon, "Pending,", "payment pending", 0),
        (amazon, "PendingAvailability,", "payment pending", 0),
        (amazon, "Cancelled,", "cancelled, not paid", 0),
        (amazon, ",2026-03-02", "shipped", 8),
        (own, "Pending", "pending", 8),
        (own, "Cancelled", "cancelled", 8),
        (own, "Refunded", "refunded", 0),
        (own, "wc-pending", "wc-pending", 0),
        (export(f"{OWN},Cancelled at"), "Unpaid,2026-03-02", "cancelled, not paid", 0),
        (own_payment, "Pending,Captured", "pending", 8),
        (own_payment, "Returned,Refunded", "returned, refunded", 0),
        (own_refunded, "Refunded,3", "partly refunded", 5),
        (own_refunded, "Refunded,0", "refunded", 0),
        (own_payment, "Sent,Pending", "sent, payment pending", 0),
        (own_payment, "Sent,Cancelled", "sent, not paid", 0),
        (own_payment, "Sent,Payment failed", "sent, not paid", 0),
        (own_payment, "Sent,NOT_PAID", "sent, not paid", 0),
        (own_payment, "Sent,Sin pagar", "sent, not paid", 0),
        (own_payment, "Sent,requires_action", "sent, payment unconfirmed", 0),
        (
            export(f"{OWN},Payment status,Paid on"),
            "Sent,Chargeback,2026-03-01",
            "sent, not paid",
            0,
        ),
        (own_dated, "Pending,", "pending, not paid", 0),
        (own_dated, "Pending,not yet", "pending, payment unconfirmed", 0),
        (own_dated, "Sent,PayPal", "sent, payment unconfirmed", 0),
        (own_dated, "Sent,Yes", "sent", 8),
        (own_dated, "Pending,2026-03-01", "pending", 8),
    ],
)
def test_only_what_was_paid_is_left_to_refund(file, row, status, left):
    notes = load(file(row))["notes"]
    assert outcome() == (status, left)
    assert ("may not have been paid" in str(notes)) == ("unconfirmed" in status)


@pytest.mark.parametrize(
    ("unpaid", "paid"),
    [
        (shopify("pending,,"), shopify("paid,,")),
        (woo("cancelled"), dated_woo("cancelled,2026-03-01")),
        (own_payment("Sent,Unpaid"), own_payment("Sent,Paid")),
    ],
)
def test_a_later_file_that_says_paid_makes_it_refundable(unpaid, paid):
    load(unpaid)
    assert outcome()[1] == 0
    load(paid)
    assert outcome()[1] == 8


@pytest.mark.parametrize(
    ("first", "second", "status", "left"),
    [
        (own("Refunded"), own("Delivered"), "delivered", 8),
        (own_refunded("Delivered,3"), own("Refunded"), "refunded", 0),
        (own_payment("Sent,Failed"), own("Delivered"), "delivered, not paid", 0),
        (own_payment("Sent,Failed"), own("Paid"), "paid", 8),
        (dated_woo("processing,"), woo("processing"), "processing, not paid", 0),
        (woo("on-hold"), woo("processing"), "processing", 8),
    ],
)
def test_a_later_file_changes_only_what_it_speaks_of(first, second, status, left):
    load(first)
    figure = Order.objects.get().shop_refunded
    load(second)
    assert (*outcome(), Order.objects.get().shop_refunded) == (status, left, figure)
    assert load(second)["sections"][0]["unchanged"] == 1


def test_a_paid_date_needs_a_status_to_go_with():
    dates_alone = export("Order ID,Email,Order date,Total,Paid date")
    assert "lacks these columns: Status" in refusal(dates_alone("2026-03-01"))


def test_one_row_may_speak_for_the_whole_order():
    load(dated_woo("cancelled,", "cancelled,2026-03-01", "cancelled,"))
    assert outcome() == ("cancelled", 8)


@pytest.mark.parametrize(
    ("content", "heading", "field"),
    [
        (woo("pending"), "status", "Status"),
        (export(f"{WOO},Estado")("pending"), "estado", "Status"),
        (export(f"{OWN},Cobro")("Sent,pending"), "cobro", "Payment status"),
        (export(f"{OWN},Cobrado el")("Sent,"), "cobrado el", "Paid date"),
        (shopify("pending,,"), "financial status", "Status"),
    ],
)
def test_a_mapped_column_says_the_same(content, heading, field):
    mappings = {ANY_HEADER: {heading: field_named(field)}}
    imports.import_files([("orders.csv", content.encode())], actor=None, mappings=mappings)
    assert outcome()[1] == 0


def test_a_woocommerce_order_needs_its_status():
    assert "lacks these columns: Status" in refusal(export(f"{WOO},Item")("Mug"))
    assert "line 2: status is empty" in refusal(woo(""))
