import re
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator, RegexValidator, URLValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.helpdesk import ids
from assistant.helpdesk.models.stripe import Payment
from project.accounts.models import Tenant
from project.core import money

ZERO = Decimal("0.00")
WHOLE_DIGITS, MOST_DECIMALS = 10, 3
WEB_LINK = URLValidator(schemes=["https", "http"])
STRIPE_PAYMENT = RegexValidator(
    r"\A(pi|ch|py)_[A-Za-z0-9_]+\Z", _("A Stripe payment's id starts with pi_, ch_ or py_.")
)
# How a status says that the money has not been taken, or not all of it.
UNPAID = re.compile(
    r"\b(unpaid|not (yet )?paid|part(ial)?ly paid|voided|(awaiting|pending) payment"
    r"|payment (pending|processing|unconfirmed|due|failed|declined)"
    # WooCommerce's own names, where a file or a program passes them on.
    r"|wc (pending|on hold|failed|cancelled|checkout draft)"
    r"|pendiente de pago|pago pendiente|sin pagar|(no |im)pagado)\b"
)
# How a status, or its last part, says that all of the money has gone back.
REFUNDED = {"refunded", "fully refunded", "reembolsado"}


class MoneyField(models.DecimalField):
    """It has room for a dinar's third decimal, but gives two unless that one is used."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(max_digits=WHOLE_DIGITS + MOST_DECIMALS, decimal_places=MOST_DECIMALS)
        super().__init__(*args, **options)

    def from_db_value(self, value: Decimal | None, *args: Any) -> Decimal | None:
        return None if value is None else money.padded(value)


def says_unpaid(status: str) -> bool:
    return bool(UNPAID.search(re.sub("[-_]", " ", status.lower())))


class Order(models.Model):
    # The number that its customer sees.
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
    total = MoneyField(_("total"), validators=[MinValueValidator(0)])
    currency = models.CharField(_("currency"), max_length=3, default=money.site_currency)
    shop_refunded = MoneyField(
        _("refunded, by the shop's figure"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )
    payment_id = models.CharField(
        _("Stripe payment id"), max_length=100, blank=True, validators=[STRIPE_PAYMENT]
    )
    # A `Payment`. It is here so that the order's lock covers it.
    stripe_reading = models.JSONField(null=True, editable=False)
    carrier = models.CharField(_("carrier"), max_length=100, blank=True)
    tracking_number = models.CharField(_("tracking number"), max_length=100, blank=True)
    tracking_url = models.CharField(
        _("tracking link"), max_length=500, blank=True, validators=[WEB_LINK]
    )
    expected_on = models.DateField(_("expected"), null=True, blank=True)
    # The further columns that an import was told to keep, by heading.
    details = models.JSONField(_("details"), null=True, editable=False)
    # Whose export it came in, and its id there. They tell it from another with its number.
    shop = models.CharField(_("shop"), max_length=30, blank=True, editable=False)
    internal_id = models.CharField(
        _("internal id"), max_length=ids.MAX_LENGTH, blank=True, editable=False
    )

    class Meta:
        verbose_name = _("order")
        verbose_name_plural = _("orders")
        permissions = [("import_records", "Can import orders, invoices and articles")]
        indexes = [
            models.Index(fields=["tenant", "-placed_on"], name="orders_by_tenant"),
            models.Index(fields=["internal_id"], name="orders_by_internal_id"),
        ]
        constraints = [models.CheckConstraint(condition=Q(total__gte=0), name="order_total")]

    def __str__(self) -> str:
        return self.external_id

    def clean(self) -> None:
        self.external_id = ids.tidy(self.external_id)
        self.currency = self.currency.upper()
        if not money.is_currency(self.currency):
            raise ValidationError({"currency": _("Give a currency's code, such as USD or EUR.")})

    @property
    def payment(self) -> Payment | None:
        """What Stripe last said, if that is about this order's payment and in its currency."""
        said = self.stripe_reading and Payment.model_validate(self.stripe_reading)
        return (
            said if said and (said.id, said.currency) == (self.payment_id, self.currency) else None
        )

    @property
    def refunded_by_shop(self) -> Decimal | None:
        is_whole = self.status.lower().rpartition(", ")[2] in REFUNDED
        return self.total if is_whole else self.shop_refunded

    def taken(self) -> Decimal:
        """What its customer has paid. Of an order that is called unpaid, only Stripe can tell."""
        if not says_unpaid(self.status):
            return self.total
        return min(payment.captured, self.total) if (payment := self.payment) else ZERO

    def left_to_refund(self, *, asking: UUID | None = None) -> Decimal:
        return max(self.taken() - self.refunded(asking=asking), ZERO)

    def paid_back(self) -> Decimal:
        # Added up here, because SQLite would add them as floats.
        return sum((refund.amount for refund in self.refunds.exclude(paid_at=None)), ZERO)

    def refunded(self, *, asking: UUID | None = None) -> Decimal:
        """Each refund once, though the shop, Stripe and we may all know of it.

        Staff may have paid in Stripe's dashboard what they marked paid here. The shop's figure
        may hold anything that has been sent, but nothing that is still to send.
        """
        payment = self.payment
        by_hand = by_stripe = unsent = ZERO
        for refund in self.refunds.filter(failed_at=None):
            is_at_stripe = payment and payment.refund_of(refund.call_id)
            if refund.payer == Payer.STRIPE and (refund.paid_at or is_at_stripe):
                by_stripe += refund.amount
            elif refund.paid_at:
                by_hand += refund.amount
            else:
                unsent += refund.amount
        elsewhere = Refund.objects.made_elsewhere(payment, asking=asking) if payment else ZERO
        return max(by_stripe + max(by_hand, elsewhere), self.refunded_by_shop or ZERO) + unsent


