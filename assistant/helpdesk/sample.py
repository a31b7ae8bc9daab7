"""The records that `demo` starts with. Dates count back from today, so they always look recent."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from assistant.helpdesk.importing import reading
from assistant.helpdesk.importing.saving import Saver
from assistant.helpdesk.models import Order, Ticket
from project.accounts.models import User
from project.web.localisation import site_today

FILES = Path(__file__).parent / "samples"

# Owner, id, days ago, status, total, items.
ORDERS = [
    ("customer", "ORD-1007", 64, "delivered", "249.00", {"Oak monitor stand": 2, "Desk mat": 1}),
    ("customer", "ORD-1019", 31, "cancelled", "18.50", {"Cable organiser": 1}),
    ("customer", "ORD-1031", 12, "delivered", "42.00", {"Linen notebook": 3}),
    ("customer", "ORD-1042", 3, "shipped", "89.99", {"Brass desk lamp": 1}),
    ("customer", "ORD-1055", 1, "processing", "129.50", {"Wool seat pad": 2, "Pen tray": 1}),
    ("customer2", "ORD-2001", 2, "shipped", "54.25", {"Chalkboard sign": 1}),
    ("customer2", "ORD-2002", 20, "delivered", "310.00", {"Walnut shelf": 2}),
]


def add(users: dict[str, User], **kwargs: Any) -> None:
    is_shop = "orders" in settings.SAYSO_HELPDESK
    if is_shop:
        for username, order_id, days_ago, status, total, items in ORDERS:
            _add_order(users[username], order_id, days_ago, status, total, items)
    if "articles" in settings.SAYSO_HELPDESK:
        paths = FILES.glob("articles/*.md" if is_shop else "articles/password.md")
        Saver(reading.read((path.name, path.read_bytes()) for path in paths), writes=True).run()
    if is_shop and "tickets" in settings.SAYSO_HELPDESK:
        _add_ticket(users["customer"], users["supervisor"])


def _add_order(
    owner: User, order_id: str, days_ago: int, status: str, total: str, items: dict[str, int]
) -> None:
    placed_on, digits = site_today() - timedelta(days_ago), order_id.removeprefix("ORD-")
    order = Order(
        external_id=order_id,
        tenant=owner.tenant,
        status=status,
        placed_on=placed_on,
        total=Decimal(total),
    )
    if has_left := status in ("shipped", "delivered"):
        order.carrier, order.tracking_number = "UPS", f"1Z84{digits}77"
        order.tracking_url = f"https://tracking.example.com/{order.tracking_number}"
    if status == "shipped":
        order.expected_on = placed_on + timedelta(5)
    order.save()
    for item, quantity in items.items():
        order.lines.create(item=item, quantity=quantity)
    if has_left:
        order.invoices.create(
            external_id=f"INV-{digits}",
            status="paid",
            issued_on=placed_on + timedelta(1),
            total=order.total,
            url=f"https://shop.example.com/invoices/INV-{digits}.pdf",
        )


def _add_ticket(customer: User, supervisor: User) -> None:
    yesterday = timezone.now() - timedelta(1)
    ticket = Ticket.objects.create(
        tenant=customer.tenant,
        requester=customer,
        subject="A notebook arrived with a torn cover",
        description="One of the three notebooks in ORD-1031 has a torn cover.",
        status=Ticket.Status.ANSWERED,
        created_at=yesterday - timedelta(hours=3),
        status_since=yesterday,
    )
    ticket.replies.create(
        author=supervisor,
        is_from_staff=True,
        text="Sorry about that. A replacement is on its way, and you can keep the torn one.",
        created_at=yesterday,
    )
