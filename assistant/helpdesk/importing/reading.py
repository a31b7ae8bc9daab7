"""Reading sources of any kind into one batch. Nothing here touches the database."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from django.conf import settings
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import articles, folders, orders, sheets, sitemaps, tables
from assistant.helpdesk.importing.batch import ANY_HEADER, Batch, File, Options, UnreadableError

# A file, a folder, or a help centre's address.
Source = File | Path | str


def read(sources: Iterable[Source], **options: Unpack[Options]) -> Batch:
    batch = Batch(**options)
    for source in sources:
        with _complaining(source[0] if isinstance(source, tuple) else str(source), batch):
            _read_source(source, batch)
    orders.join_items(batch)
    mapped = {heading for table in batch.tables.values() for heading in table["choices"]}
    for heading in batch.mappings.get(ANY_HEADER, {}).keys() - mapped:
        batch.complain("--map", _("no column is headed “%(name)s”.") % {"name": heading})
    batch.refuse_if_faulty()
    if batch.is_empty and not batch.withheld:
        raise batch.nothing_found()
    return batch


@contextmanager
def _complaining(name: str, batch: Batch) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        batch.complain(name, error)


def _read_source(source: Source, batch: Batch) -> None:
    if isinstance(source, str):
        _check_taken("articles")
        batch.sites.append(site := sitemaps.read(source, progress=batch.progress))
        for reason, addresses in site.skipped.items():
            batch.skipped[reason] += addresses
    elif isinstance(source, Path):
        _read_folder(folders.on_disk(source, batch), batch)
    elif source[0].lower().endswith(folders.ZIP_SUFFIXES):
        _read_folder(folders.in_zip(*source, batch), batch)
    else:
        batch.take_room(len(source[1]))
        _read_file(*source, batch)


def _read_folder(files: list[File], batch: Batch) -> None:
    parts = [_part(name) for name, _content in files]
    # Among articles, a table that we do not know is one of their downloads.
    is_help_centre = parts.count("articles") > parts.count("orders")
    for done, (name, content) in enumerate(files):
        if done % 20 == 0:
            batch.progress(_("Reading"), done, len(files))
        if _part(name) not in settings.SAYSO_HELPDESK:
            batch.skip(name, _("of a kind that this site does not take"))
            continue
        with _complaining(name, batch):
            _read_file(name, content, batch, may_skip=is_help_centre)


def _part(name: str) -> str:
    return "articles" if name.lower().endswith(articles.SUFFIXES) else "orders"


def _check_taken(part: str) -> None:
    if part not in settings.SAYSO_HELPDESK:
        raise UnreadableError(_("this site takes no files of this kind."))


def _read_file(name: str, content: bytes, batch: Batch, *, may_skip: bool = False) -> None:
    _check_taken(part := _part(name))
    digest = hashlib.sha256(content).hexdigest()
    # It was named, and is in a folder that was named too.
    if batch.hashes.get(name) == digest:
        return
    batch.hashes[name] = digest
    if part == "articles":
        articles.read(name, content, batch)
    else:
        _read_tables(name, content, batch, may_skip=may_skip)


def _read_tables(name: str, content: bytes, batch: Batch, *, may_skip: bool) -> None:
    has_header = {
        sheet.name: tables.read(sheet, batch)
        for sheet in sheets.sheets(name, content, batch.encoding)
    }
    # Beside a sheet that we know, the others are notes. With none, a person can say what one holds.
    if not any(has_header.values()):
        if may_skip:
            batch.skip(name, _("a table with no header that we know"))
            return
        has_header[_read_by_guessing(name, content, batch)] = True
    note = _("%(sheet)s: this sheet has no header that we know, and is left out.")
    batch.notes += [note % {"sheet": sheet} for sheet, found in has_header.items() if not found]


def _read_by_guessing(name: str, content: bytes, batch: Batch) -> str:
    """Read the first sheet that has anything like a header, and give its name."""
    for sheet in sheets.sheets(name, content, batch.encoding):
        if tables.read(sheet, batch, guesses=True):
            return sheet.name
    problem = _(
        "no header was found in its first %(most)s lines. Orders need Order ID, Customer ID"
        " or Customer email, Status, Order date and Total. Invoices need Invoice ID,"
        " Order ID, Status, Invoice date and Total. An article's name ends in .md."
    )
    raise UnreadableError(problem % {"most": sheets.HEADER_WITHIN})
