"""Loaded like `traps`: a payer with no look-up and no key, to show that the run notices."""

from stripe import RefundService

from assistant.helpdesk.models.stripe import Payment


def create_without_the_key(service, parameters, options, create=RefundService.create):
    return create(service, parameters)


assert hasattr(Payment, "refund_of")
Payment.refund_of = lambda payment, call_id: None
RefundService.create = create_without_the_key
