"""Which of a customer's own orders a number stands for."""

import re

from django.db.models import Subquery

from assistant.helpdesk import access
from assistant.helpdesk.models import FormerNumber, Invoice, Order
from assistant.models import ToolCall
from assistant.tools import Context, ToolError
from assistant.tools.tool import Json


def resolve_order(context: Context, arguments: Json) -> Json:
    """People say "1042" for ORD-1042, or give an invoice's number, or one that has changed."""
    given, orders = arguments["order_id"], access.own_orders(context.user)
    if orders.filter(external_id=given).exists():
        return arguments
    core = given.lstrip("0") or given
    # An id's number is its last run of digits.
    same = re.compile(rf"(.*\D)?0*{core}\D*" if given.isdecimal() else re.escape(given))
    invoices = Invoice.objects.filter(order__in=orders, external_id__contains=core)
    former = FormerNumber.objects.filter(order__in=orders, number__contains=core)
    known = [
        *orders.filter(external_id__contains=core).values_list("external_id", "external_id"),
        *invoices.values_list("external_id", "order__external_id"),
        *former.values_list("number", "order__external_id"),
    ]
    match sorted({order for name, order in known if same.fullmatch(name)}):
        case []:
            return arguments
        case [only]:
            return arguments | {"order_id": only}
        case several:
            names = ", ".join(several[:5])
            raise ToolError("not_found", f"{given} could be any of {names}. Ask the user which.")


def find_order(context: Context, number: str, *, lock: bool = False) -> Order:
    """The order that had this number when the call was made, whichever has it now."""
    orders = access.own_orders(context.user)
    orders = orders.select_for_update(no_key=True) if lock else orders
    # First, so that an import that is renaming it has finished.
    holder = orders.filter(external_id=number).first()
    former = FormerNumber.objects.filter(number=number)
    made_at = Subquery(ToolCall.objects.filter(pk=context.call_id).values("created_at"))
    if since := former.filter(until__gt=made_at).first():
        holder = orders.filter(pk=since.order_id).first()
    elif holder is None:
        holder = orders.filter(pk__in=former.values("order")).first()
    if holder is None:
        # The same for somebody else's order as for one that does not exist.
        raise ToolError(
            "not_found",
            f"No order {number} was found on this account. Check the id, or list recent orders.",
        )
    return holder
