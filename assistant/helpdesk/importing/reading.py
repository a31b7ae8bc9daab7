"""Reading files of any kind into one batch. Nothing here touches the database."""

from collections.abc import Iterable

from django.conf import settings
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import articles, orders, sheets, tables
from assistant.helpdesk.importing.batch import (
    ANY_HEADER,
    MAX_BYTES,
    Batch,
    Mappings,
    Progress,
    RefusedError,
    UnreadableError,
    unseen,
)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        limit = _("An import may have %(most)s MB. Split it into several.")
        raise RefusedError([limit % {"most": MAX_BYTES // 2**20}])


def read(
    files: Iterable[tuple[str, bytes]],
    *,
    date_order: str = "",
    mappings: Mappings | None = None,
    progress: Progress = unseen,
) -> Batch:
    batch = Batch(date_order, progress, mappings or {})
    for name, content in files:
        try:
            is_article = name.lower().endswith(articles.SUFFIXES)
            if ("articles" if is_article else "orders") not in settings.SAYSO_HELPDESK:
                batch.complain(name, _("this site takes no files of this kind."))
            elif is_article:
                articles.read(name, content, batch)
            else:
                _read_tables(name, content, batch)
        except UnreadableError as error:
            batch.complain(name, error)
    orders.join_items(batch)
    mapped = {heading for table in batch.tables.values() for heading in table["choices"]}
    for heading in batch.mappings.get(ANY_HEADER, {}).keys() - mapped:
        batch.complain("--map", _("no column is headed “%(name)s”.") % {"name": heading})
    batch.refuse_if_faulty()
    if not (batch.orders or batch.invoices or batch.customers or batch.articles):
        nothing = _("There is nothing to import in this.")
        raise batch.refusal(nothing, *batch.notes)
    return batch


def _read_tables(name: str, content: bytes, batch: Batch) -> None:
    has_header = {sheet.name: tables.read(sheet, batch) for sheet in sheets.sheets(name, content)}
    # Beside a sheet that we know, the others are notes. With none, a person can say what one holds.
    if not any(has_header.values()):
        for sheet in sheets.sheets(name, content):
            if tables.read(sheet, batch, guesses=True):
                has_header[sheet.name] = True
                break
    if not any(has_header.values()):
        raise UnreadableError(
            _(
                "no header was found in its first %(most)s lines. Orders need Order ID, Customer ID"
                " or Customer email, Status, Order date and Total. Invoices need Invoice ID,"
                " Order ID, Status, Invoice date and Total. An article's name ends in .md."
            )
            % {"most": sheets.HEADER_WITHIN}
        )
    note = _("%(sheet)s: this sheet has no header that we know, and is left out.")
    batch.notes += [note % {"sheet": sheet} for sheet, found in has_header.items() if not found]
