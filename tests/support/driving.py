"""Driving the real actions and tasks in this process, one wake-up at a time."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connections
from django.db.models.functions import Now

from approvals.actions.decide import decide
from approvals.models import ApprovalRequest, Rule, Vote
from approvals.requests import deadlines
from assistant import tasks
from assistant.chat import access, actions
from assistant.models import Conversation, Entry, ToolCall
from project.audit.models import Event


def settle():
    """Do what the workers would, until nothing is due."""
    deadlines.enforce()
    for _ in range(200):
        calls = ToolCall.objects.filter(due_at__lte=Now()).order_by("due_at", "index")
        if call := calls.first():
            tasks.execute(str(call.pk))
        elif conversation := Conversation.objects.filter(due_at__lte=Now()).first():
            tasks.advance(str(conversation.pk))
        else:
            return
    raise AssertionError("The work never ends.")


def hurry():
    """Let every lease and every pause before a retry run out."""
    for model in (ToolCall, Conversation):
        model.objects.exclude(due_at=None).update(due_at=Now())


def together(*jobs):
    """Run the jobs at the same instant. Gives each one's result, or what it raised."""
    barrier = threading.Barrier(len(jobs))

    def run(job):
        barrier.wait()
        try:
            return job()
        except Exception as error:
            return error
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def state(stored):
    stored.refresh_from_db()
    return stored.state


def recorded(kind):
    """The details of each audit event of this kind, oldest first."""
    return [event.details for event in Event.objects.filter(kind=kind).order_by("pk")]


def request_for(call):
    return ApprovalRequest.objects.select_related("call", "revision").get(call=call)


def vote(call, actor, decision=Vote.Decision.APPROVE, **options):
    """Decide on what the queue shows now. Nothing runs until `settle`."""
    request = request_for(call)
    return decide(request, decision, actor=actor, **{"digest": request.current.digest, **options})


def approve(call, actor, **options):
    vote(call, actor, **options)
    settle()
    call.refresh_from_db()


def reject(call, actor, reason=""):
    vote(call, actor, Vote.Decision.REJECT, reason=reason)
    settle()
    call.refresh_from_db()


def add_rule(*conditions, **fields):
    """A rule, with conditions given as (field, operator, value)."""
    rule = Rule.objects.create(**{"name": f"Rule {Rule.objects.count() + 1}", **fields})
    for field, operator, value in conditions:
        rule.conditions.create(field=field, operator=operator, value=value)
    return rule


def results(seen):
    """The tool results in one request to the model, parsed."""
    return [json.loads(item[1]) for item in seen.history if item[0] == "result"]


class Chat:
    """One person's conversation with the scripted model."""

    def __init__(self, user, model):
        self.user, self.model = user, model
        self.conversation = actions.start_conversation(actor=user)

    def send(self, text, **options):
        return actions.send_message(self.conversation, text, actor=self.user, **options)

    def ask(self, text, *replies):
        """Send a message, have the model give `replies`, and work until idle or paused."""
        self.model.script(*replies)
        self.send(text)
        settle()

    def propose(self, reply, text="Please do it."):
        """The one call that `reply` makes."""
        self.ask(text, reply)
        return self.calls[-1]

    @property
    def state(self):
        return access.with_state(Conversation.objects).get(pk=self.conversation.pk).state

    @property
    def calls(self):
        return list(self.conversation.calls.order_by("step", "index"))

    @property
    def shown(self):
        """The texts that the user sees, in order."""
        placed = self.conversation.entries.exclude(position=None).order_by("position")
        return list(placed.exclude(text="").values_list("text", flat=True))

    @property
    def notices(self):
        notices = self.conversation.entries.filter(kind=Entry.Kind.NOTICE).order_by("position")
        return list(notices.values_list("notice", flat=True))
