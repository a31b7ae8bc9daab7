"""A year of made-up but consistent audit events, inserted in bulk."""

import random
from datetime import timedelta
from uuid import UUID

from django.contrib.auth.models import Group
from django.db import transaction
from django.utils import timezone

from project.accounts.models import User
from project.audit.formats import HEADER
from project.audit.models import Event, Payload
from project.core.text import canonical, sha256

CYCLE = 15
READS = ["get_order_status", "list_recent_orders", "search_knowledge_base"]
WRITES = ["send_email", "create_ticket", "issue_refund"]
MODELS = ["anthropic:claude-sonnet-5-6", "openai:gpt-6-sol"]


def seed(size):
    """The first three cycles alone have the `rare` person, tool and model."""
    chance = random.Random(1)
    customers = [User.objects.create(username=f"customer{n}") for n in range(20)]
    approvers = [User.objects.create(username=f"approver{n}") for n in range(5)]
    rare = [User.objects.create(username=f"rare-{role}") for role in ["customer", "approver"]]
    User.objects.create(username="auditor").groups.add(Group.objects.get(name="Auditors"))
    cycles, year = size // CYCLE + 1, timedelta(days=365)
    start, events = timezone.now() - year, []
    for number in range(cycles):
        cast = [*map(chance.choice, [customers, approvers, WRITES, MODELS])]
        if number < 3:
            cast = [*rare, "rare_tool", "rare:model"]
        remark = "It is urgent." * (number % 250 == 0)
        remark += "It is overdue." * (number % (cycles // 25 + 1) == 1)
        events += cycle(chance, start + year * number / cycles, number, remark, *cast)
        if len(events) >= 15_000 or number == cycles - 1:
            insert(events)
            events = []


def cycle(chance, at, number, remark, customer, approver, tool, model):
    """A message, a read, and a write that is approved or, one time in ten, rejected."""
    conversation, read, write = (UUID(int=chance.getrandbits(128)) for _ in range(3))
    usage = {"model": model, "usd": "0.004", "input_tokens": 1900, "cache_read_tokens": 1500}
    usage |= {"output_tokens": 60, "seconds": 1.2, "snapshot": sha256("prompt")}
    order = {"order_id": f"ORD-{number}"}
    arguments = {"to": f"person{number}@example.com", "body": "Where is my order? " * 5, **order}
    arguments["body"] += remark
    shown = {"revision": 1, "digest": sha256(str(write))}
    needs = {"rule": "", "quorum": 1, "group": None, "uncertain": False}
    met = shown | {"requirements": [needs | {"approvers": [approver.pk]}]}
    approves = chance.random() < 0.9
    vote = shown | {"decision": "approve" if approves else "reject", "reason": ""}

    def proposal(kind, values):
        return {"tool_kind": kind, "model": model, "proposed": values, "arguments": values}

    ending = [
        ("call.approved", approver, write, met),
        ("call.running", None, write, met),
        ("call.succeeded", None, write, {"result": {"status": "sent"}}),
    ]
    refusal = [
        ("call.rejected", approver, write, {"result": {"error": {"message": "Rejected."}}}),
        *[("conversation.opened", approver, None, {})] * 2,
    ]
    story = [
        ("message.sent", customer, None, {"characters": 40}),
        ("model.requested", None, None, usage),
        ("call.proposed", customer, read, proposal("read", order)),
        ("call.running", None, read, {}),
        ("call.succeeded", None, read, {"result": {"status": "shipped", **order}}),
        ("model.requested", None, None, usage),
        ("call.proposed", customer, write, proposal("write", arguments)),
        ("request.revised", None, write, shown | {"arguments": arguments, "facts": {}}),
        ("call.awaiting_approval", None, write, shown | {"requirements": [needs]}),
        ("conversation.opened", approver, None, {}),
        ("request.voted", approver, write, vote),
        *(ending if approves else refusal),
        ("model.requested", None, None, usage),
    ]
    tools, pause = {read: chance.choice(READS), write: tool, None: ""}, chance.uniform(1, 25)
    for step, (kind, actor, call, details) in enumerate(story):
        details = details | {"actor": actor and actor.username, "subject": customer.username}
        when = at + timedelta(seconds=step * pause)
        header = [kind, when, tools[call], actor and actor.pk, None, call, conversation]
        yield header, customer.pk, f"{chance.getrandbits(128):032x}", details


@transaction.atomic
def insert(events):
    headers, payloads = [], []
    for header, subject_id, salt, details in events:
        text = canonical(details)
        headers.append(Event(**dict(zip(HEADER[1:], [*header, sha256(salt + text)], strict=True))))
        payloads.append(Payload(event=headers[-1], subject_id=subject_id, salt=salt, text=text))
    Event.objects.bulk_create(headers)
    Payload.objects.bulk_create(payloads)
