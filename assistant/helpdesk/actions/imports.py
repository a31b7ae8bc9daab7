"""Loading orders, invoices and articles: all of them, or none."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from assistant.helpdesk import access
from assistant.helpdesk.importing import cells, columns, reading
from assistant.helpdesk.importing.batch import Batch, OrderRow, Progress, unseen
from assistant.helpdesk.importing.report import report
from assistant.helpdesk.importing.saving import Saver
from assistant.helpdesk.importing.values import Cell
from assistant.helpdesk.models import Order
from assistant.tools.tool import Json
from project.accounts.events import acting
from project.accounts.models import User
from project.audit.record import record
from project.core.errors import ForbiddenError, InvalidError

Files = Sequence[tuple[str, bytes]]


def check_may_import(actor: User | None) -> None:
    """No actor is whoever runs a command on the server."""
    if actor and not access.may_import(actor):
        raise ForbiddenError(_("You need the permission to import records."))


def preview(
    files: Files, *, actor: User | None, date_order: str = "", progress: Progress = unseen
) -> Json:
    check_may_import(actor)
    batch = reading.read(files, date_order=date_order, progress=progress)
    return report(batch, Saver(batch, writes=False).run())


def import_files(
    files: Files,
    *,
    actor: User | None,
    date_order: str = "",
    progress: Progress = unseen,
    before_commit: Callable[[Json], None] = lambda done: None,
) -> Json:
    check_may_import(actor)
    batch = reading.read(files, date_order=date_order, progress=progress)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files}
    with transaction.atomic(durable=True), acting(lambda: actor):
        outcome = Saver(batch, writes=True).run()
        record("records.imported", actor=actor, files=hashes, **asdict(outcome))
        before_commit(done := report(batch, outcome))
    return done


@transaction.atomic(durable=True)
def put_order(given: dict[str, Cell], items: list[tuple[str, int]] | None, *, actor: User) -> Json:
    """Add an order, or change the fields of it that are given."""
    check_may_import(actor)
    found, problems = cells.parse(given, columns.ORDERS, cells.Conventions(decimal_mark="."))
    stored = Order.objects.filter(external_id=found.get("external_id")).first()
    if problems := _missing(given, found, is_new=stored is None) | problems:
        raise InvalidError(" ".join(problems.values()), fields=problems)

    names = frozenset(given) if items is None else frozenset({*given, "item"})
    row = OrderRow(given=names, lines=items or [], **found)
    if stored:
        # Its date says whether the customer's address is the latest that we have.
        row.placed_on = row.placed_on or stored.placed_on
    with acting(lambda: actor):
        tally = Saver(Batch(orders={row.external_id: row}), writes=True).run().orders
    result = "added" if tally.added else "changed" if tally.changed else "unchanged"
    if result != "unchanged":
        record("order.put", actor=actor, order=row.external_id, result=result, fields=sorted(names))
    return {"order_id": row.external_id, "result": result}


def _missing(given: dict[str, Cell], found: dict[str, Any], *, is_new: bool) -> dict[str, str]:
    problems = {
        name: cells.blank(column)
        for name, column in columns.ORDERS.items()
        if column.is_required and name not in found and (is_new or name in given)
    }
    needs_customer = is_new or "customer_id" in given or "customer_email" in given
    if needs_customer and not (found.get("customer_id") or found.get("customer_email")):
        problems["customer_id"] = _("Give a customer id, an email address or both.")
    return problems
