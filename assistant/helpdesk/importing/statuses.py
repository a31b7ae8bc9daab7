"""An imported order's one status, from all that its file says. It decides whether it is refundable.

Where a file speaks of payment, only what is known to mean "paid" counts as paid.
"""

import re

from assistant.helpdesk.importing.batch import OrderRow
from assistant.helpdesk.importing.shops import Shop
from assistant.helpdesk.models.orders import says_unpaid

# These are added to a status. `says_unpaid` knows each.
NOT_PAID, PENDING, UNCONFIRMED = "not paid", "payment pending", "payment unconfirmed"
REFUNDED = {"refunded", "fully refunded", "reembolsado"}
# As a status or as a payment status.
PAID = {
    *("paid", "fully paid", "paid in full", "pagado", "completed", "complete", "completado"),
    *("partially refunded", "partly refunded", *REFUNDED),
}
# By payment status, what is added.
OWING = {
    **dict.fromkeys([*PAID, "captured", "succeeded", "success", "settled", "received", "yes"], ""),
    **dict.fromkeys(["expired", "failed", "declined", "cancelled", "canceled", "no"], NOT_PAID),
    **dict.fromkeys(["pending", "authorized", "authorised", "due", "awaiting payment"], PENDING),
    **dict.fromkeys(["partially paid", "partly paid"], "partly paid"),
}
LONGEST = 60


def settle(row: OrderRow, shop: Shop) -> None:
    """Set its status and, if it has been refunded in full with no figure given, that figure."""
    status = row.status.removeprefix(shop.status_prefix)
    status = shop.statuses.get(status, status)
    if row.is_shipped and not (status in {"cancelled", *REFUNDED} or says_unpaid(status)):
        status = "shipped"
    if shop.name and row.payment_status in REFUNDED:
        status = "refunded"
    owing = _owing(row, status, shop)

    is_returned = shop.refunds_on_cancelling and status == "cancelled" and not owing
    if is_returned or REFUNDED & {status, row.payment_status}:
        row.shop_refunded = row.shop_refunded or row.total
    if row.is_cancelled:
        status, owing = "cancelled", owing or (NOT_PAID if says_unpaid(status) else "")
    if owing and not says_unpaid(status):
        status = f"{status[: LONGEST - len(owing) - 2]}, {owing}" if status else owing
    # An empty one would leave a stored "payment pending" in place.
    row.status = status or row.payment_status or ("paid" if row.is_paid else "")


def _owing(row: OrderRow, status: str, shop: Shop) -> str:
    """What to add to its status, unless it has been paid or the file is silent on that."""
    said = re.sub("[-_]", " ", row.payment_status)
    if said in OWING:
        return OWING[said]
    if says_unpaid(said):
        return NOT_PAID
    if row.is_paid or row.shop_refunded:
        return ""
    if said:
        return UNCONFIRMED
    if status in PAID:
        return ""
    if "is_paid" in row.given:
        return NOT_PAID
    return UNCONFIRMED if shop.paid_statuses and status not in shop.paid_statuses else ""
