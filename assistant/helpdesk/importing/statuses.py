"""An imported order's one status, from all that its file says. It decides whether it is refundable.

Where a file speaks of payment, only what is known to mean "paid" counts as paid.
"""

import re

from assistant.helpdesk.importing.batch import OrderRow
from assistant.helpdesk.importing.shops import Shop
from assistant.helpdesk.importing.values import DATED
from assistant.helpdesk.models.orders import REFUNDED, says_unpaid

# These are added to a status. `says_unpaid` knows each.
NOT_PAID, PENDING, UNCONFIRMED = "not paid", "payment pending", "payment unconfirmed"
# As a status or as a payment status.
PAID = {
    *("paid", "fully paid", "paid in full", "pagado", "completed", "complete", "completado"),
    *("partially refunded", "partly refunded", *REFUNDED),
}
# By payment status, what is added.
OWING = {
    **dict.fromkeys([*PAID, "captured", "succeeded", "success", "settled", "received", "yes"], ""),
    **dict.fromkeys(["expired", "failed", "declined", "cancelled", "canceled", "no"], NOT_PAID),
    **dict.fromkeys(["chargeback", "charged back", "disputed", "reversed"], NOT_PAID),
    **dict.fromkeys(["pending", "authorized", "authorised", "due", "awaiting payment"], PENDING),
    **dict.fromkeys(["partially paid", "partly paid"], "partly paid"),
}
LONGEST = 60


def settle(row: OrderRow, shop: Shop) -> None:
    status = row.status.removeprefix(shop.status_prefix)
    status = shop.statuses.get(status, status)
    if row.is_shipped and not (status in {"cancelled", *REFUNDED} or says_unpaid(status)):
        status = "shipped"
    if shop.name and row.payment_status in REFUNDED:
        status = "refunded"
    owing = _owing(row, status, shop)

    is_returned = shop.refunds_on_cancelling and status == "cancelled" and not owing
    is_returned |= bool(REFUNDED & {status, row.payment_status})
    if status in REFUNDED and row.shop_refunded and row.shop_refunded < (row.total or 0):
        status = "partly refunded"
    if row.is_cancelled:
        status, owing = "cancelled", owing or (NOT_PAID if says_unpaid(status) else "")
    if is_returned and not row.shop_refunded and status not in REFUNDED:
        status = _joined(status, "refunded")
    elif owing and not says_unpaid(status):
        status = _joined(status, owing)
    # An empty one would leave a stored "payment pending" in place.
    row.status = status or row.payment_status or ("paid" if row.paid_date == DATED else "")


def keep_owing(row: OrderRow, stored: str) -> None:
    """A file that is silent on payment leaves what an earlier one added to the status."""
    was, _, owing = stored.rpartition(", ")
    is_silent = not (row.given & {"paid_date", "payment_status"} or row.shop_refunded)
    # A shop's other statuses speak of payment themselves.
    is_alike = row.status == was or not (row.shop or row.status in PAID or says_unpaid(row.status))
    if was and row.status and is_silent and is_alike and owing in {*OWING.values(), UNCONFIRMED}:
        row.status = _joined(row.status, owing)


def _joined(status: str, added: str) -> str:
    return f"{status[: LONGEST - len(added) - 2]}, {added}" if status else added


def _owing(row: OrderRow, status: str, shop: Shop) -> str:
    """What to add to its status, unless it has been paid or the file is silent on that."""
    is_dated = row.paid_date == DATED
    said = re.sub("[-_]", " ", row.payment_status or ("" if is_dated else row.paid_date))
    if said in OWING:
        return OWING[said]
    if says_unpaid(said):
        return NOT_PAID
    if is_dated or row.shop_refunded:
        return ""
    if said:
        return UNCONFIRMED
    if status in PAID:
        return ""
    if "paid_date" in row.given:
        return NOT_PAID
    return UNCONFIRMED if shop.paid_statuses and status not in shop.paid_statuses else ""