class FormerNumber(models.Model):
    """What an order was called before it was renamed. Requests and customers may still say it."""

    order = models.ForeignKey(Order, on_delete=models.CASCADE, related_name="former_numbers")
    number = models.CharField(max_length=ids.MAX_LENGTH, db_index=True)
    until = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["until"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.number


class OrderLine(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE, related_name="lines")
    item = models.CharField(_("item"), max_length=200)
    quantity = models.PositiveIntegerField(_("quantity"), default=1)
    price = MoneyField(_("unit price"), null=True, blank=True)
    sku = models.CharField(_("SKU"), max_length=100, blank=True)

    class Meta:
        verbose_name = _("order line")
        verbose_name_plural = _("order lines")
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.quantity} x {self.item}"


class Invoice(models.Model):
    """It is in its order's currency."""

    external_id = models.CharField(_("invoice id"), max_length=ids.MAX_LENGTH, unique=True)
    order = models.ForeignKey(
        Order, verbose_name=_("order"), on_delete=models.CASCADE, related_name="invoices"
    )
    status = models.CharField(_("status"), max_length=60)
    issued_on = models.DateField(_("issued"))
    due_on = models.DateField(_("due"), null=True, blank=True)
    total = MoneyField(_("total"), validators=[MinValueValidator(0)])
    url = models.CharField(_("link"), max_length=500, blank=True, validators=[WEB_LINK])

    class Meta:
        verbose_name = _("invoice")
        verbose_name_plural = _("invoices")

    def __str__(self) -> str:
        return self.external_id

    def clean(self) -> None:
        self.external_id = ids.tidy(self.external_id)


class RefundStatus(models.TextChoices):
    """What the model is told, and what the card and the mail say."""

    UNPAID = "approved, not yet paid", _("Approved, not yet paid")
    PAID = "paid", _("Paid")
    FAILED = "failed", _("Approved, but the payment failed")


class Payer(models.TextChoices):
    """With neither, it is for staff or their own system to pay."""

    STRIPE = "stripe"
    # They have taken it over from Stripe, or must check it after a restore.
    STAFF = "staff"


class Refunds(models.QuerySet["Refund"]):
    def owed(self) -> "Refunds":
        return self.filter(paid_at=None, failed_at=None)

    def through_stripe(self, payment: Payment) -> "Refunds":
        names = [payment.id, payment.other_id]
        return self.filter(payer=Payer.STRIPE, transfer__payment_id__in=names, failed_at=None)

    def made_elsewhere(self, payment: Payment, *, asking: UUID | None = None) -> Decimal:
        """What Stripe has refunded that no row here stands for.

        After a restore Stripe may have the refund of the very call that is `asking`.
        """
        ours = [*self.through_stripe(payment).values_list("call_id", flat=True), asking]
        return payment.refunded(without={str(call_id) for call_id in ours})


class Refund(models.Model):
    """An approved refund. Stripe pays it, or someone pays it elsewhere and marks it paid."""

    order = models.ForeignKey(
        Order, verbose_name=_("order"), on_delete=models.PROTECT, related_name="refunds"
    )
    amount = MoneyField(_("amount"))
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
    payer = models.CharField(max_length=10, choices=Payer, blank=True)
    # A refund that has failed no longer counts against its order.
    failed_at = models.DateTimeField(_("failed"), null=True)

    objects = Refunds.as_manager()

    class Meta:
        verbose_name = _("refund")
        verbose_name_plural = _("refunds")
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["paid_at"], name="refunds_by_payment"),
            models.Index(
                fields=["failed_at"], condition=Q(failed_at__isnull=False), name="failed_refunds"
            ),
        ]
        constraints = [models.CheckConstraint(condition=Q(amount__gt=0), name="refund_amount")]

    def __str__(self) -> str:
        return money.written(self.amount, self.currency)

    @property
    def status(self) -> RefundStatus:
        if self.failed_at:
            return RefundStatus.FAILED
        return RefundStatus.PAID if self.paid_at else RefundStatus.UNPAID

    @property
    def can_be_taken_over(self) -> bool:
        if self.payer != Payer.STRIPE or self.paid_at:
            return False
        return bool(self.failed_at) or self.transfer.is_stranded

    @property
    def predates_a_restore(self) -> bool:
        if hasattr(self, "transfer"):
            return self.transfer.is_restored
        return self.payer == Payer.STAFF

    def as_result(self) -> dict[str, str]:
        return {"refund": str(self), "status": self.status.value}
