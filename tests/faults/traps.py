"""Loaded into the processes under test: freezes one at a chosen point.

The run sets a trap by making a file with the point's name. The first process to reach that
point renames the file to its own id and stops dead, and the run then does what it likes.
"""

import os
import signal

from django.conf import settings
from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver

from assistant.helpdesk.models import Transfer
from assistant.helpdesk.paying import sdk
from assistant.models import Entry, ToolCall
from assistant.tools import executor
from project.audit.models import Event
from project.runtime import leases

FOLDER = settings.SAYSO_DATA_DIR / "traps"


def reach(point):
    try:
        (FOLDER / point).rename(FOLDER / f"sprung by {os.getpid()}")
    except FileNotFoundError:
        return
    signal.raise_signal(signal.SIGSTOP)


def around_commit(name):
    reach(f"before {name}")
    # Ahead of the transaction's own callbacks, so that a kill here loses their wake-ups.
    callback = (set(), lambda: reach(f"after {name}"), False)
    transaction.get_connection().run_on_commit.insert(0, callback)


@receiver(post_save, sender=Event)
def on_event(instance, **kwargs):
    around_commit(instance.kind)
    if instance.tool:
        around_commit(f"{instance.kind} of {instance.tool}")


@receiver(post_save, sender=Entry)
def on_entry(instance, **kwargs):
    around_commit(f"the {instance.kind} entry")


def kept(row, kept=leases.kept):
    other = "a refund" if isinstance(row, Transfer) else "a conversation"
    reach(f"after claiming {row.tool if isinstance(row, ToolCall) else other}")
    return kept(row)


def run(tool, *arguments, run=executor.run):
    reach(f"before the effect of {tool.name}")
    result = run(tool, *arguments)
    reach(f"after the effect of {tool.name}")
    return result


def send(*arguments, send=sdk.send):
    reach("before the effect at Stripe")
    made = send(*arguments)
    reach("after the effect at Stripe")
    return made


leases.kept, executor.run, sdk.send = kept, run, send
