"""Refunds in the API, for a system that pays them through a processor other than Stripe."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from assistant.calls.gate import gate
from assistant.helpdesk import access
from assistant.helpdesk.actions import refunds
from assistant.helpdesk.models import Refund
from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.accounts.request_types import SignedInRequest
from project.core import money
from project.core.errors import ForbiddenError

router = Router(tags=["Refunds"], auth=BearerToken(Scope.REFUNDS))

Status = Literal["unpaid", "paused", "with_stripe", "with_staff", "paid", "failed"]


def _processors_status() -> Status:
    return "paused" if gate().is_paused() else "unpaid"


class RefundOut(Schema):
    id: UUID = Field(alias="call_id", description="Use it as your processor's idempotency key.")
    status: Status = Field(description="Only one that is `unpaid` is yours to pay.")
    order_id: str = Field(alias="order.external_id")
    amount: str
    currency: str
    created_at: datetime
    paid_at: datetime | None

    @staticmethod
    def resolve_status(refund: Refund) -> str:
        if refund.paid_at or refund.failed_at:
            return refund.status.value
        return f"with_{refund.payer}" if refund.payer else _processors_status()

    @staticmethod
    def resolve_amount(refund: Refund) -> str:
        return f"{money.exact(refund.amount, refund.currency):f}"


@router.get("/refunds", response=list[RefundOut])
@paginate
def list_refunds(request: SignedInRequest, status: Status | None = None) -> QuerySet[Refund]:
    """Oldest first."""
    if not access.is_desk_staff(request.user):
        raise ForbiddenError(_("Only staff can list refunds."))
    rows = access.refunds(request.user).select_related("order")
    if status in ("paid", "failed"):
        return rows.filter(**{f"{status}_at__isnull": False})
    if status in ("unpaid", "paused"):
        return rows.owed().filter(payer="") if status == _processors_status() else rows.none()
    return rows.owed().filter(payer=status.removeprefix("with_")) if status else rows


@router.post("/refunds/{uuid:refund_id}/paid", response=RefundOut)
def mark_paid(request: SignedInRequest, refund_id: UUID) -> Refund:
    """Mark it paid. Sending this twice is safe. 409: it is Stripe's or staff's to pay."""
    refund = get_object_or_404(access.refunds(request.user), call_id=refund_id)
    return refunds.mark_paid(refund, actor=request.user, is_processor=True)
