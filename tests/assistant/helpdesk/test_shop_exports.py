"""Shops' exports as they come. The headings are the shops' own, and the content is invented."""

import csv
import io
import json
from decimal import Decimal

import pytest

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing.batch import RefusedError
from assistant.helpdesk.models import Invoice, Order
from project.accounts.models import Tenant
from tests.support.driving import approve, request_for
from tests.support.model_server import call

pytestmark = pytest.mark.usefixtures("people")

SHOPIFY = """\
Name,Email,Financial Status,Fulfillment Status,Currency,Total,Created at,Lineitem quantity,\
Lineitem name,Lineitem price,Lineitem sku,Cancelled at,Refunded Amount,Id,Payment ID
#7001,jo@example.com,partially_refunded,fulfilled,EUR,50.00,2026-03-01 23:59:00 +0100,2,Mug,10.00,\
M-1,,5.00,900001,r4Xk2
#7001,jo@example.com,,,,,2026-03-01 23:59:00 +0100,2,Mug,15.00,M-2,,,,
#7002,,paid,fulfilled,EUR,9.00,2026-03-02 10:00:00 +0100,1,Mug,9.00,M-1,,0.00,900002,
#7002,,,,,,2026-03-02 10:00:00 +0100,1,Bag,0.00,,,,,
#7003,al@example.com,refunded,unfulfilled,EUR,8.00,2026-03-03 10:00:00 +0100,1,Jug,8.00,,\
2026-03-04 08:00:00 +0100,8.00,900003,
#7004,al@example.com,pending,unfulfilled,EUR,8.00,2026-03-03 10:00:00 +0100,1,Jug,8.00,,,,900004,
"""
WOO = (
    "order_id,order_number,order_date,status,order_total,order_currency,transaction_id,"
    "customer_id,customer_email,billing_first_name,billing_last_name,billing_email,refund_items"
)
WOO_ROW = (
    "551,W-12,2026-03-01 09:00:00,completed,30.00,GBP,pi_3Abc,0,,Jo,Berg,jo@example.com,"
    "amount:2.50|reason:Late; sorry|date:2026-03-02;amount:1.50|reason:|date:2026-03-03"
)
SKYVERGE = (
    "order_id,order_number_formatted,order_number,date,status,order_total,refunded_total,"
    "order_currency,customer_id,billing_email"
)
SKYVERGE_ROW = "551,W-12,12,2026-03-01 09:00:00,completed,30.00,4.00,GBP,0,jo@example.com"
PACKED = "name:Cup &amp; saucer|product_id:7|sku:C-1|quantity:2|total:18.00|sub_total:20.00"
AS_JSON = json.dumps(
    [
        {"name": "Cup & saucer", "sku": "C-1", "quantity": 2, "subtotal": "20.00"},
        {"name": "Jug", "sku": "", "quantity": 1, "subtotal": 10},
    ]
).replace('"', '""')
WOOCOMMERCE = {
    "WebToffee, packed": f"{WOO},line_item_1,line_item_2,line_item_3\n"
    f"{WOO_ROW},{PACKED},name:Jug|product_id:8|sku:|quantity:1|total:10.00,",
    "WebToffee, in columns": f"{WOO},line_item_1,"
    + ",".join(f"Product Item {n} {p}" for n in "12" for p in ["Name", "SKU", "Quantity", "Total"])
    + f"\n{WOO_ROW},{PACKED},Cup & saucer,C-1,2,20.00,Jug,,1,10.00",
    "WebToffee, in rows": f"{WOO},item_name,item_sku,item_quantity,item_subtotal,item_total\n"
    f"{WOO_ROW},Cup & saucer,C-1,2,20.00,18.00\n{WOO_ROW},Jug,,1,10.00,10.00",
    "SkyVerge": f"{SKYVERGE},line_items\n"
    f"{SKYVERGE_ROW},id:1|{PACKED};id:2|name:Jug|quantity:1|subtotal:10.00|meta:a=b",
    "SkyVerge, with JSON": f'{SKYVERGE},line_items\n{SKYVERGE_ROW},"{AS_JSON}"',
    "Advanced Order Export": "Order Number,Order Status,Order Date,Email (Billing),"
    "Order Refund Amount,Order Total Amount,Currency,SKU,Item #,Item Name,Quantity (- Refund),"
    "Item Cost\nW-12,Completed,2026-03-01 09:00,jo@example.com,4,30,GBP,C-1,1,Cup & saucer,2,10\n"
    ",,,,,,,,2,Jug,1,9.999999",
    "WP All Export": "Order ID,Order Key,Order Date,Billing Email Address,Order Status,"
    "Order Currency,Order Total,Refund Total,Product Name #1,Quantity #1,Item Cost #1,SKU #1,"
    "Product Name #2,Quantity #2,Item Cost #2\n"
    "W-12,wc_order_a,2026-03-01,jo@example.com,wc-completed,GBP,30,-4,"
    "Cup & saucer,2,10,C-1,Jug,1,10",
}
ETSY = """\
Sale Date,Order ID,Buyer User ID,Full Name,Date Shipped,Currency,Order Value,Order Total,Status,\
Adjusted Order Total
03/04/26,301,joberg,Jo Berg,03/05/26,USD,20.00,24.00,,0.00
03/06/26,302,joberg,Jo Berg,,USD,20.00,24.00,Partially Refunded,20.00
03/06/26,303,,A Guest,,USD,20.00,24.00,,0.00
"""
ETSY_ITEMS = """\
Sale Date,Item Name,Buyer,Quantity,Price,Item Total,Currency,Transaction ID,Order ID,Variations,SKU
03/04/26,Apron,Jo Berg (joberg),1,10.00,10.00,USD,1,301,Size:S,
03/04/26,Apron,Jo Berg (joberg),1,10.00,10.00,USD,2,301,Size:L,
03/06/26,Apron,A Guest,2,10.00,20.00,USD,3,303,,
"""
AMAZON = """\
order-id,order-item-id,purchase-date,buyer-email,sku,product-name,quantity-purchased,currency,\
item-price,item-tax,shipping-price,item-promotion-discount
111-1,1,2026-03-01T09:00:00-08:00,a@example.com,R-1,12" ruler,2,USD,10.00,1.00,3.00,-2.00
111-1,2,2026-03-01T09:00:00-08:00,a@example.com,P-1,Pen,1,USD,5.00,0.50,0.00,
111-1,2,2026-03-01T09:00:00-08:00,a@example.com,P-1,Pen,1,USD,5.00,0.50,0.00,
202-1,3,2026-03-01T09:00:00+00:00,b@example.com,P-1,Pen,1,GBP,6.00,1.00,0.00,
""".replace(",", "\t")
PLAIN = "Order ID,Customer ID,Customer email,Status,Order date,Total"


