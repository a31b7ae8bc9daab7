"""The traffic: customers who ask for writes, supervisors who decide, and the model between."""

import itertools
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx2

from tests.support.model_server import call, say

RECIPIENT = "outside@example.com"
CUSTOMER_ID = "C-1"
ASKED, EDITED = "As asked.", "As edited."
TEXTS = {"send_email": "body", "create_ticket": "description"}
REFUND = "issue_refund"
WRITES = [*TEXTS, REFUND]
# A refund's amount stands for its text. A rule leaves the smallest to its requester.
CONFIRMED = "3.00"
AMOUNTS = {ASKED: "5.00", EDITED: "7.00"}
# What is done about a request, and how often. Two moves are made at the same instant.
PLANS = {
    ("approve",): 70,
    ("edit",): 5,
    ("reject",): 5,
    ("approve", "approve"): 8,
    ("approve", "reject"): 8,
    ("approve", "cancel"): 4,
}
REFUND_PLANS = PLANS | {("confirm",): 35, ("confirm", "confirm"): 8, ("confirm", "cancel"): 7}
APPROVING = {"approve", "edit", "confirm"}
JOBS_IN_A_CONVERSATION = 4


@dataclass
class Job:
    """One message that asks for one write. Its name is the write's subject, or its reason."""

    name: str
    tool: str
    plan: tuple
    conversation: str = ""
    call: str = ""
    is_accepted: bool = False
    is_finished: bool = False
    approval_sent_at: float | None = None
    # The moves that Sayso answered with success.
    accepted_moves: list = field(default_factory=list)
    turns_retried: int = 0

    @property
    def text(self):
        return f"{self.name} {self.tool}" + (f" {CONFIRMED}" if "confirm" in self.plan else "")

    def content(self, text):
        if self.tool != REFUND:
            return text
        return CONFIRMED if "confirm" in self.plan else AMOUNTS[text]

    def arguments(self, text=ASKED):
        if self.tool == REFUND:
            order = self.name.upper()
            return {"order_id": order, "amount": float(self.content(text)), "reason": self.name}
        to = {"to": RECIPIENT} if self.tool == "send_email" else {}
        return {**to, "subject": self.name, TEXTS[self.tool]: text}


def job_name(arguments):
    return arguments.get("subject") or arguments.get("reason")


def latest_turn(history):
    """The last message's job name and tool, and everything since."""
    start = max(index for index, item in enumerate(history) if item[0] == "user")
    return *history[start][1].split()[:2], history[start:]


def outcome_told(turn, tool):
    """What a turn tells the model of its write: "done", an error's code, or None."""
    for item, following in itertools.pairwise(turn):
        if item[:2] == ("call", tool):
            return json.loads(following[1]).get("error", {}).get("code", "done")
    return None


def respond(seen):
    """A model that looks an order up, asks for the write, and reports what it was told."""
    name, tool, turn = latest_turn(seen.history)
    if not any(item[:2] == ("call", "get_order_status") for item in turn):
        return call("get_order_status", order_id="ORD-1042")
    if not (outcome := outcome_told(turn, tool)):
        plan = ("confirm",) if turn[0][1].endswith(CONFIRMED) else ()
        return call(tool, **Job(name, tool, plan).arguments())
    if any(item[0] == "assistant" for item in turn):
        return say("Noted.")
    return say(f"{name}: {outcome}")


class StuckError(Exception):
    pass


