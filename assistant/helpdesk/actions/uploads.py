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
from assistant.helpdesk.importing.batch import Mappings, Options, RefusedError, check_size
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
def start(
    files: Sequence[File[bytes]],
    *,
    date_order: str,
    encoding: str = "",
    makes_public: bool = False,
    actor: User,
) -> Upload:
    imports.check_may_import(actor)
    check_size(sum(file.size for file in files))
    names = [storable(str(file.name)) for file in files]
    upload = Upload.objects.create(
        author=actor,
        name=Truncator(", ".join(names)).chars(80)[:200],
        date_order=date_order,
        encoding=encoding,
        makes_public=makes_public,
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


@transaction.atomic(durable=True)
def map_columns(upload: Upload, mappings: Mappings, *, date_order: str, actor: User) -> None:
    """Check its files again, with their columns read in this way."""
    imports.check_may_import(actor)
    own = Upload.objects.select_for_update().filter(pk=upload.pk, author=actor)
    if not any(locked.can_be_mapped for locked in own):
        raise ConflictError(_("These files are not waiting to be imported."))
    own.update(state=Upload.State.CHECKING, mappings=mappings, date_order=date_order, due_at=Now())
    send_on_commit(TASK, upload.pk)


def process(upload_id: UUID | str) -> None:
    upload = leases.claim(Upload, upload_id, along="author")
    if upload is None:
        return
    with leases.kept(upload), localisation.writing_to(upload.author):
        try:
            _process(upload)
        except RefusedError as error:
            state = Upload.State.MAPPING if error.needs_mapping else Upload.State.REFUSED
            _move(upload, state, {"problems": error.problems, "tables": error.tables})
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
    options: Options = {
        "encoding": upload.encoding,
        "makes_public": upload.makes_public,
        "date_order": upload.date_order,
        "mappings": upload.mappings,
        "progress": partial(_show_progress, upload),
    }
    if upload.state == Upload.State.CHECKING:
        _move(upload, Upload.State.READY, imports.preview(files, actor=upload.author, **options))
    else:
        finish = partial(_move, upload, Upload.State.DONE)
        imports.import_files(files, actor=upload.author, **options, before_commit=finish)


@transaction.atomic
def _move(upload: Upload, state: Upload.State, report: Json) -> None:
    # What was previewed is what is imported, whatever is remembered for its header meanwhile.
    mappings = {table["key"]: table["choices"] for table in report.get("tables", [])}
    leases.update(
        upload, state=state, report=report, mappings=mappings, due_at=None, **leases.RELEASED
    )
    if state == Upload.State.DONE or (state == Upload.State.REFUSED and not mappings):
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
