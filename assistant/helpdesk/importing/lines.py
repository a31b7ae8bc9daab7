"""An order's items, from columns of their own or from a cell that a plug-in has packed."""

import html
import json
import re
from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from assistant.helpdesk.importing import cells, columns, values
from assistant.helpdesk.importing.batch import Line, UnreadableError
from assistant.helpdesk.importing.cells import Conventions, Found
from assistant.helpdesk.models.orders import ZERO

LONGEST_ITEM = 200
PACKED = Conventions(decimal_mark=".")
# By each field, its keys in a packed item.
KEYS = {
    "item": ["name"],
    "quantity": ["quantity"],
    "sku": ["sku"],
    "line_total": ["sub_total", "subtotal", "total"],
}


def take(found: Found, suffixes: list[str]) -> list[Line]:
    """Take the items' values out of a row's."""
    lines = []
    for suffix in suffixes:
        own = {n: found.pop(n + suffix) for n in columns.LINE if n + suffix in found}
        packed = found.pop(f"packed_items{suffix}", "")
        if "item" in own:
            lines.append(_line(**own))
        elif packed:
            lines += _unpacked(packed)
    return lines


def refunded(packed: str) -> Decimal:
    """From `amount:5.00|reason:Late;amount:2.50|reason:Chipped`."""
    if not (amounts := re.findall(r"(?:^|;)amount:-?([^|;]*)", packed)):
        raise UnreadableError(_("its refunds are in a form that we do not know."))
    return sum((values.amount(text or "0", ".", frozenset())[0] for text in amounts), ZERO)


def _line(
    item: str,
    variant: str = "",
    quantity: int = 1,
    price: Decimal | None = None,
    line_total: Decimal | None = None,
    sku: str = "",
) -> Line:
    if price is None and line_total is not None and quantity:
        price = line_total / quantity
    name = f"{item} ({variant})" if variant else item
    if len(name) > LONGEST_ITEM:
        name = f"{name[: LONGEST_ITEM - 1]}…"
    return Line(name, quantity, price, sku)


def _unpacked(packed: str) -> Iterator[Line]:
    for record in _records(packed):
        named = {
            name: html.unescape(str(next((record[key] for key in keys if key in record), "")))
            for name, keys in KEYS.items()
        }
        found, faults = cells.parse(dict(named), columns.LINE, PACKED)
        if faults:
            raise UnreadableError(next(iter(faults.values())))
        if "item" in found:
            yield _line(**{name: found[name] for name in KEYS if name in found})


def _records(packed: str) -> list[dict[str, object]]:
    """From JSON, or from `id:1|name:Mug|quantity:2;id:2|name:Jug|quantity:1`."""
    if packed.startswith("["):
        try:
            return [dict(record) for record in json.loads(packed)]
        except (ValueError, TypeError, RecursionError):
            raise UnreadableError(_("its items are in a form that we do not know.")) from None
    # A name may hold either separator, so one counts only before a key.
    return [
        dict(pair.partition(":")[::2] for pair in reversed(re.split(r"\|(?=\w+:)", record)))
        for record in re.split(r";(?=(?:id|name):)", packed)
    ]