class Traffic:
    def __init__(self, urls, tokens, stripe, *, seed, patience):
        self.stripe = stripe
        self.urls, self.tokens, self.patience = urls, tokens, patience
        self.random = random.Random(seed)
        self.jobs = []
        self.stopping = threading.Event()
        self.lock = threading.Lock()
        self.http = httpx2.Client(timeout=30)

    def __enter__(self):
        customers = [name for name in self.tokens if name.startswith("user")]
        self.threads = ThreadPoolExecutor(len(customers))
        self.customers = [self.threads.submit(self.be_customer, name) for name in customers]
        return self

    def __exit__(self, *exc_info):
        self.stopping.set()
        self.threads.shutdown()
        self.http.close()
        for customer in self.customers:
            customer.result()

    @property
    def approvals(self):
        return sum(bool(APPROVING & set(job.accepted_moves)) for job in self.jobs)

    def new_job(self):
        with self.lock:
            tool = self.random.choice(WRITES)
            plans = REFUND_PLANS if tool == REFUND else PLANS
            [plan] = self.random.choices(list(plans), list(plans.values()))
            self.jobs.append(Job(f"job-{len(self.jobs)}", tool, plan))
            return self.jobs[-1]

    def be_customer(self, user):
        while not self.stopping.is_set():
            conversation = self.request(user, "POST", "/conversations", {}).json()["id"]
            for _ in range(JOBS_IN_A_CONVERSATION):
                job = self.new_job()
                job.conversation = conversation
                try:
                    self.see_through(user, job)
                except StuckError:
                    break
                if self.stopping.is_set():
                    break

    def place_order(self, job):
        """With room for its refund many times over, so that Stripe would not refuse a double."""
        payment = job.name.replace("-", "_")
        self.stripe.add_payment(payment, 100_000)
        order = {"customer_id": CUSTOMER_ID, "status": "delivered", "placed_on": "2026-01-01"}
        order |= {"total": "1000", "payment_id": f"pi_{payment}"}
        self.request("admin", "PUT", f"/orders/{job.name.upper()}", order).raise_for_status()

    def see_through(self, user, job):
        if job.tool == REFUND:
            self.place_order(job)
        path, key = f"/conversations/{job.conversation}", {"Idempotency-Key": job.name}
        self.request(user, "POST", f"{path}/messages", {"text": job.text}, key).raise_for_status()
        job.is_accepted = True

        def request_in_queue(page):
            if page["state"] != "waiting":
                return None
            if "confirm" in job.plan:
                asked = [c for c in page["calls"] if "confirm" in c]
                return asked and {"call_id": asked[0]["id"], **asked[0]["confirm"]}
            queue = self.request("supervisor", "GET", "/approvals?state=pending").json()["items"]
            return next((r for r in queue if job_name(r["arguments"]) == job.name), None)

        def is_answered(page):
            answers = [m for m in page["messages"] if m["text"].startswith(f"{job.name}:")]
            is_owed = any("not yet paid" in str(c["result"]) for c in page["calls"])
            return answers and page["state"] == "idle" and not is_owed

        request = self.watch(user, job, request_in_queue)
        job.call = request["call_id"]
        with ThreadPoolExecutor(2) as racers:
            moves = zip(job.plan, ["supervisor", "supervisor2"], strict=False)
            list(racers.map(lambda move: self.make_move(user, job, request, *move), moves))
        self.watch(user, job, is_answered)
        job.is_finished = True

    def make_move(self, user, job, request, move, supervisor):
        body = {
            "decision": "reject" if move == "reject" else "approve",
            "digest": request["digest"],
        }
        if move == "edit":
            body["arguments"] = job.arguments(EDITED)
        if move in APPROVING:
            job.approval_sent_at = job.approval_sent_at or time.time()
        if move == "cancel":
            response = self.request(user, "POST", f"/calls/{job.call}/cancel")
        elif move == "confirm":
            body = {"digest": request["digest"]}
            response = self.request(user, "POST", f"/calls/{job.call}/confirm", body)
        else:
            path = f"/approvals/{request['id']}/decisions"
            response = self.request(supervisor, "POST", path, body)
        if response.is_success:
            job.accepted_moves.append(move)
        elif response.status_code != 409:
            response.raise_for_status()

    def watch(self, user, job, condition):
        path, deadline = f"/conversations/{job.conversation}", time.monotonic() + self.patience
        while time.monotonic() < deadline:
            time.sleep(0.4)
            page = self.request(user, "GET", path).raise_for_status().json()
            if found := condition(page):
                return found
            if page["state"] == "idle" and page["messages"][-1]["role"] == "notice":
                job.turns_retried += self.request(user, "POST", f"{path}/retry").is_success
        raise StuckError

    def request(self, user, method, path, body=None, headers=None):
        """Like any careful client: try again, on any server, until one gives a real answer."""
        headers = {"Authorization": f"Bearer {self.tokens[user]}", **(headers or {})}
        deadline = time.monotonic() + self.patience
        while time.monotonic() < deadline:
            url = f"{random.choice(self.urls)}/api/v1{path}"
            try:
                response = self.http.request(method, url, json=body, headers=headers)
                if not response.is_server_error:
                    return response
            except httpx2.TransportError:
                pass
            time.sleep(0.2)
        raise StuckError
