"""A search for any order of events that breaks promises 1 to 3.

The oracle is this file's own small account of who approved what. It is asked at the moment
of each effect, and shares no code with the gate.
"""

from collections import defaultdict
from contextlib import suppress
from decimal import Decimal

from django.contrib.auth.models import Group
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from approvals.actions.decide import decide
from approvals.models import ApprovalRequest, Rule
from assistant import tasks
from assistant.chat import actions
from assistant.models import Conversation, ToolCall
from project.core.errors import ActionError
from tests.support.driving import Chat, add_rule, hurry, request_for
from tests.support.model_server import call

SUPERVISORS = ["supervisor", "supervisor2", "admin"]
AMOUNTS = st.sampled_from([10, 20, 60, 70])


class Queue(RuleBasedStateMachine):
    calls = Bundle("calls")

    def __init__(self, people, model, world, tally):
        super().__init__()
        Conversation.objects.all().delete()
        Rule.objects.all().delete()
        world.reset()
        self.people, self.model, self.world, self.tally = people, model, world, tally
        # For amounts above 50: "deny", or a quorum. For those below 15: automatic or not.
        self.large, self.small_is_automatic = 1, False
        # By call: who approved each (amount, balance) that they were shown.
        self.approvals = defaultdict(lambda: defaultdict(set))
        self.as_proposed, self.closed, self.done = {}, set(), set()

    @rule(target=calls, requester=st.sampled_from(["customer", "admin"]), amount=AMOUNTS)
    def propose(self, requester, amount):
        chat = Chat(self.people[requester], self.model)
        self.model.reset()
        self.model.script(call("charge", amount=amount))
        chat.send(f"Charge {amount}")
        tasks.advance(chat.conversation.pk)
        (proposed,) = chat.calls
        if proposed.state == "refused":
            return multiple()
        if amount < 15 and self.small_is_automatic:
            self.as_proposed[proposed.pk] = (amount, self.world.balance)
        return proposed

    @rule(pending=calls, voter=st.sampled_from(SUPERVISORS))
    def approve_and_run(self, pending, voter):
        self.vote(pending, voter, "approve", None)
        self.execute(pending, crash=False)

    @rule(
        pending=calls,
        voter=st.sampled_from([*SUPERVISORS, "customer", "auditor"]),
        decision=st.sampled_from(["approve", "approve", "reject"]),
        edit=st.none() | AMOUNTS,
    )
    def vote(self, pending, voter, decision, edit):
        request = request_for(pending)
        shown = request.current
        with suppress(ActionError):
            decide(
                request,
                decision,
                actor=self.people[voter],
                digest=shown.digest,
                arguments=edit and {"amount": edit},
            )
            if decision == "reject":
                self.closed.add(pending.pk)
                return
            amount = Decimal(edit or shown.arguments["amount"])
            if amount != Decimal(shown.arguments["amount"]):
                self.approvals[pending.pk].clear()
            self.approvals[pending.pk][amount, Decimal(shown.facts["balance"])].add(voter)

    @rule(large=st.sampled_from(["deny", 1, 2, 2]), small_is_automatic=st.booleans())
    def change_rules(self, large, small_is_automatic):
        Rule.objects.all().delete()
        outcome = {"outcome": "deny"} if large == "deny" else {"quorum": large}
        add_rule(("arguments.amount", "above", "50"), tool="charge", **outcome)
        if small_is_automatic:
            add_rule(("arguments.amount", "below", "15"), tool="charge", outcome="automatic")
        self.large, self.small_is_automatic = large, small_is_automatic

    @rule()
    def change_facts(self):
        self.world.balance += 1

    @rule(pending=calls, by_cancelling=st.booleans())
    def cancel_or_expire(self, pending, by_cancelling):
        with suppress(ActionError):
            if by_cancelling:
                actions.cancel(pending, actor=pending.requester)
            else:
                ApprovalRequest.objects.filter(call=pending).update(expires_at=timezone.now())
            self.closed.add(pending.pk)

    @rule(pending=calls, crash=st.booleans())
    def execute(self, pending, crash):
        self.world.after = (lambda: 1 / 0) if crash else (lambda: None)
        tries = len(self.world.charge_tries)
        hurry()
        tasks.execute(pending.pk)
        if self.world.charge_tries[tries:]:
            assert self.world.charge_tries[tries:] == [str(pending.pk)]
            self.check_effect(pending, self.world.charges[str(pending.pk)])

    def check_effect(self, pending, amount):
        self.tally.append(amount)
        assert pending.pk not in self.closed | self.done
        if ToolCall.objects.get(pk=pending.pk).state in ("succeeded", "unknown"):
            self.done.add(pending.pk)
        what_ran = (amount, self.world.balance)
        if self.small_is_automatic and self.as_proposed.get(pending.pk) == what_ran:
            return
        eligible = set(SUPERVISORS) - {pending.requester.username}
        needed = self.large if amount > 50 else 1
        assert needed != "deny"
        assert len(self.approvals[pending.pk][what_ran] & eligible) >= needed

    @invariant()
    def no_call_denies_an_effect_or_claims_one_falsely(self):
        for pk, state in ToolCall.objects.values_list("pk", "state"):
            if str(pk) in self.world.charges:
                assert state in ("succeeded", "unknown", "approved")
            else:
                assert state != "succeeded"


def test_no_order_of_events_breaks_the_first_three_promises(people, model, world):
    people["admin"].groups.add(Group.objects.get(name="Supervisors"))
    tally = []

    run_state_machine_as_test(
        lambda: Queue(people, model, world, tally),
        settings=settings(
            max_examples=40, stateful_step_count=30, suppress_health_check=HealthCheck
        ),
    )

    assert min(tally) < 50 < max(tally), "The search never reached both kinds of effect."
