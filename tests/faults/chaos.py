"""The faults. Each is a method of `Chaos`, done at a random moment or at a named point."""

import asyncio
import random
import signal
import threading
import time

import redis
from celery import Celery

from tests.faults.people import RECIPIENT, WRITES
from tests.support import stripe_server
from tests.support.servers import wait_for

PAY = "assistant.helpdesk.tasks.pay_refund"
LEASE_SECONDS = 4
TOOL_SECONDS = 15


def around(*names):
    return [f"{side} {name}" for name in names for side in ("before", "after")]


# "Before" is inside the transaction; "after" is past its commit, ahead of any wake-up.
WEB_POINTS = around("message.sent", "call.approved", "call.rejected")
PAYER_POINTS = [
    "after claiming a refund",
    *around("refund.began", "the effect at Stripe", "refund.paid"),
]
WORKER_POINTS = [
    *PAYER_POINTS,
    "after claiming a conversation",
    *around("model.requested", "the model entry", "the results entry", "call.awaiting_approval"),
    *around("call.running of get_order_status", "call.succeeded of get_order_status"),
    *[f"after claiming {tool}" for tool in WRITES],
    *[
        point
        for tool in WRITES
        for point in around(
            *(f"{n} of {tool}" for n in ["call.running", "the effect", "call.succeeded"])
        )
    ],
]
AT_THE_EFFECT = [point for point in WORKER_POINTS if "effect" in point]
AIMED_KILLS = [("kill", point) for point in WEB_POINTS + WORKER_POINTS]
EVERY_FAULT = [
    *AIMED_KILLS,
    *[("pause", point) for point in WORKER_POINTS if "claiming" in point or "send_email" in point],
    *[("pause", point) for point in ["after model.requested", "after the effect of create_ticket"]],
    *[("pause", point) for point in PAYER_POINTS if "claiming" not in point],
    *[("lose_stripes_answer", None), ("lose_request_to_stripe", None), ("crash_stripe", None)] * 2,
    ("throttle_stripe", None),
    *[("restart_postgresql", point) for point in [*AT_THE_EFFECT, "before call.approved", None]],
    *[("flush_redis", None), ("restart_redis", None), ("deliver_again", None)] * 3,
    *[("kill", None), ("hang_smtp", None), ("hang_smtp_for_good", None)] * 2,
    ("kill_everything", None),
    ("deploy", None),
]


class Chaos:
    def __init__(self, stack, smtp, traffic, *, seed):
        self.stack, self.smtp, self.traffic = stack, smtp, traffic
        self.random = random.Random(seed)
        self.processes = stack.webs + stack.workers
        self.traps = stack.site.folder / "data" / "traps"
        self.traps.mkdir()

    def inflict(self, fault, point):
        time.sleep(self.random.uniform(0.2, 1))
        process = self.catch(point) if point else self.random.choice(self.processes)
        try:
            getattr(self, fault)(process)
        finally:
            process.popen.send_signal(signal.SIGCONT)

    def catch(self, point):
        """The process that is the first to reach the point, frozen there."""
        (self.traps / point).touch()
        try:
            [sprung] = wait_for(lambda: list(self.traps.glob("sprung*")), self.traffic.patience)
        except AssertionError:
            raise AssertionError(f"No process came to the point: {point}.") from None
        sprung.unlink()
        [process] = [p for p in self.processes if sprung.name == f"sprung by {p.pid}"]
        wait_for(process.is_frozen)
        return process

    def kill(self, process):
        process.kill()
        process.start()

    def kill_everything(self, _):
        for process in self.processes:
            process.kill()
        for process in self.processes:
            process.start()

    def deploy(self, _):
        for process in self.processes:
            process.popen.terminate()
            assert process.popen.wait(self.traffic.patience) == 0, "It did not stop cleanly."
            process.start()

    def pause(self, _):
        time.sleep(2 * LEASE_SECONDS + 1)

    def restart_postgresql(self, _):
        # An immediate stop: the server then recovers as it would from a crash.
        self.stack.postgres.stop()
        self.stack.postgres.start()

    def restart_redis(self, _):
        self.stack.redis.stop()
        time.sleep(self.random.uniform(0, 3))
        self.stack.redis.start()

    def flush_redis(self, _):
        with redis.Redis.from_url(self.stack.redis.url) as client:
            for _ in range(200):
                client.flushall()
                time.sleep(0.005)

    def deliver_again(self, _):
        """Wake workers over and over for the latest rows, whatever state those are in."""
        with Celery(broker=self.stack.redis.url, set_as_current=False, fixups=[]) as app:
            for _ in range(10):
                for job in self.traffic.jobs[-10:]:
                    for _ in range(2):
                        if job.conversation:
                            app.send_task(
                                "assistant.tasks.advance", [job.conversation], queue="model"
                            )
                        if job.call:
                            app.send_task("assistant.tasks.execute", [job.call], queue="actions")
                            app.send_task(PAY, [job.call], queue="actions")
                time.sleep(0.2)

    def upset_stripe(self, mishap):
        self.traffic.stripe.mishaps.append(mishap)
        wait_for(lambda: not self.traffic.stripe.mishaps, self.traffic.patience)

    def lose_stripes_answer(self, _):
        self.upset_stripe(stripe_server.LOST_AFTER)

    def lose_request_to_stripe(self, _):
        self.upset_stripe(stripe_server.LOST_BEFORE)

    def crash_stripe(self, _):
        self.upset_stripe(stripe_server.CRASH_AFTER)

    def throttle_stripe(self, _):
        self.upset_stripe(stripe_server.BUSY)

    def hang_smtp(self, _, seconds=TOOL_SECONDS + 2):
        """Accept one mail, and say so only after the tool's deadline."""
        is_hanging = threading.Event()

        async def answer(message):
            if RECIPIENT in message.recipients and not is_hanging.is_set():
                is_hanging.set()
                await asyncio.sleep(seconds)
            return "250 OK"

        self.smtp.on_message = answer
        assert is_hanging.wait(self.traffic.patience), "No mail came."

    def hang_smtp_for_good(self, process):
        self.hang_smtp(process, seconds=3600)
