"""Invoices and customers, which take one row each."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.helpdesk.importing import cells
from assistant.helpdesk.importing.batch import Batch, InvoiceRow, UnreadableError
from assistant.helpdesk.importing.cells import Found
from assistant.helpdesk.importing.layouts import Layout
from project.accounts.customers import Customer
from project.core import addresses
from project.web.localisation import site_today


class Invoices:
    def __init__(self, source: str, layout: Layout, batch: Batch) -> None:
        self.source, self.layout, self.batch = source, layout, batch
        self.given = frozenset(layout.positions)

    def add(self, found: Found, line: int) -> None:
        row = InvoiceRow(source=self.source, line=line, given=self.given, **found)
        if (first := self.batch.invoices.get(row.external_id)) is None:
            empty = [c for n, c in self.layout.columns.items() if c.is_required and n not in found]
            if empty:
                raise UnreadableError(" ".join(map(cells.blank, empty)))
            self.batch.invoices[row.external_id] = row
        elif first.source != self.source or any(v != getattr(first, n) for n, v in found.items()):
            self.batch.repeated(row, first)

    def finish(self) -> None:
        pass


class Customers:
    def __init__(self, source: str, layout: Layout, batch: Batch) -> None:
        self.source, self.batch = source, batch
        self.today, self.anonymous = site_today(), 0

    def add(self, found: Found, line: int) -> None:
        cells.join_name(found)
        id_, email, name = (found.get(f"customer_{part}", "") for part in ("id", "email", "name"))
        if not (id_ or email):
            self.anonymous += 1
            return
        customer = Customer(id_, email, name, as_of=self.today)
        first = self.batch.customers.setdefault(customer.key, customer)
        if not addresses.same(first.email, email):
            raise UnreadableError(_("an earlier row gives this customer another address."))

    def finish(self) -> None:
        note = ngettext(
            "%(file)s: %(count)s row has no customer id or address, and is left out.",
            "%(file)s: %(count)s rows have no customer id or address, and are left out.",
            self.anonymous,
        )
        self.batch.count(note, self.anonymous, file=self.source)
