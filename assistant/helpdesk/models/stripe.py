import time
from collections.abc import Collection
from datetime import timedelta
from decimal import Decimal

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from project.runtime.models import Leased

# Stripe keeps an idempotency key for at least this long.
KEY_WINDOW = timedelta(hours=24)


class RefundAtStripe(BaseModel):
    id: str
    # From its metadata. A refund that was made elsewhere has none.
    call_id: str
    amount: Decimal
    status: str
    failure_reason: str

    @property
    def has_failed(self) -> bool:
        return self.status in ("failed", "canceled")


class Payment(BaseModel):
    """What Stripe said of a payment. One that it does not know has no currency."""

    id: str
    # A payment intent and its charge are one payment.
    other_id: str = ""
    # When it was asked for, as a timestamp.
    read_at: float = Field(default_factory=time.time)
    currency: str = ""
    captured: Decimal = Decimal(0)
    is_test: bool = False
    is_disputed: bool = False
    refunds: list[RefundAtStripe] = []

    def refunded(self, *, without: Collection[str]) -> Decimal:
        """Paid or on its way, apart from the refunds of those calls."""
        counted = [r for r in self.refunds if not r.has_failed and r.call_id not in without]
        return sum((refund.amount for refund in counted), Decimal(0))

    def refund_of(self, call_id: object) -> RefundAtStripe | None:
        own = [refund for refund in self.refunds if refund.call_id == str(call_id)]
        return min(own, key=lambda refund: refund.has_failed, default=None)


class Problem(models.TextChoices):
    NO_KEY = "no_key", _("No Stripe key is set.")
    KEY_REFUSED = "key_refused", _("Stripe refuses the key.")
    NOT_FOUND = "not_found", _("Stripe does not know this payment under the present key.")
    BUSY = "busy", _("Stripe is busy.")
    NO_ANSWER = "no_answer", _("Stripe has given no clear answer.")
    REFUSED = "refused", _("Stripe refused it.")
    FAILED = "failed", _("Stripe could not deliver it.")
    OVERTAKEN = "overtaken", _("Another refund was made in Stripe after this one was approved.")
    RESTORED = "restored", _("A backup was restored. Check whether it was paid another way.")


# With these the customer may have been paid already, which only staff can tell.
FOR_STAFF = (Problem.OVERTAKEN, Problem.RESTORED)


class Transfer(Leased):
    """The paying of one refund through Stripe. Its id is the call's, and the idempotency key."""

    refund = models.OneToOneField("helpdesk.Refund", on_delete=models.CASCADE)
    # As approved, whatever the order says later.
    payment_id = models.CharField(max_length=100, db_index=True)
    refunded_elsewhere = models.DecimalField(max_digits=13, decimal_places=3)
    # The requests that may have had an effect, and when the first of them began.
    sends = models.PositiveIntegerField(default=0)
    began_at = models.DateTimeField(null=True)
    is_restored = models.BooleanField(default=False)
    stripe_id = models.CharField(max_length=255, blank=True)
    problem = models.CharField(max_length=20, choices=Problem, blank=True)
    # Stripe's own code for the problem.
    code = models.CharField(max_length=100, blank=True)
    is_reported = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["due_at"], name="transfers_due")]

    def __str__(self) -> str:
        return self.stripe_id or self.payment_id

    @property
    def may_be_in_flight(self) -> bool:
        return bool(self.began_at and timezone.now() < self.began_at + KEY_WINDOW)

    @property
    def is_in_doubt(self) -> bool:
        """It was sent, and Stripe has since said neither yes nor no."""
        return bool(self.began_at) and self.problem not in ("", Problem.REFUSED, Problem.FAILED)

    @property
    def is_stranded(self) -> bool:
        """Held up, with no request that may yet arrive. One that is pending outlasts an outage."""
        if self.stripe_id and self.problem in (Problem.BUSY, Problem.NO_ANSWER):
            return False
        return bool(self.problem) and not self.may_be_in_flight
