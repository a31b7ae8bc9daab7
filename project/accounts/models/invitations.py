from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from project.accounts.models.tenants import Tenant
from project.accounts.models.users import User


class Invitation(models.Model):
    """It is deleted when it is accepted. Its link is never stored."""

    email = models.EmailField(_("email address"))
    groups = models.ManyToManyField(Group, verbose_name=_("roles"), blank=True, related_name="+")
    tenant = models.ForeignKey(
        Tenant,
        verbose_name=_("tenant"),
        on_delete=models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text=_("For a customer: whose records they may see."),
    )
    is_admin = models.BooleanField(
        _("admin"), default=False, help_text=_("Manages accounts and rules, and reads everything.")
    )
    hash = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(
        User, verbose_name=_("invited by"), on_delete=models.CASCADE, related_name="+"
    )
    expires_at = models.DateTimeField(_("expires"))

    class Meta:
        verbose_name = _("invitation")
        verbose_name_plural = _("invitations")

    def __str__(self) -> str:
        return self.email