def load(*contents, action=imports.import_files):
    return action([(f"{n}.csv", text.encode()) for n, text in enumerate(contents)], actor=None)


def refusal(*contents):
    with pytest.raises(RefusedError) as refused:
        load(*contents)
    return refused.value.message


def stored(*fields):
    orders = Order.objects.order_by("external_id").values_list("external_id", *fields)
    return [tuple(str(value) for value in order) for order in orders]


def lines(number):
    found = Order.objects.get(external_id=number).lines.all()
    return [(line.quantity, line.item, str(line.price), line.sku) for line in found]


def test_shopify():
    notes = load(SHOPIFY)["notes"]
    assert stored("status", "placed_on", "total", "currency", "shop_refunded", "payment_id") == [
        ("7001", "fulfilled", "2026-03-01", "50.00", "EUR", "5.00", ""),
        ("7003", "cancelled", "2026-03-03", "8.00", "EUR", "8.00", ""),
        ("7004", "unfulfilled, payment pending", "2026-03-03", "8.00", "EUR", "None", ""),
    ]
    assert lines("7001") == [(2, "Mug", "10.00", "M-1"), (2, "Mug", "15.00", "M-2")]
    assert "0.csv: 1 order has no customer, and is left out." in notes


def test_an_orders_rows_may_come_in_any_order_and_twice_changes_nothing():
    header, *rows = SHOPIFY.splitlines()
    load(backwards := "\n".join([header, *reversed(rows)]))
    assert stored("status", "total", "currency")[0] == ("7001", "fulfilled", "50.00", "EUR")
    assert load(backwards)["sections"][0]["unchanged"] == 3


@pytest.mark.parametrize("plug_in", WOOCOMMERCE)
def test_woocommerce(plug_in):
    load(WOOCOMMERCE[plug_in])
    assert stored("tenant__email", "status", "total", "currency", "shop_refunded") == [
        ("W-12", "jo@example.com", "completed", "30.00", "GBP", "4.00")
    ]
    assert lines("W-12") == [(2, "Cup & saucer", "10.00", "C-1"), (1, "Jug", "10.00", "")]


def test_a_stripe_payment_is_stored_and_another_processors_does_not_clear_it(api, admin):
    load(export := WOOCOMMERCE["WebToffee, packed"])
    assert stored("payment_id", "tenant__name") == [("W-12", "pi_3Abc", "Jo Berg")]
    api(admin, "put", "/orders/W-12", {"payment_id": "ch_9", "shop_refunded": 6})
    assert stored("payment_id", "shop_refunded", "currency") == [("W-12", "ch_9", "6.00", "GBP")]
    load(export.replace("pi_3Abc", "8XK41"))
    assert stored("payment_id") == [("W-12", "ch_9")]


