from decimal import Decimal

from django.conf import settings
from django.core.validators import MinValueValidator, URLValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk import ids
from project.accounts.models import Tenant

ZERO = Decimal("0.00")
MONEY_DIGITS = 12
WEB_LINK = URLValidator(schemes=["https", "http"])


class Order(models.Model):
    """Amounts are in `SAYSO_CURRENCY`."""

    external_id = models.CharField(_("order id"), max_length=ids.MAX_LENGTH, unique=True)
    tenant = models.ForeignKey(
        Tenant,
        verbose_name=_("customer"),
        on_delete=models.PROTECT,
        related_name="orders",
        db_index=False,
    )
    # In the shop's own words, which the assistant passes on.
    status = models.CharField(_("status"), max_length=60)
    placed_on = models.DateField(_("placed"))
    total = models.DecimalField(
        _("total"), max_digits=MONEY_DIGITS, decimal_places=2, validators=[MinValueValidator(0)]
    )
    carrier = models.CharField(_("carrier"), max_length=100, blank=True)
    tracking_number = models.CharField(_("tracking number"), max_length=100, blank=True)
    tracking_url = models.CharField(
        _("tracking link"), max_length=500, blank=True, validators=[WEB_LINK]
    )
    expected_on = models.DateField(_("expected"), null=True, blank=True)

    class Meta:
        verbose_name = _("order")
        verbose_name_plural = _("orders")
        permissions = [("import_records", "Can import orders, invoices and articles")]
        indexes = [models.Index(fields=["tenant", "-placed_on"], name="orders_by_tenant")]
        constraints = [models.CheckConstraint(condition=Q(total__gte=0), name="order_total")]

    def __str__(self) -> str:
        return self.external_id

    def clean(self) -> None:
        self.external_id = ids.tidy(self.external_id)

    def refunded(self) -> Decimal:
        # Added up here, because SQLite would add them as floats.
        return sum((refund.amount for refund in self.refunds.all()), ZERO)


class OrderLine(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE, related_name="lines")
    item = models.CharField(_("item"), max_length=200)
    quantity = models.PositiveIntegerField(_("quantity"), default=1)

    class Meta:
        verbose_name = _("order line")
        verbose_name_plural = _("order lines")
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.quantity} x {self.item}"


class Invoice(models.Model):
    external_id = models.CharField(_("invoice id"), max_length=ids.MAX_LENGTH, unique=True)
    order = models.ForeignKey(
        Order, verbose_name=_("order"), on_delete=models.CASCADE, related_name="invoices"
    )
    status = models.CharField(_("status"), max_length=60)
    issued_on = models.DateField(_("issued"))
    due_on = models.DateField(_("due"), null=True, blank=True)
    total = models.DecimalField(
        _("total"), max_digits=MONEY_DIGITS, decimal_places=2, validators=[MinValueValidator(0)]
    )
    url = models.CharField(_("link"), max_length=500, blank=True, validators=[WEB_LINK])

    class Meta:
        verbose_name = _("invoice")
        verbose_name_plural = _("invoices")

    def __str__(self) -> str:
        return self.external_id

    def clean(self) -> None:
        self.external_id = ids.tidy(self.external_id)


class Refund(models.Model):
    """An approved refund. Sayso moves no money: staff pay it, then mark it paid."""

    order = models.ForeignKey(
        Order, verbose_name=_("order"), on_delete=models.PROTECT, related_name="refunds"
    )
    amount = models.DecimalField(_("amount"), max_digits=MONEY_DIGITS, decimal_places=2)
    currency = models.CharField(_("currency"), max_length=3)
    reason = models.TextField(_("reason"), blank=True)
    # Not a foreign key: a debt outlives the conversation that it came from.
    call_id = models.UUIDField(_("call"), unique=True)
    created_at = models.DateTimeField(_("approved"), default=timezone.now)
    paid_at = models.DateTimeField(_("paid"), null=True)
    paid_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        verbose_name=_("marked paid by"),
        on_delete=models.SET_NULL,
        null=True,
        related_name="+",
    )

    class Meta:
        verbose_name = _("refund")
        verbose_name_plural = _("refunds")
        ordering = ["pk"]
        indexes = [models.Index(fields=["paid_at"], name="refunds_by_payment")]
        constraints = [models.CheckConstraint(condition=Q(amount__gt=0), name="refund_amount")]

    def __str__(self) -> str:
        return f"{self.amount} {self.currency}"
