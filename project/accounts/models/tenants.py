from typing import Any

from django.db import models, transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils.translation import gettext_lazy as _

from project.web.localisation import site_today

# Sent in the transaction that saves a tenant that exists. `before` is the row as it was.
tenant_saved = Signal()


class Tenant(models.Model):
    """One of the organisation's customer accounts: a person or a company."""

    name = models.CharField(_("name"), max_length=200)
    external_id = models.CharField(
        _("customer id"),
        max_length=200,
        blank=True,
        db_index=True,
        help_text=_("What your own systems call this customer."),
    )
    email = models.EmailField(
        _("email address"),
        blank=True,
        db_index=True,
        help_text=_("Whoever can read this mailbox can sign in as this customer."),
    )
    email_as_of = models.DateField(null=True, editable=False)

    class Meta:
        verbose_name = _("tenant")
        verbose_name_plural = _("tenants")
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["external_id"],
                condition=~Q(external_id=""),
                name="one_tenant_for_an_id",
                violation_error_message=_("Another customer has this id."),
            ),
            models.UniqueConstraint(
                fields=["email"],
                condition=Q(external_id="") & ~Q(email=""),
                name="one_tenant_for_an_address_alone",
                violation_error_message=_("Another customer with no id has this address."),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        before = Tenant.objects.select_for_update(no_key=True).filter(pk=self.pk).first()
        super().save(*args, **kwargs)
        if before:
            tenant_saved.send(sender=Tenant, before=before)

    def clean(self) -> None:
        self.email = self.email.lower()
        # An address that an admin types is newer than that of any order imported so far.
        if not Tenant.objects.filter(pk=self.pk, email=self.email).exists():
            self.email_as_of = site_today()
