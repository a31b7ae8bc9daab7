"""A search for any order of events that breaks promises 1 to 3.

The oracle is this file's own small account of who approved what. It is asked at the moment
of each effect, and shares no code with the gate.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.test import override_settings
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    initialize,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from approvals.actions.decide import decide
from approvals.actions.settle_unknown import settle
from approvals.actions.withdraw import withdraw
from approvals.models import ApprovalRequest, Rule
from approvals.requests import deadlines, rereading
from assistant import tasks
from assistant.chat import actions
from assistant.models import Conversation, ToolCall
from assistant.tools import Effect
from project.accounts.models import User
from project.core.errors import ActionError
from tests.support import tools
from tests.support.driving import Chat, add_rule, hurry, request_for, state
from tests.support.model_server import call

SUPERVISORS = ["supervisor", "supervisor2", "admin"]
AMOUNTS = st.sampled_from([10, 12, 20, 60, 70])
# For amounts above 50: "deny", a quorum, or one approval from Finance.
LARGE = st.sampled_from(["finance", 1, 2, "deny"])
# For those below 15.
SMALL = st.sampled_from(["requester", "automatic", None])


def person(name):
    return User.objects.get(username=name)


class Queue(RuleBasedStateMachine):
    calls = Bundle("calls")

    def __init__(self, model, world, finance, tally):
        super().__init__()
        Conversation.objects.all().delete()
        world.reset()
        self.model, self.world, self.finance, self.tally = model, world, finance, tally
        self.groups = {}
        for name in SUPERVISORS:
            self.change_group(name, "Finance" if name == "supervisor" else "Supervisors")
        # By call: who approved each (amount, balance) that they were shown.
        self.approvals = defaultdict(lambda: defaultdict(set))
        # By call: the (amount, balance) that a rule approved, or that its requester confirmed.
        self.unseen, self.confirmed = {}, {}
        self.closed, self.done, self.settled_not_done = set(), set(), set()

    @initialize(target=calls, large=LARGE, small=SMALL)
    def start(self, large, small):
        self.change_rules(large, small)
        first = [self.propose("customer", amount) for amount in (10, 60)]
        return multiple(*(proposed for proposed in first if isinstance(proposed, ToolCall)))

    @rule(target=calls, requester=st.sampled_from(["customer", "admin"]), amount=AMOUNTS)
    def propose(self, requester, amount):
        chat = Chat(person(requester), self.model)
        self.model.reset()
        self.model.script(call("charge", amount=amount))
        chat.send(f"Charge {amount}")
        tasks.advance(chat.conversation.pk)
        (proposed,) = chat.calls
        if proposed.state == "refused":
            return multiple()
        if amount < 15 and self.small == "automatic":
            self.unseen[proposed.pk] = (amount, self.world.balance)
        return proposed

    @rule(
        pending=calls,
        voters=st.permutations(SUPERVISORS),
        count=st.integers(0, 3),
        crash=st.booleans(),
    )
    def approve_and_run(self, pending, voters, count, crash):
        self.confirm(pending, pending.requester.username)
        for voter in voters[count:]:
            self.vote(pending, voter, "approve", None)
        self.execute(pending, crash)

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
            arguments = edit and {"amount": edit}
            decide(request, decision, actor=person(voter), digest=shown.digest, arguments=arguments)
            if decision == "reject":
                self.closed.add(pending.pk)
                return
            amount = Decimal(edit or shown.arguments["amount"])
            if amount != Decimal(shown.arguments["amount"]):
                self.approvals[pending.pk].clear()
            self.approvals[pending.pk][amount, Decimal(shown.facts["balance"])].add(voter)

    @rule(pending=calls, name=st.sampled_from(["customer", "admin", "supervisor"]))
    def confirm(self, pending, name):
        shown = request_for(pending).current
        with suppress(ActionError):
            actions.confirm(ToolCall.objects.get(pk=pending.pk), shown.digest, actor=person(name))
            if name == pending.requester.username:
                seen = (Decimal(shown.arguments["amount"]), Decimal(shown.facts["balance"]))
                self.confirmed[pending.pk] = seen

    @rule(pending=calls, voter=st.sampled_from(SUPERVISORS))
    def withdraw(self, pending, voter):
        with suppress(ActionError):
            withdraw(request_for(pending), actor=person(voter))
            for voters in self.approvals[pending.pk].values():
                voters.discard(voter)

    @rule(large=LARGE, small=SMALL)
    def change_rules(self, large, small):
        Rule.objects.all().delete()
        outcomes = {"deny": {"outcome": "deny"}, "finance": {"approver_group": self.finance}}
        fields = outcomes.get(large, {"quorum": large})
        add_rule(("arguments.amount", "above", "50"), tool="charge", **fields)
        if small:
            add_rule(("arguments.amount", "below", "15"), tool="charge", outcome=small)
        self.large, self.small = large, small

    @rule(name=st.sampled_from(SUPERVISORS), group=st.sampled_from(["Finance", "Supervisors", ""]))
    def change_group(self, name, group):
        person(name).groups.set(Group.objects.filter(name=group))
        self.groups[name] = group
        deadlines.enforce()

    @rule(pending=calls, is_noticed=st.booleans())
    def change_facts(self, pending, is_noticed):
        self.world.balance += 1
        if is_noticed:
            rereading.reread(pending.pk)

    @rule(pending=calls, by_cancelling=st.booleans())
    def cancel_or_expire(self, pending, by_cancelling):
        with suppress(ActionError):
            if by_cancelling:
                actions.cancel(pending, actor=pending.requester)
            else:
                ApprovalRequest.objects.filter(call=pending).update(expires_at=timezone.now())
            self.closed.add(pending.pk)

    @rule(pending=calls, voter=st.sampled_from(SUPERVISORS), was_done=st.booleans())
    def settle(self, pending, voter, was_done):
        with suppress(ActionError):
            settle(request_for(pending), was_done=was_done, note="Checked.", actor=person(voter))
            self.tally["settled"] += 1
            self.closed.add(pending.pk)
            if not was_done:
                self.settled_not_done.add(pending.pk)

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
        assert pending.pk not in self.closed | self.done
        if tools.charge.effect == Effect.OUTSIDE or state(pending) in ("succeeded", "unknown"):
            self.done.add(pending.pk)
        what_ran = (amount, self.world.balance)
        if self.small == "automatic" and self.unseen.get(pending.pk) == what_ran:
            return
        if self.small == "requester" and amount < 15 and self.confirmed.get(pending.pk) == what_ran:
            self.tally["confirmed"] += 1
            return
        needed = self.large if amount > 50 else 1
        assert needed != "deny"
        accepted = ["Finance"] if needed == "finance" else ["Finance", "Supervisors"]
        eligible = {name for name, group in self.groups.items() if group in accepted}
        voters = self.approvals[pending.pk][what_ran] & eligible - {pending.requester.username}
        assert len(voters) >= (1 if needed == "finance" else needed)
        self.tally["large" if amount > 50 else "small"] += 1

    @invariant()
    def no_call_denies_an_effect_or_claims_one_falsely(self):
        for pk, now in ToolCall.objects.exclude(pk__in=self.settled_not_done).values_list(
            "pk", "state"
        ):
            if str(pk) in self.world.charges:
                assert now in ("succeeded", "unknown", "approved")
            else:
                assert now != "succeeded"


@override_settings(SAYSO_MESSAGES_PER_MINUTE=100_000)
@pytest.mark.parametrize("effect", [Effect.OUTSIDE, Effect.IDEMPOTENT])
def test_no_order_of_events_breaks_the_first_three_promises(
    model, world, finance, monkeypatch, effect
):
    monkeypatch.setitem(vars(tools.charge), "effect", effect)
    tally = Counter()

    run_state_machine_as_test(
        lambda: Queue(model, world, finance, tally),
        settings=settings(
            max_examples=25, stateful_step_count=20, suppress_health_check=HealthCheck
        ),
    )

    wanted = {"small", "large", "confirmed", *(["settled"] if effect == Effect.OUTSIDE else [])}
    assert wanted <= set(tally), f"The search did not reach every kind of ending: {tally}"
    call_command("audit", "verify")
