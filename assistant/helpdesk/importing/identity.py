"""Which stored order each row is: under its number, or under the shop's internal id."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.helpdesk.importing.batch import Batch, OrderRow
from assistant.helpdesk.models import FormerNumber, Order
from project.core import addresses
from project.core.database import insert_rows

CHUNK = 500


class Stored(NamedTuple):
    pk: int
    external_id: str
    internal_id: str
    shop: str
    placed_on: date
    total: Decimal
    tenant__external_id: str
    tenant__email: str


Pair = tuple[OrderRow, Stored]


def identify(batch: Batch) -> list[Pair]:
    """Set each order's `stored_as` and number, and give those that are to be renamed."""
    pairs, holders = [], []
    for row, holder, by_id in _candidates(batch):
        if by_id:
            pairs.append((row, by_id))
            # It has no number but the internal id, so the one that is stored stays.
            if row.internal_id in ("", row.external_id):
                row.external_id, holder = by_id.external_id, None
        if holder and holder != by_id:
            holders.append((row, holder, by_id))
    renamed = [(row, stored) for row, stored in pairs if row.external_id != stored.external_id]
    leaving = {stored.pk for _row, stored in renamed}
    for row, holder, by_id in holders:
        if holder.pk in leaving:
            continue
        if by_id:
            problem = _("%(id)s is stored as %(old)s, and another order has its number.")
            batch.fault(row, problem, old=by_id.external_id)
        # The API names its order outright.
        elif not row.source or _may_be(row, holder):
            pairs.append((row, holder))
        else:
            problem = _("%(id)s is the number of another shop's order, placed on %(day)s.")
            batch.fault(row, problem, day=holder.placed_on)
    _pair(pairs, batch)
    _renumber(batch)
    return renamed


def rename(pairs: list[Pair]) -> None:
    # In two steps, since one order's new number may be another's old one.
    aside = [Order(pk=stored.pk, external_id=f"renaming {stored.pk}") for _row, stored in pairs]
    renamed = [Order(pk=stored.pk, external_id=row.external_id) for row, stored in pairs]
    for orders in (aside, renamed):
        Order.objects.bulk_update(orders, ["external_id"], batch_size=CHUNK)
    insert_rows(FormerNumber, ({"order_id": s.pk, "number": s.external_id} for _row, s in pairs))


def _candidates(batch: Batch) -> Iterator[tuple[OrderRow, Stored | None, Stored | None]]:
    """Each row, the order that has its number, and the one that it is by its internal id."""
    everything = list(batch.orders.values())
    for start in range(0, len(everything), CHUNK):
        rows = everything[start : start + CHUNK]
        by_number = _fetch(Q(external_id__in=[n for r in rows for n in _numbers(r)]))
        unsure = [r for r in rows if r.internal_id or r.external_id not in by_number]
        by_id = defaultdict(list)
        for stored in _fetch(Q(internal_id__in=[_numbers(r)[-1] for r in unsure])).values():
            by_id[stored.internal_id].append(stored)
        for row in rows:
            holder, found = by_number.get(row.external_id), None
            if row.internal_id or not holder:
                found = next((s for s in by_id[_numbers(row)[-1]] if _has_id(row, s)), None)
            if not found and (old := by_number.get(row.internal_id)) and old != holder:
                found = old if _was_stored_by_id(row, old, holder, batch) else None
            yield row, holder, found


def _numbers(row: OrderRow) -> list[str]:
    return [row.external_id, row.internal_id] if row.internal_id else [row.external_id]


def _fetch(condition: Q) -> dict[str, Stored]:
    found = Order.objects.filter(condition).values_list(*Stored._fields)
    return {stored.external_id: stored for stored in map(Stored._make, found)}


def _has_id(row: OrderRow, stored: Stored) -> bool:
    """Two shops of one kind may use the same internal ids."""
    needed = 1 if row.internal_id and row.external_id == stored.external_id else 2
    return _shops_agree(row, stored) and _likeness(row, stored) >= needed


def _was_stored_by_id(row: OrderRow, old: Stored, holder: Stored | None, batch: Batch) -> bool:
    """Whether the order that has this row's internal id for its number is this row's."""
    if old.internal_id or not _shops_agree(row, old) or row.placed_on != old.placed_on:
        return False
    # Unless it is better explained as an order that was stored under its number all along.
    rival = batch.orders.get(old.external_id)
    to_beat = [2, _likeness(row, holder) if holder else 0, _likeness(rival, old) if rival else 0]
    return _likeness(row, old) >= max(to_beat)


def _may_be(row: OrderRow, holder: Stored) -> bool:
    if row.internal_id and holder.internal_id and row.internal_id != holder.internal_id:
        return False
    needed = 1 if row.shop == holder.shop else 2
    return _shops_agree(row, holder) and _likeness(row, holder) >= needed


def _shops_agree(row: OrderRow, stored: Stored) -> bool:
    return not (row.shop and stored.shop) or row.shop == stored.shop


def _likeness(row: OrderRow, stored: Stored) -> int:
    """Of its date, its total and its customer, how many do not speak against it."""
    is_theirs = (
        (row.customer_id != "" and row.customer_id == stored.tenant__external_id)
        or (row.customer_email != "" and _has_address(row, stored))
        or not row.names_customer
    )
    return (
        (row.placed_on in (None, stored.placed_on))
        + (row.total in (None, stored.total))
        + is_theirs
    )


def _has_address(row: OrderRow, stored: Stored) -> bool:
    return addresses.same(row.customer_email, stored.tenant__email)


def _pair(pairs: list[Pair], batch: Batch) -> None:
    taken: dict[int, OrderRow] = {}
    unheeded = 0
    for row, stored in pairs:
        if (first := taken.setdefault(stored.pk, row)) is not row:
            batch.repeated(row, first)
        row.stored_as = stored.external_id
        row.keeps_customer = bool(stored.tenant__external_id) and "customer_id" not in row.given
        unheeded += row.keeps_customer and row.names_customer and not _has_address(row, stored)
    note = ngettext(
        "%(count)s order has another address than its customer. With no Customer ID column,"
        " neither changes.",
        "%(count)s orders have another address than their customers. With no Customer ID column,"
        " neither changes.",
        unheeded,
    )
    batch.count(note, unheeded)


def _renumber(batch: Batch) -> None:
    """File each row under the number that it now has, less the items that have no order."""
    rows, batch.orders = list(batch.orders.values()), {}
    orphans = 0
    for row in rows:
        if not row.stored_as and row is batch.items.get(row.external_id):
            orphans += 1
        else:
            batch.orders[row.external_id] = row
    note = ngettext(
        "The items of %(count)s order are left out, since we do not have the order. A file of items"
        " lacks totals and customers: import the shop's file of orders with it.",
        "The items of %(count)s orders are left out, since we do not have the orders. A file of"
        " items lacks totals and customers: import the shop's file of orders with it.",
        orphans,
    )
    batch.count(note, orphans)
    if orphans and batch.is_empty:
        raise batch.refusal(batch.notes[-1])
