"""What each shop's export calls its columns and statuses. To read another, add it here."""

from dataclasses import dataclass, field

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from assistant.helpdesk.importing.values import DateOrder

ORDERS, ITEMS, INVOICES, CUSTOMERS = "orders", "items", "invoices", "customers"


@dataclass(frozen=True, kw_only=True)
class Shop:
    """Lists of headings are separated by commas."""

    name: str = ""
    holds: str = ORDERS
    # A header is this export's if it has all the headings in any one of these.
    marks: tuple[str, ...] = ()
    # By field. They are tried before the headings that any file may use.
    headings: dict[str, str] = field(default_factory=dict)
    # Our words for its statuses, once they have lost the prefix.
    statuses: dict[str, str] = field(default_factory=dict)
    status_prefix: str = ""
    # Where it lists orders that were never paid, and has no payment status. These say that an
    # order is paid, in a file with no paid dates.
    paid_statuses: tuple[str, ...] = ()
    refunds_on_cancelling: bool = False
    # With no total, an order's is the sum of its rows' charges and taxes, less their discounts.
    # The first charge is the item's own.
    charges: str = ""
    taxes: str = ""
    discounts: str = ""
    # In other currencies' markets, the charges include the taxes.
    adds_taxes_in: frozenset[str] = frozenset()
    # For a file whose own dates do not tell.
    date_order: str = ""
    # Said when it lacks a column.
    advice: StrOrPromise = ""


NO_SHOP = Shop()
SHOPS = [
    Shop(
        name="Shopify",
        marks=("Name, Lineitem name", "Name, Financial Status"),
        headings={
            "external_id": "Name",
            "internal_id": "Id",
            "customer_name": "Billing Name, Shipping Name",
            "status": "Fulfillment Status",
            "payment_id": "Payment ID, Payment Reference",
            "item": "Lineitem name",
            "quantity": "Lineitem quantity",
            "price": "Lineitem price",
            "sku": "Lineitem sku",
        },
        statuses={"partial": "partly fulfilled"},
    ),
    Shop(
        name="Shopify",
        holds=CUSTOMERS,
        marks=("Email, Total Spent, Total Orders",),
    ),
    Shop(
        name="WooCommerce",
        marks=(
            # WebToffee, and SkyVerge.
            "order_id, order_total, billing_email",
            "order_id, order_number, order_total, order_currency",
            "order_number_formatted",
            # Advanced Order Export.
            "Email (Billing)",
            "Order Total Amount",
            # WP All Export.
            "Order ID, Order Key",
            "Order ID, Billing Email Address",
        ),
        headings={
            "external_id": "order_number_formatted, order_number",
            "internal_id": "order_id",
            "customer_id": "customer_id, Customer User ID, customer_user",
            "customer_email": (
                "customer_email, Billing Email Address, Email (Billing), billing_email,"
                " Customer Account Email Address, Customer User Email"
            ),
            "other_email": "billing_email, Customer Account Email Address, Customer User Email",
            "customer_name": "billing_full_name, Full Name (Billing)",
            "first_name": "First Name (Billing)",
            "last_name": "Last Name (Billing)",
            "status": "Order Status, status, post_status",
            "total": "order_total, Order Total Amount",
            "shop_refunded": "Order Refund Amount",
            "packed_refunds": "refund_items",
            "payment_id": "transaction_id, meta:_stripe_intent_id, _stripe_intent_id",
            "item": "Item Name, Product Item Name, Product Name, Order Line Title",
            "variant": "Product Variation, Product Variation Details",
            "quantity": "Quantity, item_quantity, Product Item Quantity, Quantity (- Refund)",
            "price": "Item Cost",
            "line_total": "item_subtotal, Product Item Subtotal, Product Item Total",
            "sku": "Product Item SKU",
            "packed_items": "line_items, line_item",
        },
        statuses={
            "pending": "payment pending",
            "on-hold": "on hold",
            "failed": "payment failed",
            "checkout-draft": "draft",
        },
        status_prefix="wc-",
        # Not "cancelled": by default it cancels every order that is still unpaid after an hour.
        paid_statuses=("processing", "shipped", "delivered", "procesando", "enviado", "entregado"),
    ),
    Shop(
        name="WooCommerce",
        marks=("Order #, Customer type, Items sold",),
        advice=_(
            "An Analytics report has no addresses, and its revenue leaves out tax and shipping."
            " Export the orders with a plug-in instead."
        ),
    ),
    Shop(
        name="WooCommerce",
        holds=CUSTOMERS,
        marks=("user_login, user_email", "Username, Email, Total spend"),
        headings={"customer_email": "user_email"},
    ),
    Shop(
        name="Etsy",
        marks=("Sale Date, Order ID, Buyer User ID", "Sale Date, Order ID, Order Value"),
        headings={
            "customer_id": "Buyer User ID",
            "adjusted_total": "Adjusted Order Total",
            "is_shipped": "Date Shipped, Date Posted, Date Dispatched",
        },
        statuses={"canceled": "cancelled"},
        refunds_on_cancelling=True,
        date_order=DateOrder.MONTH_FIRST,
    ),
    Shop(
        name="Etsy",
        holds=ITEMS,
        marks=("Sale Date, Order ID, Item Name, Buyer",),
        headings={"line_id": "Transaction ID"},
    ),
    Shop(
        name="Amazon",
        marks=("order-id, order-item-id, purchase-date", "amazon-order-id"),
        headings={
            "external_id": "amazon-order-id, order-id",
            "item": "product-name, Title",
            "quantity": "quantity-purchased, quantity-shipped, Shipped Quantity",
            "line_total": "item-price",
            "sku": "Merchant SKU",
            "line_id": "shipment-item-id, order-item-id",
            "is_shipped": "shipment-date",
        },
        # It charges the buyer only on shipping.
        statuses={
            **dict.fromkeys(["pending", "pendingavailability"], "payment pending"),
            **dict.fromkeys(["cancelled", "canceled"], "cancelled, not paid"),
        },
        charges="item-price, shipping-price, gift-wrap-price",
        taxes="item-tax, shipping-tax, gift-wrap-tax",
        discounts=(
            "item-promotion-discount, ship-promotion-discount, Item Promo Discount,"
            " Shipment Promo Discount"
        ),
        adds_taxes_in=frozenset({"USD", "CAD"}),
        advice=_(
            "Amazon's All Orders report names no buyers, and Unshipped Orders may have no prices."
            " Use the New Orders report."
        ),
    ),
    Shop(
        name="Stripe",
        marks=("id, Amount, Amount Refunded, Captured", "id, Amount, Converted Amount"),
        headings={"payment_id": "id", "placed_on": "Created date, Created"},
        advice=_(
            "This is a list of payments, which lacks the order numbers that customers know, and"
            " their items. Export the orders from your shop."
        ),
    ),
]
