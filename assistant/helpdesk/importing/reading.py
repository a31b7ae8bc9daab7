"""Reading files of any kind into one batch. Nothing here touches the database."""

from collections.abc import Iterable

from django.conf import settings
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import articles, sheets, tables
from assistant.helpdesk.importing.batch import (
    MAX_BYTES,
    Batch,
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
    files: Iterable[tuple[str, bytes]], *, date_order: str = "", progress: Progress = unseen
) -> Batch:
    batch = Batch(date_order, progress)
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
    batch.refuse_if_faulty()
    if not (batch.orders or batch.invoices or batch.articles):
        raise RefusedError([_("There is nothing to import in this.")])
    return batch


def _read_tables(name: str, content: bytes, batch: Batch) -> None:
    has_header = {sheet.name: tables.read(sheet, batch) for sheet in sheets.sheets(name, content)}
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
