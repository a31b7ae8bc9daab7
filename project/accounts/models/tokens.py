from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from project.accounts.models.users import User


class Scope(models.TextChoices):
    CHAT = "chat", _("Read conversations and chat")
    MCP = "mcp", _("Use tools through MCP")
    QUEUE = "queue", _("Read approval requests")
    DECIDE = "decide", _("Approve, reject and settle requests")
    AUDIT = "audit", _("Export the audit record")
    ORDERS = "orders", _("Add and update orders")
    TICKETS = "tickets", _("Read, answer and close tickets")
    REFUNDS = "refunds", _("List refunds and mark them paid")


class ApiToken(models.Model):
    user = models.ForeignKey(
        User, verbose_name=_("user"), on_delete=models.CASCADE, related_name="tokens"
    )
    # The token itself is shown once and never stored.
    hash = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(_("starts with"), max_length=12, editable=False)
    name = models.CharField(_("name"), max_length=80, blank=True)
    scopes = models.JSONField(_("scopes"), default=list)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"), default=timezone.now)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return f"{self.prefix}…"

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()

    @property
    def scope_labels(self) -> list[str]:
        return [str(scope.label) for scope in Scope if scope in self.scopes]