@pytest.mark.parametrize("together", [True, False])
def test_etsys_orders_and_their_items(together):
    assert "import the shop's file of orders" in refusal(ETSY_ITEMS)
    notes = (
        load(ETSY_ITEMS, ETSY)["notes"] if together else load(ETSY) and load(ETSY_ITEMS)["notes"]
    )
    assert stored("tenant__external_id", "status", "placed_on", "total", "shop_refunded") == [
        ("301", "joberg", "shipped", "2026-03-04", "24.00", "None"),
        ("302", "joberg", "partially refunded", "2026-03-06", "24.00", "4.00"),
    ]
    assert [line[1] for line in lines("301")] == ["Apron (Size:S)", "Apron (Size:L)"]
    assert "The items of 1 order are left out" in notes[-1]


def test_amazons_total_is_the_sum_of_its_rows_with_tax_only_where_it_is_added():
    load(AMAZON)
    assert stored("total", "currency") == [("111-1", "17.50", "USD"), ("202-1", "6.00", "GBP")]
    assert lines("111-1") == [(2, '12" ruler', "5.00", "R-1"), (1, "Pen", "5.00", "P-1")]
    Order.objects.update(status="delivered")
    assert load(AMAZON)["sections"][0]["unchanged"] == 2


@pytest.mark.parametrize(
    ("header", "lack"),
    [
        ("id,Created (UTC),Amount,Amount Refunded,Captured,Customer Email,Invoice ID", "payments"),
        ("Date,Order #,Status,Customer,Customer type,Items sold,N. Revenue", "no addresses"),
        ("amazon-order-id,purchase-date,order-status,sku,item-price", "names no buyers"),
    ],
)
def test_a_file_of_another_kind_is_told_what_it_lacks(header, lack):
    assert lack in refusal(header)


def test_what_a_spreadsheet_does_to_an_export_changes_no_order():
    load(SHOPIFY)
    resaved = SHOPIFY.replace("#7003", '"7,003"').replace("900001", "9.00001E+05")
    assert load(f"{resaved}Total,,,,,75.00,,9,,52.00")["sections"][0]["unchanged"] == 3


def test_a_column_that_is_missing_or_empty_is_no_price_of_nothing():
    assert "line 2: item-price is empty" in refusal(AMAZON.replace("10.00", ""))
    load(f"{WOO},Product Item 1 Quantity\n{WOO_ROW},2")
    assert lines("W-12") == []


def woo(*orders):
    csv.writer(text := io.StringIO()).writerows(
        [
            ["order_id", "order_number", "order_date", "order_total", "billing_email", "status"],
            *([id_, number, day, 40, "jo@example.com", "completed"] for id_, number, day in orders),
        ]
    )
    return text.getvalue()


@pytest.fixture
def by_internal_id(customer):
    """Two of the customer's orders, as they were stored from a file with both ids."""
    for number, day in [("551", "2026-03-01"), ("900", "2026-04-01")]:
        customer.tenant.orders.create(external_id=number, status="new", placed_on=day, total=40)
    customer.tenant.external_id = "C-9"
    customer.tenant.save()


@pytest.mark.usefixtures("by_internal_id")
def test_an_order_takes_its_customers_number_and_keeps_its_refunds(chat, supervisor, api, admin):
    approve(chat.propose(call("issue_refund", order_id="551", amount=5, reason="Late")), supervisor)
    export = woo(("551", "12", "2026-03-01"))
    assert "1 order takes the number" in load(export, action=imports.preview)["notes"][0]
    assert stored() == [("551",), ("900",)]

    assert load(export)["sections"][0]["changed"] == 1
    assert load(export)["sections"][0]["unchanged"] == 1
    assert Order.objects.get(external_id="12").refunded() == 5

    # A program, or a file, may go on using the internal id.
    assert api(admin, "put", "/orders/551", {"status": "sent"}).json()["order_id"] == "12"
    load(f"{PLAIN}\n551,C-9,,delivered,2026-03-01,40")
    load("Invoice ID,Order ID,Status,Invoice date,Total\nI-1,551,paid,2026-03-01,40")
    assert stored("status") == [("12", "delivered"), ("900", "new")]
    assert str(Invoice.objects.get().order) == "12"


@pytest.mark.usefixtures("by_internal_id")
def test_a_waiting_refund_follows_its_order_though_another_takes_its_number(chat, supervisor):
    waiting = chat.propose(call("issue_refund", order_id="551", amount=5, reason="Late"))
    load(woo(("900", "551", "2026-04-01"), ("551", "12", "2026-03-01")))
    later = chat.propose(call("issue_refund", order_id="551", amount=7, reason="Torn"))

    approve(waiting, supervisor)
    approve(later, supervisor)
    assert request_for(waiting).current.number == 1
    assert stored("placed_on", "refunds__amount") == [
        ("12", "2026-03-01", "5.00"),
        ("551", "2026-04-01", "7.00"),
    ]


