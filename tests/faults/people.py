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
ASKED, EDITED = "As asked.", "As edited."
WRITES = {"send_email": "body", "create_ticket": "description"}
# What is done about a request, and how often. Two moves are made at the same instant.
PLANS = {
    ("approve",): 70,
    ("edit",): 5,
    ("reject",): 5,
    ("approve", "approve"): 8,
    ("approve", "reject"): 8,
    ("approve", "cancel"): 4,
}
JOBS_IN_A_CONVERSATION = 4


@dataclass
class Job:
    """One message that asks for one write. Its name is the write's subject."""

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
        return f"{self.name} {self.tool}"

    def arguments(self, text=ASKED):
        to = {"to": RECIPIENT} if self.tool == "send_email" else {}
        return {**to, "subject": self.name, WRITES[self.tool]: text}


def latest_turn(history):
    """The last message's job name and tool, and everything since."""
    start = max(index for index, item in enumerate(history) if item[0] == "user")
    return *history[start][1].split(), history[start:]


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
        return call(tool, **Job(name, tool, ()).arguments())
    if any(item[0] == "assistant" for item in turn):
        return say("Noted.")
    return say(f"{name}: {outcome}")


class StuckError(Exception):
    pass


class Traffic:
    def __init__(self, urls, tokens, *, seed, patience):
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
        return sum(bool({"approve", "edit"} & set(job.accepted_moves)) for job in self.jobs)

    def new_job(self):
        with self.lock:
            [plan] = self.random.choices(list(PLANS), list(PLANS.values()))
            self.jobs.append(Job(f"job-{len(self.jobs)}", self.random.choice(list(WRITES)), plan))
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

    def see_through(self, user, job):
        path, key = f"/conversations/{job.conversation}", {"Idempotency-Key": job.name}
        self.request(user, "POST", f"{path}/messages", {"text": job.text}, key).raise_for_status()
        job.is_accepted = True

        def request_in_queue(page):
            if page["state"] != "waiting":
                return None
            queue = self.request("supervisor", "GET", "/approvals?state=pending").json()["items"]
            return next((r for r in queue if r["arguments"]["subject"] == job.name), None)

        def is_answered(page):
            answers = [m for m in page["messages"] if m["text"].startswith(f"{job.name}:")]
            return answers and page["state"] == "idle"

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
        if move in ("approve", "edit"):
            job.approval_sent_at = job.approval_sent_at or time.time()
        if move == "cancel":
            response = self.request(user, "POST", f"/calls/{job.call}/cancel")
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
