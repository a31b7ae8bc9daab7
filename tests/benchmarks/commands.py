"""The commands and retention, as jobs for `scale`. Each is given the same work at both sizes."""

import io
import time
import tracemalloc
from itertools import count

from django.core.management import call_command
from django.test import override_settings

from assistant.chat import actions
from assistant.helpdesk import sample
from assistant.helpdesk.models import Ticket
from assistant.privacy import retention
from project.accounts.models import User
from project.core.migrating import prepare_database
from project.operations import startup
from tests.benchmarks import model
from tests.benchmarks.in_process import Sayso
from tests.support.copies import add_expired

RUNS = 3
numbers = count()


def command(*lines, **settings):
    def run():
        with override_settings(**settings):
            for line in lines:
                call_command(*line.split(), stdout=io.StringIO(), stderr=io.StringIO())

    return run


def start_up():
    prepare_database(migrate=True)
    startup.check_secret_key()
    startup.check_not_restored()


def erase():
    """Each time, someone with one conversation, one approved request and one ticket."""
    leaving = []
    for _ in range(RUNS):
        chat, name = Sayso(), f"leaving{next(numbers)}"
        chat.customer = User.objects.create(username=name, email=f"{name}@example.com")
        chat.conversation = actions.start_conversation(actor=chat.customer)
        chat.cycle(model.message(name))
        Ticket.objects.create(requester=chat.customer, subject="Late")
        leaving.append(command(f"erase {name} --yes"))
    return lambda: leaving.pop()()


def retain(days):
    return override_settings(SAYSO_RETENTION_DAYS=days)(retention.apply)


def retain_expired(request):
    """Each time, the oldest 300 of these conversations are due."""
    runs = []
    for days in range(10, 10 + 10 * RUNS, 10):
        first = 500_000 + 300 * next(numbers)
        add_expired(request, range(first, first + 300), days_ago=days + 1)
        runs.append(retain(days))
    return lambda: runs.pop()()


def jobs(request):
    return {
        "The start of `serve`, `worker` and `demo`": start_up,
        "`setup`": command("setup --no-input", SAYSO_MODEL=""),
        "`token`": command("token customer2"),
        "`tools check`": command("tools check", SAYSO_TOOLS=[]),
        "`rekey`": command("rekey"),
        "`audit checkpoint`": command("audit checkpoint"),
        "`eval --export-drafts`": command("eval --export-drafts"),
        "`import`, of the sample orders": command(f"import {sample.FILES / 'orders.csv'}"),
        "`erase`": erase(),
        "Retention, with nothing due": retain(365),
        "Retention, of 300 conversations": retain_expired(request),
        "`writes pause` and `resume`": command("writes pause", "writes resume"),
        "`after_restore`": command("after_restore", "writes resume"),
    }


def cost(job):
    """Milliseconds, and the most megabytes that Python holds for it. Tracing slows its own run."""
    tracemalloc.start()
    job()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = []
    for _ in range(RUNS - 1):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return 1000 * min(times), most / 1e6