@pytest.mark.usefixtures("by_internal_id")
def test_an_order_whose_number_is_only_like_an_internal_id_is_not_renamed():
    load(woo(("551", "12", "2026-05-05")))
    assert stored() == [("12",), ("551",), ("900",)]
    assert "another order has its number" in refusal(woo(("900", "12", "2026-04-01")))


@pytest.mark.parametrize(
    "other",
    [
        woo(("551", "7001", "2026-03-01")),
        SHOPIFY.replace("900001", "800001"),
        f"{PLAIN}\n7001,C-5,,new,2026-03-01,3.00",
    ],
    ids=["another kind of shop", "another of its kind", "a file of your own"],
)
def test_a_number_that_another_shops_order_holds_is_refused(other):
    load(SHOPIFY)
    assert "7001 is the number of another shop's order" in refusal(other)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("€5", "5.00 EUR"),
        ("89.99 eur", "89.99 EUR"),
        ("$5", "5.00 USD"),
        ("1.250 KWD", "1.250 KWD"),
    ],
)
def test_an_order_has_its_own_currency_and_keeps_it(written, read):
    load(f"{PLAIN}\nA-1,C-1,,new,2026-03-01,{written}")
    [section] = load(f"{PLAIN}\nA-1,C-1,,new,2026-03-01,{float(read.split()[0])}")["sections"]
    assert (section["unchanged"], section["rows"][0][4]) == (1, read)


@pytest.mark.parametrize(
    ("total", "cause"),
    [("¥500", "several currencies"), ("5.50 JPY", "at most 0 decimals"), ("1.234", "at most 2")],
)
def test_an_amount_must_fit_one_currency(total, cause):
    assert cause in refusal(
        f"{PLAIN}\nA-1,C-1,,new,2026-03-01,{total}\nA-2,C-1,,new,2026-03-01,1.5"
    )


def test_an_invoice_is_in_its_orders_currency():
    invoice = "Invoice ID,Order ID,Status,Invoice date,Total\nI-1,7001,paid,2026-03-01,"
    assert "I-1 is not in EUR" in refusal(SHOPIFY, f"{invoice}50 USD")
    assert load(SHOPIFY, f"{invoice}50")["sections"][1]["rows"][0][-1] == "50.00 EUR"


def test_a_file_without_customer_ids_moves_no_order_and_changes_no_address():
    load(f"{PLAIN}\nA-1,C-1,jo@example.com,new,2026-03-01,5")
    tenants = Tenant.objects.count()
    for address in ["jo@example.com", "al@example.com"]:
        notes = load(f"Order,Email,Status,Date,Total\nA-1,{address},sent,2026-03-01,5")["notes"]
        assert stored("tenant__external_id", "tenant__email") == [("A-1", "C-1", "jo@example.com")]
    assert "1 order has another address than its customer" in notes[0]
    assert Tenant.objects.count() == tenants


@pytest.mark.parametrize("id_", ["", "C-1"])
@pytest.mark.parametrize("step", [1, -1])
def test_both_spellings_of_a_domain_are_one_address(id_, step):
    first, second = ["jo@bücher.example", "jo@xn--bcher-kva.example"][::step]
    load(f"{PLAIN}\nA-1,{id_},{first},new,2026-03-01,5\nA-2,{id_},{second},new,2026-03-02,5")
    assert load(f"{PLAIN}\nA-1,{id_},{second},new,2026-03-09,5")["notes"] == []
    assert stored("tenant__email") == [("A-1", first), ("A-2", first)]


def test_customers_come_by_themselves():
    shopify = "Customer ID,First Name,Last Name,Email,Total Spent,Total Orders\n"
    report = load(f"{shopify}'61,Jo,Berg,jo@example.com,5.00,1\n,No,One,,0,0")
    assert "1 row has no customer id or address" in report["notes"][-1]
    [section] = load("ID,Name,Email,Phone\n61,Jo Dahl,dahl@example.com,1\n62,Al,,")["sections"]
    assert (section["title"], section["added"], section["changed"]) == ("Customers", 1, 1)
    jo = Tenant.objects.get(external_id="61")
    assert (jo.name, jo.email, Order.objects.count()) == ("Jo Dahl", "dahl@example.com", 0)


def test_like_items_are_lines_of_their_own():
    notes = load(f"{PLAIN},Item\nA-1,C-1,,new,2026-03-01,5,Mug\nA-1,,,,,,Mug")["notes"]
    assert (len(lines("A-1")), Order.objects.get().total) == (2, Decimal(5))
    assert "1 row repeats an item" in notes[0]
