"""A loopback server that speaks the hosted APIs, and refuses what they refuse.

with ModelServer() as server:
    server.script(say("Looking.") + call("get_order_status", order_id="ORD-1042"))
    ...  # run a provider with `server.env` in the environment
    assert server.requests[0].history == [("user", "Where is my order?")]
"""

from tests.support.model_server.replies import call, fail, overflow, raw_call, recorded, say
from tests.support.model_server.server import ModelServer

__all__ = ["ModelServer", "call", "fail", "overflow", "raw_call", "recorded", "say"]
