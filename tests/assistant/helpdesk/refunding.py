import json

from project.runtime import outbox
from tests.support.model_server import call
from tests.support.notifications import deliver


def refund(amount, order_id="ORD-1042", reason="Broken"):
    return call("issue_refund", order_id=order_id, amount=amount, reason=reason)


def announced(webhook):
    deliver()
    for kind in outbox.kinds().values():
        outbox.deliver(kind)
    events = [json.loads(body) for body, _headers in webhook.posts]
    return [event["data"] for event in events if event["type"] == "refund.approved"]
