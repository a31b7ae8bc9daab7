"""Loading orders, invoices, customers and articles: all of them, or none."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Unpack

from django.db import transaction
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from assistant.helpdesk import access
from assistant.helpdesk.importing import cells, columns, identity, reading
from assistant.helpdesk.importing.batch import Batch, Line, Options, OrderRow, UnreadableError
from assistant.helpdesk.importing.report import report
from assistant.helpdesk.importing.saving import Saver, settle_currency
from assistant.helpdesk.importing.values import Cell
from assistant.helpdesk.models import ColumnMapping, Order
from assistant.helpdesk.models.orders import STRIPE_PAYMENT
from assistant.tools.tool import Json
from project.accounts.actors import acting
from project.accounts.models import User
from project.audit.record import record
from project.core.errors import ForbiddenError, InvalidError

Sources = Sequence[reading.Source]


def check_may_import(actor: User | None) -> None:
    """No actor is whoever runs a command on the server."""
    if actor and not access.may_import(actor):
        raise ForbiddenError(_("You need the permission to import records."))


def preview(sources: Sources, *, actor: User | None, **options: Unpack[Options]) -> Json:
    check_may_import(actor)
    batch = _read(sources, options)
    return report(batch, Saver(batch, writes=False).run())


def import_files(
    sources: Sources,
    *,
    actor: User | None,
    before_commit: Callable[[Json], None] = lambda done: None,
    **options: Unpack[Options],
) -> Json:
    check_may_import(actor)
    batch = _read(sources, options)
    with transaction.atomic(durable=True), acting(lambda: actor):
        outcome = Saver(batch, writes=True).run()
        record(
            "records.imported",
            actor=actor,
            files=batch.hashes,
            sites=[site.address for site in batch.sites],
            mapped=_remember_mappings(batch),
            **asdict(outcome),
        )
        before_commit(done := report(batch, outcome))
    return done


@transaction.atomic(durable=True)
def put_order(given: dict[str, Cell], items: list[Line] | None, *, actor: User) -> Json:
    """Add an order, or change the fields of it that are given."""
    check_may_import(actor)
    found, faults = cells.parse(given, columns.ORDERS, cells.Conventions(decimal_mark="."))
    names = frozenset(given) if items is None else frozenset({*given, "item"})
    row = OrderRow(given=names, lines=items or [], **found)
    identity.identify(batch := Batch(orders={row.external_id: row}))
    stored = Order.objects.filter(external_id=row.stored_as).select_related("tenant").first()
    problems = _problems(row, found, stored) | {name: str(fault) for name, fault in faults.items()}
    if problems:
        raise InvalidError(" ".join(problems.values()), fields=problems)

    if stored:
        # Its date says whether the customer's address is the latest that we have.
        row.placed_on = row.placed_on or stored.placed_on
        # Named one at a time, an address is its customer's new one.
        if row.customer_email and "customer_id" not in names:
            row.customer_id, row.given = stored.tenant.external_id, names | {"customer_id"}
    with acting(lambda: actor):
        tally = Saver(batch, writes=True).run().orders
    result = "added" if tally.added else "changed" if tally.changed else "unchanged"
    if result != "unchanged":
        record("order.put", actor=actor, order=row.external_id, result=result, fields=sorted(names))
    return {"order_id": row.external_id, "result": result}


def _read(sources: Sources, options: Options) -> Batch:
    remembered = dict(ColumnMapping.objects.values_list("header", "choices"))
    options["mappings"] = remembered | options.get("mappings", {})
    return reading.read(sources, **options)


def _remember_mappings(batch: Batch) -> Json:
    """Gives them by file."""
    mapped = {key: table for key, table in batch.tables.items() if table["choices"]}
    ColumnMapping.objects.filter(header__in=batch.tables.keys() - mapped.keys()).delete()
    for key, table in mapped.items():
        ColumnMapping.objects.update_or_create(header=key, defaults={"choices": table["choices"]})
    return {table["source"]: table["choices"] for table in mapped.values()}


def _problems(row: OrderRow, found: cells.Found, stored: Order | None) -> dict[str, str]:
    problems = {
        name: cells.blank(column)
        for name, column in columns.ORDERS.items()
        if column.is_required and name not in found and (not stored or name in row.given)
    }
    if (not stored or row.given & {"customer_id", "customer_email"}) and not row.names_customer:
        problems["customer_id"] = _("Give a customer id, an email address or both.")
    if found.get("payment_id") == "":
        problems["payment_id"] = str(STRIPE_PAYMENT.message)
    try:
        settle_currency(row, stored.currency if stored else "")
    except UnreadableError as error:
        at_fault = "total" if "total" in found else "shop_refunded"
        problems[at_fault if row.currency else "currency"] = capfirst(str(error))
    return problems
