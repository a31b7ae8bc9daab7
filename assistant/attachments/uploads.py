"""Taking a file in. It waits, seen only by its owner, until a message takes it."""

import hashlib
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import connection, transaction
from django.db.models import BigIntegerField, Sum
from django.db.models.functions import Greatest, Length
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from assistant.attachments import reading
from assistant.models import Attachment
from project.accounts import rates
from project.accounts.models import User
from project.core.errors import ForbiddenError, InvalidError, LimitError
from project.core.text import printable
from project.web.localisation import site_midnight, site_today

UNSENT_KEPT_FOR = timedelta(days=1)
ENDINGS = {"application/pdf": [".pdf"], "image/png": [".png"], "image/jpeg": [".jpg", ".jpeg"]}


def may_upload(user: User) -> bool:
    return not (user.is_auditor or user.is_stranger)


def take(upload: "UploadedFile[Any] | None", *, actor: User) -> Attachment:
    if not may_upload(actor):
        raise ForbiddenError(_("You cannot attach files."))
    if upload is None:
        raise InvalidError(_("Choose a file first."))
    name, size = " ".join(printable(upload.name or "").split()), upload.size or 0
    if size > (most := settings.SAYSO_MAX_ATTACHMENT_MB) * 2**20:
        message = _("“%(name)s” is too large: a file may have %(most)s MB.")
        raise InvalidError(message % {"name": name, "most": most})
    with rates.recording_limits(actor):
        _check_allowance(actor, name, size)
        if not connection.in_atomic_block:
            # Back to the pool, for as long as the file is read.
            connection.close()
        fields = reading.read(name, upload.read(), sender=actor)
        with transaction.atomic(durable=True):
            actor.lock()
            _check_allowance(actor, name, size)
            return actor.attachments.create(
                name=_true_to_kind(name, fields["media_type"]),
                size=size,
                sha256=hashlib.sha256(fields["content"]).hexdigest(),
                **fields,
            )


def clear_unsent() -> None:
    """A periodic job."""
    old = Attachment.objects.filter(sent_at=None, created_at__lt=timezone.now() - UNSENT_KEPT_FOR)
    with transaction.atomic():
        # Locked, so that one which is being sent just now is left alone.
        ids = list(old.select_for_update(skip_locked=True).values_list("pk", flat=True)[:500])
        old.filter(pk__in=ids).only("pk").delete()


def _check_allowance(actor: User, name: str, size: int) -> None:
    # A small upload can decode to a large picture.
    taken = Greatest("size", Length("content"), output_field=BigIntegerField())
    today = actor.attachments.filter(created_at__gte=site_midnight(site_today()))
    used = today.aggregate(used=Sum(taken, default=0))["used"]
    if used + size > (most := settings.SAYSO_USER_DAILY_UPLOAD_MB) * 2**20:
        message = gettext_noop("“%(name)s” would take you past %(most)s MB of files for today.")
        raise LimitError(message, name=name, most=most)


def _true_to_kind(name: str, media_type: str) -> str:
    """Once it is saved, its ending decides which program opens it."""
    path, endings = PurePosixPath(name or "file"), ENDINGS[media_type]
    return path.stem[:200] + (path.suffix if path.suffix.lower() in endings else endings[0])
