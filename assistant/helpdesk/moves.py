"""Orders that pass to another customer. The former one may have had them by a mistake."""

from collections import defaultdict
from copy import copy

from assistant.helpdesk.models import Order
from project.accounts import addresses
from project.accounts.models import Tenant


class Moves:
    def __init__(self) -> None:
        self.orders: dict[tuple[int, int, str], list[str]] = defaultdict(list)

    def add(self, order: str, former: int, new: int, address: str = "") -> None:
        """`address` is the one given with the order, which may not be its tenant's latest."""
        self.orders[former, new, address].append(order)

    def announce(self) -> None:
        """Once all are stored, in the same transaction."""
        concerned = {pk for former, new, _address in self.orders for pk in (former, new)}
        tenants = Tenant.objects.in_bulk(concerned)
        # Copies, so that each event has the address that the orders had.
        for (former, new, given), orders in sorted(self.orders.items()):
            addresses.orders_moved(
                orders,
                copy(tenants[former]),
                tenants[new],
                address=given or tenants[new].email,
                were_all=not Order.objects.filter(tenant=former).exists(),
            )
