"""Binding uploads to a message, and listing a message's files without their bytes."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils import timezone
from django.utils.translation import gettext as _

from assistant.models import Attachment, Entry
from project.accounts.models import User
from project.core.errors import ConflictError, InvalidError


def listed() -> QuerySet[Attachment]:
    return Attachment.objects.defer("content", "scaled", "text")


def prefetch(entries: Iterable[Entry]) -> None:
    with_files = [entry for entry in entries if entry.has_files]
    prefetch_related_objects(with_files, Prefetch("files", listed()))


def of(entry: Entry) -> list[Attachment]:
    if not entry.has_files:
        return []
    prefetch([entry])
    return list(entry.files.all())


def unsent(ids: Collection[UUID], *, actor: User) -> list[Attachment]:
    """The actor's uploads, locked for the transaction that will `bind` them."""
    if len(ids := set(ids)) > (most := settings.SAYSO_MAX_ATTACHMENTS):
        raise InvalidError(_("A message may have %(most)s files.") % {"most": most})
    files = list(listed().filter(pk__in=ids, owner=actor).select_for_update()) if ids else []
    if len(files) < len(ids):
        raise InvalidError(_("A file is no longer here. Remove the files, and attach them again."))
    if sent := next((file for file in files if file.sent_at), None):
        raise ConflictError(_("“%(name)s” has already been sent.") % {"name": sent.name})
    return files


def bind(files: Sequence[Attachment], entry: Entry | None) -> None:
    """The entry must have been made with `has_files`."""
    if files:
        rows = Attachment.objects.filter(pk__in=[file.pk for file in files])
        rows.update(entry=entry, sent_at=timezone.now())


def are_same(files: Iterable[Attachment], ids: Collection[UUID]) -> bool:
    return {file.pk for file in files} == set(ids)


def names(files: Iterable[Attachment]) -> str:
    """What stands for a message that has no words."""
    return ", ".join(file.name for file in files)


def audited(files: Sequence[Attachment]) -> dict[str, Any]:
    """Details for the message's event."""
    return {"files": [{"name": f.name, "sha256": f.sha256} for f in files]} if files else {}
