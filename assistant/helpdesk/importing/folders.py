"""The files that are worth reading in a folder or a zip. Nothing is ever unpacked to disk."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils.translation import gettext as _

from assistant.helpdesk.importing import articles
from assistant.helpdesk.importing.batch import Batch, File, UnreadableError
from project.core.text import storable

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", *articles.SUFFIXES)
# A folder that was picked in a browser is kept as a zip, under the folder's name.
ZIP_SUFFIXES = (".zip", "/")
MAX_FILES = 20_000
# The page's script uses it too.
LITTER = r"(?:^|/)(?:\.[^./]|~\$|__MACOSX/|node_modules/)"
# What Jekyll, Hugo, Docusaurus and Sphinx build a site with, or add to it.
MACHINERY = re.compile(
    r"(?:^|/)(?:(?:_includes|_layouts|_site|_build|_static|_sources|_modules|_vendor)/"
    r"|(?:archetypes|exampleSite)/|layouts/.*\.html$|_(?!index\.)[^/]*\.mdx?$"
    r"|(?:404|genindex(?:-\w+)?|py-modindex)\.html$)"
)
UTF8_NAME, LOCKED = 0x800, 0x1


class Entry(NamedTuple):
    # Within the folder.
    path: str
    size: int
    read: Callable[[], bytes]


def on_disk(folder: Path, batch: Batch) -> list[File]:
    entries = (
        Entry(path.relative_to(folder).as_posix(), path.stat().st_size, path.read_bytes)
        for path in folder.rglob("*")
        if path.is_file()
    )
    return list(_worth_reading(str(folder), entries, batch))


def in_zip(name: str, content: bytes, batch: Batch) -> list[File]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        entries = (
            Entry(path, member.file_size, partial(_unpacked, archive, member))
            for member in archive.infolist()
            if not (path := _path(member)).endswith("/")
        )
        return list(_worth_reading(name.rstrip("/"), entries, batch))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise UnreadableError(_("this is not a zip, or it is damaged.")) from None


def zipped(files: Iterable[File]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in files:
            archive.writestr(path, content)
    return packed.getvalue()


def _worth_reading(folder: str, entries: Iterable[Entry], batch: Batch) -> Iterator[File]:
    count = 0
    for path, size, read in sorted(entries, key=lambda entry: entry.path):
        name = storable(f"{folder}/{path}")
        if re.search(LITTER, path):
            batch.skip(name, _("a hidden or system file"))
        elif MACHINERY.search(path):
            batch.skip(name, _("part of a site's theme or build"))
        elif not path.lower().endswith(SUFFIXES):
            batch.skip(name, _("neither an article nor a table"))
        elif (count := count + 1) > MAX_FILES:
            limit = _("it has more than %(most)s files. Split it into several.")
            raise UnreadableError(limit % {"most": intcomma(MAX_FILES)})
        else:
            batch.take_room(size)
            content = read()
            # Amazon's reports end in .txt, but so does a licence.
            if path.lower().endswith(".txt") and not re.match(rb"\S[^\n\t]*\t", content):
                batch.skip(name, _("neither an article nor a table"))
            else:
                yield name, content


def _path(member: zipfile.ZipInfo) -> str:
    path = member.orig_filename.replace("\\", "/")
    if member.flag_bits & UTF8_NAME:
        return path
    # macOS and Linux write UTF-8 without saying so. Any other name need only stay distinct.
    return path.encode("cp437").decode(errors="backslashreplace")


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only with these two does zipfile stop at the size that it is asked for.
    is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & LOCKED or not is_plain:
        raise UnreadableError(_("it has a password or an unusual compression. Zip it plainly."))
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
