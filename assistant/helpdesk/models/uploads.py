from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from project.runtime.models import Leased


class Upload(Leased):
    """Files on their way in. A worker checks them, a person confirms, and a worker imports."""

    class State(models.TextChoices):
        CHECKING = "checking", _("Checking")
        MAPPING = "mapping", _("Choose columns")
        READY = "ready", _("Ready to import")
        IMPORTING = "importing", _("Importing")
        DONE = "done", _("Imported")
        REFUSED = "refused", _("Not imported")

    author = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")
    name = models.CharField(_("files"), max_length=200)
    date_order = models.CharField(max_length=20, blank=True)
    encoding = models.CharField(max_length=20, blank=True)
    makes_public = models.BooleanField(default=False)
    # As `Batch.mappings`.
    mappings = models.JSONField(default=dict)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.CHECKING)
    # What `importing.report` gives, or `problems` and `tables`.
    report = models.JSONField(default=dict)
    created_at = models.DateTimeField(_("uploaded"), default=timezone.now)

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        ordering = ["-created_at"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("helpdesk:upload", args=[self.pk])

    @property
    def is_working(self) -> bool:
        return self.state in (self.State.CHECKING, self.State.IMPORTING)

    @property
    def can_be_mapped(self) -> bool:
        is_open = self.state in (self.State.MAPPING, self.State.READY, self.State.REFUSED)
        return is_open and bool(self.report.get("tables"))


class ColumnMapping(models.Model):
    """What someone said that a header's columns are, for the next file that has it."""

    header = models.CharField(max_length=64, unique=True)
    choices = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.header


class UploadedFile(models.Model):
    """Kept in the database, which every worker's machine can reach."""

    upload = models.ForeignKey(Upload, on_delete=models.CASCADE, related_name="files")
    name = models.CharField(max_length=255)
    content = models.BinaryField()

    class Meta:
        ordering = ["pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
