"""Every request to Stripe. The SDK is an extra, so it is imported only once there is a key."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.views.decorators.debug import sensitive_variables

from assistant.helpdesk.models.stripe import Payment, Problem, RefundAtStripe, Transfer
from assistant.helpdesk.paying import units
from project.core.database import release_connection

if TYPE_CHECKING:
    import stripe

logger = logging.getLogger(__name__)

CALL = "sayso_call_id"
TIMEOUT_SECONDS = 10
REFUSALS = {
    400: Problem.REFUSED,
    401: Problem.KEY_REFUSED,
    402: Problem.REFUSED,
    403: Problem.KEY_REFUSED,
    404: Problem.NOT_FOUND,
    429: Problem.BUSY,
}


class StripeError(Exception):
    """Unless its problem is `NO_ANSWER`, this one request did nothing."""

    def __init__(self, problem: Problem, code: str = "", *, is_replay: bool = False) -> None:
        super().__init__(problem.value)
        self.problem, self.code = problem, code
        # Whether it is the stored answer to the first request with this idempotency key.
        self.is_replay = is_replay


def read(payment_id: str) -> Payment:
    read_at = time.time()
    with _client() as client:
        charge: Any
        if payment_id.startswith("pi_"):
            intent = client.v1.payment_intents.retrieve(payment_id, {"expand": ["latest_charge"]})
            currency, charge = intent.currency.upper(), intent.latest_charge
            other_id = charge and charge.id
        else:
            charge = client.v1.charges.retrieve(payment_id)
            currency, other_id = charge.currency.upper(), charge.payment_intent
        captured = charge.amount_captured if charge and charge.status == "succeeded" else 0
        refunds = client.v1.refunds.list(_naming(payment_id) | {"limit": 100})
        return Payment(
            id=payment_id,
            other_id=other_id if captured and other_id else "",
            read_at=read_at,
            currency=currency,
            captured=units.from_stripe(captured, currency),
            is_test=bool(charge and not charge.livemode),
            is_disputed=bool(charge and charge.disputed),
            refunds=[_parse(refund) for refund in refunds.auto_paging_iter()],
        )


def send(transfer: Transfer, amount: Decimal, currency: str) -> RefundAtStripe:
    # Stripe refuses a key that comes back with other parameters, so these must never change.
    parameters = {"amount": units.to_stripe(amount, currency), "metadata": {CALL: str(transfer.pk)}}
    with _client() as client:
        made = client.v1.refunds.create(
            _naming(transfer.payment_id) | parameters, {"idempotency_key": str(transfer.pk)}
        )
        return _parse(made)


def _naming(payment_id: str) -> Any:
    return {"payment_intent" if payment_id.startswith("pi_") else "charge": payment_id}


def _parse(refund: "stripe.Refund") -> RefundAtStripe:
    fields = refund.to_dict()
    return RefundAtStripe(
        id=refund.id,
        call_id=(fields.get("metadata") or {}).get(CALL, ""),
        amount=units.from_stripe(refund.amount, refund.currency.upper()),
        status=refund.status or "pending",
        failure_reason=fields.get("failure_reason") or "",
    )


@contextmanager
@sensitive_variables()
def _client() -> Iterator["stripe.StripeClient"]:
    if not settings.SAYSO_STRIPE_KEY:
        raise StripeError(Problem.NO_KEY)
    import stripe

    stripe.enable_telemetry = False
    release_connection()
    http = stripe.RequestsClient(timeout=TIMEOUT_SECONDS)
    try:
        yield stripe.StripeClient(
            settings.SAYSO_STRIPE_KEY,
            base_addresses={"api": settings.STRIPE_API_URL},
            # A retry comes only after a look-up.
            max_network_retries=0,
            http_client=http,
        )
    except stripe.StripeError as error:
        problem = REFUSALS.get(error.http_status or 0, Problem.NO_ANSWER)
        if isinstance(error, stripe.RateLimitError):
            problem = Problem.BUSY
        elif isinstance(error, stripe.IdempotencyError | stripe.APIError):
            problem = Problem.NO_ANSWER
        is_replay = (error.headers or {}).get("Idempotent-Replayed") == "true"
        # Without its message, which may quote part of the key.
        raise StripeError(problem, error.code or "", is_replay=is_replay) from None
    except (AttributeError, TypeError, ValueError):
        logger.exception("Stripe's answer could not be read.")
        raise StripeError(Problem.NO_ANSWER) from None
    finally:
        http.close()  # type: ignore[no-untyped-call]
