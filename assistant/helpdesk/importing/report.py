"""What an import did or would do, in a form that can be stored, printed and shown."""

from dataclasses import asdict
from itertools import islice

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from assistant.helpdesk.importing.batch import Batch, InvoiceRow, OrderRow, Row, listed
from assistant.helpdesk.importing.saving import Outcome
from assistant.tools.tool import Json
from project.core import money

SHOWN_ROWS = 10
SHOWN_NOTES = 20


def report(batch: Batch, outcome: Outcome) -> Json:
    """A section for each kind of record, with its counts and its first rows as they were read."""
    order_headings = [_("Order"), _("Customer"), _("Status"), _("Date"), _("Total")]
    invoice_headings = [_("Invoice"), _("Order"), _("Status"), _("Date"), _("Due"), _("Total")]
    sections = [
        (
            _("Orders"),
            outcome.orders,
            [*order_headings, _("Shipping"), _("Items")],
            map(_order, batch.orders.values()),
        ),
        (_("Invoices"), outcome.invoices, invoice_headings, map(_invoice, batch.invoices.values())),
        (
            _("Customers"),
            outcome.customers,
            [_("Customer"), _("Email"), _("Name")],
            ([c.external_id, c.email, c.name] for c in batch.customers.values()),
        ),
        (
            _("Articles"),
            outcome.articles,
            [_("Name"), _("Title"), _("Words")],
            ([slug, a.title, str(len(a.body.split()))] for slug, a in batch.articles.items()),
        ),
    ]
    moved = ngettext(
        "%(count)s order passes to another customer.",
        "%(count)s orders pass to another customer.",
        outcome.moved,
    )
    readdressed = ngettext(
        "%(count)s customer gets another email address, which decides who can sign in.",
        "%(count)s customers get another email address, which decides who can sign in.",
        outcome.readdressed,
    )
    renamed = ngettext(
        "%(count)s order takes the number that its customer sees, and keeps its refunds.",
        "%(count)s orders take the numbers that their customers see, and keep their refunds.",
        outcome.renamed,
    )
    changes = outcome.article_changes
    made_public = ngettext(
        "%(count)s article becomes public, for people who have not signed in.",
        "%(count)s articles become public, for people who have not signed in.",
        len(changes.made_public),
    )
    retired = ngettext(
        "%(count)s article is retired, being a draft, unlisted or gone: %(names)s",
        "%(count)s articles are retired, being drafts, unlisted or gone: %(names)s",
        len(changes.retired),
    )
    counted = [
        (moved, outcome.moved),
        (readdressed, outcome.readdressed),
        (renamed, outcome.renamed),
        (made_public, len(changes.made_public)),
        (retired, len(changes.retired)),
    ]
    names = listed(changes.retired)
    notes = [note % {"count": count, "names": names} for note, count in counted if count]
    for more in (batch.left_out(), batch.notes):
        notes += more[:SHOWN_NOTES] + ["…"] * (len(more) > SHOWN_NOTES)
    return {
        "sections": [
            {"title": title, **asdict(tally), "headings": headings, "rows": first}
            for title, tally, headings, rows in sections
            if (first := list(islice(rows, SHOWN_ROWS)))
        ],
        "notes": notes,
        "tables": list(batch.tables.values()),
    }


def _order(row: OrderRow) -> list[str]:
    refunded = row.shop_refunded and _("%(amount)s refunded") % {
        "amount": money.written(row.shop_refunded, row.currency)
    }
    return [
        row.external_id,
        _joined(row.customer_id, row.customer_email),
        row.status,
        _joined(row.placed_on),
        _joined(_total(row), refunded),
        _joined(row.carrier, row.tracking_number, row.expected_on),
        _joined(*(f"{line.quantity} x {line.item}" for line in row.lines[:5])),
    ]


def _invoice(row: InvoiceRow) -> list[str]:
    dates = [str(row.issued_on), _joined(row.due_on)]
    return [row.external_id, row.order_id, row.status, *dates, _total(row)]


def _total(row: Row) -> str:
    return "" if row.total is None else money.written(row.total, row.currency)


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
