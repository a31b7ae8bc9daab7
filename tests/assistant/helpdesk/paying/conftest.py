import pytest

from assistant.helpdesk.models import Order
from tests.support import stripe_server as stand_in


@pytest.fixture(autouse=True)
def stripe(settings, shop):
    with stand_in.StripeServer() as server:
        settings.SAYSO_STRIPE_KEY, settings.STRIPE_API_URL = stand_in.KEY, server.url
        server.add_payment("lamp", 8999)
        Order.objects.filter(external_id="ORD-1042").update(payment_id="pi_lamp")
        yield server
