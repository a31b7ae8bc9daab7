from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk import ids
from assistant.models import Attachment, Conversation
from project.accounts.models import Tenant


class Ticket(models.Model):
    class Status(models.TextChoices):
        OPEN = "open", _("Waiting for staff")
        ANSWERED = "answered", _("Answered")
        CLOSED = "closed", _("Closed")

    # Without a tenant, it belongs to its requester alone.
    tenant = models.ForeignKey(
        Tenant,
        verbose_name=_("customer"),
        on_delete=models.PROTECT,
        null=True,
        related_name="tickets",
    )
    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        verbose_name=_("requester"),
        on_delete=models.CASCADE,
        related_name="tickets",
    )
    # Replies appear there too.
    conversation = models.ForeignKey(
        Conversation,
        verbose_name=_("conversation"),
        on_delete=models.SET_NULL,
        null=True,
        related_name="tickets",
    )
    is_handover = models.BooleanField(_("asked for a person"), default=False)
    subject = models.CharField(_("subject"), max_length=200)
    description = models.TextField(_("description"), blank=True)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.OPEN)
    created_at = models.DateTimeField(_("opened"), default=timezone.now)
    # When it last changed status, so that writing again loses nobody their place in the inbox.
    status_since = models.DateTimeField(_("since"), default=timezone.now)
    # Whether supervisors have been reminded of it since then.
    is_reminded = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("ticket")
        verbose_name_plural = _("tickets")
        indexes = [
            models.Index(fields=["status", "status_since"], name="ticket_inbox"),
            models.Index(fields=["status", "id"], name="tickets_in_order"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(is_handover=True), name="one_handover"
            )
        ]

    def __str__(self) -> str:
        return ids.ticket_id(self.pk)

    def get_absolute_url(self) -> str:
        return reverse("helpdesk:ticket", args=[str(self)])


class Reply(models.Model):
    class Mail(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"

    ticket = models.ForeignKey(Ticket, on_delete=models.CASCADE, related_name="replies")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    is_from_staff = models.BooleanField(_("from staff"))
    text = models.TextField(_("text"))
    # Where the ticket has a conversation, they belong to the reply's copy there too.
    files = models.ManyToManyField(Attachment, related_name="replies", editable=False)
    created_at = models.DateTimeField(_("written"), default=timezone.now)
    # Chosen by the sender, so that sending it again stores nothing new.
    key = models.UUIDField(null=True, editable=False)

    # Its copy by email, if it has one.
    mail = models.CharField(max_length=10, choices=Mail, blank=True)
    mailed_at = models.DateTimeField(_("emailed"), null=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = _("replies")
        constraints = [
            models.UniqueConstraint(fields=["ticket", "author", "key"], name="one_reply_per_key")
        ]

    def __str__(self) -> str:
        return self.text[:60]
