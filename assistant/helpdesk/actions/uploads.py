"""An import from the browser. It is a row that workers take up, so it outlasts the page."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.files import File
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing import reading
from assistant.helpdesk.importing.batch import RefusedError
from assistant.helpdesk.models import Upload
from assistant.tools.tool import Json
from project.accounts.models import User
from project.core.errors import ConflictError, ForbiddenError
from project.core.text import storable
from project.runtime import leases, live
from project.runtime.celery import send_on_commit
from project.web import localisation

# Uploads hold customers' details. The audit record is what lasts.
KEPT_FOR = timedelta(days=1)
TASK = "assistant.helpdesk.tasks.process_upload"


@transaction.atomic(durable=True)
def start(files: Sequence[File[bytes]], *, date_order: str, actor: User) -> Upload:
    imports.check_may_import(actor)
    reading.check_size(sum(file.size for file in files))
    names = [storable(str(file.name)) for file in files]
    upload = Upload.objects.create(
        author=actor,
        name=Truncator(", ".join(names)).chars(80)[:200],
        date_order=date_order,
        due_at=Now(),
    )
    for name, file in zip(names, files, strict=True):
        upload.files.create(name=name, content=file.read())
    send_on_commit(TASK, upload.pk)
    return upload


@transaction.atomic(durable=True)
def confirm(upload: Upload, *, actor: User) -> None:
    imports.check_may_import(actor)
    ready = Upload.objects.filter(pk=upload.pk, author=actor, state=Upload.State.READY)
    if not ready.update(state=Upload.State.IMPORTING, due_at=Now()):
        raise ConflictError(_("These files are not waiting to be imported."))
    send_on_commit(TASK, upload.pk)


def process(upload_id: UUID | str) -> None:
    upload = leases.claim(Upload, upload_id, along="author")
    if upload is None:
        return
    with leases.kept(upload), localisation.writing_to(upload.author):
        try:
            _process(upload)
        except RefusedError as error:
            _move(upload, Upload.State.REFUSED, {"problems": error.problems})
        except ForbiddenError as error:
            _move(upload, Upload.State.REFUSED, {"problems": [error.message]})


def forget_old() -> None:
    old = Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR, due_at=None)
    if old.exists():
        old.delete()


def _process(upload: Upload) -> None:
    if upload.attempts > leases.MAX_ATTEMPTS:
        raise RefusedError([_("The import kept being interrupted. Try smaller files.")])
    files = [(file.name, bytes(file.content)) for file in upload.files.all()]
    author, order, progress = upload.author, upload.date_order, partial(_show_progress, upload)
    if upload.state == Upload.State.CHECKING:
        report = imports.preview(files, actor=author, date_order=order, progress=progress)
        _move(upload, Upload.State.READY, report)
    else:
        finish = partial(_move, upload, Upload.State.DONE)
        imports.import_files(
            files, actor=author, date_order=order, progress=progress, before_commit=finish
        )


@transaction.atomic
def _move(upload: Upload, state: Upload.State, report: Json) -> None:
    leases.update(upload, state=state, report=report, due_at=None, **leases.RELEASED)
    if state != Upload.State.READY:
        upload.files.only("pk").delete()
    live.publish_on_commit(live.user_topic(upload.author_id), "upload", id=str(upload.pk))


def _show_progress(upload: Upload, doing: str, done: int, total: int | None) -> None:
    # Straight to the page: a row would not show it before the import's one transaction commits.
    live.publish(
        live.user_topic(upload.author_id),
        "progress",
        id=str(upload.pk),
        text=f"{doing}: {intcomma(done)}" + (f" / {intcomma(total)}" if total else ""),
        share=str(done / total) if total else "",
    )
