"""Columns that we do not read, but that could change what the others mean."""

import re

from assistant.helpdesk.importing import shops, values
from assistant.helpdesk.importing.columns import simplified
from assistant.helpdesk.importing.layouts import Layout
from assistant.helpdesk.importing.values import Cell
from project.accounts.customers import BLANKS
from project.core import money

CURRENCY = "curr|ccy|moneda|moeda|divisa|devise|währung|valuta|^(in)?cents$|minorunit"
REFUND = "refund|chargeback|reembols|rembours|erstatt|rimbors"
CANCELLATION = "cancel|void|annul|anulad|storn"


def suspects(layout: Layout, examples: dict[int, Cell]) -> list[int]:
    has, patterns = layout.positions.keys(), []
    lacks_currency = "currency" in layout.fields and "currency" not in has
    if lacks_currency:
        patterns.append(CURRENCY)
    if layout.holds == shops.ORDERS:
        if not has & {"shop_refunded", "packed_refunds", "adjusted_total"}:
            patterns.append(REFUND)
        if not (layout.shop.name or "is_cancelled" in has):
            patterns.append(CANCELLATION)

    def is_suspect(heading: str, example: str) -> bool:
        # "Current status" is no currency.
        word = re.sub("current|recurr", "", simplified(heading))
        return any(re.search(pattern, word) for pattern in patterns) or (
            lacks_currency and (example.upper() in money.DECIMALS or example in values.SYMBOLS)
        )

    return [
        at
        for at, heading in layout.unused.items()
        if heading.casefold() not in layout.choices
        and is_suspect(heading, str(examples.get(at, "")))
    ]


def matters(cell: Cell) -> bool:
    text = str(cell)
    is_blank = text.lower() in BLANKS
    return not is_blank and values.is_yes(text) and text.upper() != money.site_currency()
