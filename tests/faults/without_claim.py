"""Loaded like `traps`: takes out the claim on a write, to show that the run notices.

An approved write is still checked against its approval, but `running` and `began` are no
longer committed before its effect, unless it is a refund. That is how a loop that stores only
results behaves.
"""

from django.db import transaction

from assistant.calls import execution, proposals, states
from assistant.calls.gate import gate


def start_without_claiming(call, tool, start=execution._start):
    if tool.name == "issue_refund":
        return start(call, tool)
    _, facts = proposals.read_again(call, tool)
    with transaction.atomic():
        return facts if gate().clearance(states.lock(call), tool, facts) else None


execution._start = start_without_claiming
