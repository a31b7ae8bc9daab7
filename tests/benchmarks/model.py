"""The loopback model, in a process of its own so that its CPU is nobody's."""

import json
import subprocess
import sys
from collections import deque
from contextlib import contextmanager

from tests.support.model_server import ModelServer, call, say
from tests.support.site import ROOT

# One with a known price, so that Sayso prices every request.
NAME = "gpt-4.1"
ANSWER = (
    "Your order has shipped and should arrive on Friday. I have sent the note that you asked for."
)
STATUS = {"order_id": "ORD-1042", "status": "shipped", "carrier": "UPS", "total": "89.99"}
SENT = {"status": "sent"}


def message(number, delay=0):
    return f"Where is ORD-1042? Then send Ann note {number}. Take seconds: {delay}"


def respond(seen):
    start = max(index for index, item in enumerate(seen.history) if item[0] == "user")
    text, results = seen.history[start][1], (len(seen.history) - start) // 2
    replies = [
        call("get_order_status", order_id="ORD-1042"),
        call("send_note", to="ann@example.com", text=text),
        say(ANSWER),
    ]
    return replies[results].delayed(float(text.rpartition(" ")[2]))


@contextmanager
def running():
    """Gives the variables that point an SDK at it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", __spec__.name], cwd=ROOT, **pipes) as process:
        yield json.loads(process.stdout.readline())


if __name__ == "__main__":
    with ModelServer() as server:
        server.responder, server.requests = respond, deque(maxlen=0)
        print(json.dumps(server.env), flush=True)
        sys.stdin.read()
