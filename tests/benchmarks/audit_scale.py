"""How the audit pages, verification, exports and erasure grow with the record, on PostgreSQL.

    python -m tests.benchmarks.audit_scale [EVENTS]

Measures a record of 10,000 events and one of EVENTS (1,000,000), each on a server of its own.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

import django
import psutil

from tests.support.servers import Postgres, is_ours_to_set
from tests.support.site import ROOT

SMALL = 10_000
REPEATS = 10


def signed_in():
    from django.test import Client

    from project.accounts.models import User

    client, auditor = Client(SERVER_NAME="localhost"), User.objects.get(username="auditor")
    client.force_login(auditor)
    return client, auditor


def page_milliseconds(server):
    from django.utils import timezone

    from project.accounts.tokens import create_token
    from project.audit.models import CallSummary

    client, auditor = signed_in()
    today = timezone.localdate()
    month = f"since={today - timedelta(days=29)}&until={today}"
    old = CallSummary.objects.order_by("at")[100]
    pages = {
        "First page": "",
        "Deep page": f"?before={old.pk}",
        "Tool": "?tool=send_email",
        "Tool, rare": "?tool=rare_tool",
        "State": "?state=rejected",
        "State, with no match": "?state=awaiting_approval",
        "Requester": "?requester=customer3",
        "Requester, rare": "?requester=rare-customer",
        "Approver": "?approver=approver1",
        "Approver, rare": "?approver=rare-approver",
        "Model": "?model=openai:gpt-6-sol",
        "Model, rare": "?model=rare:model",
        "Dates": f"?since={today - timedelta(days=230)}&until={today - timedelta(days=200)}",
        "One call": f"calls/{old.pk}/",
        "Other events": "events/",
        "Overview, 30 days": "overview/",
        "Text with no match, 30 days": f"?q=nobody@example.org&{month}",
        "Text with no match": "?q=nobody@example.org",
        "Text, an old order": "?q=ORD-345",
        "Text, a rare name": "?q=rare-approver",
        "Text, in one request of 250": "?q=urgent",
        "The same, with Search all the rest": "?q=urgent&whole=1",
        "Text, in 25 requests at either size": "?q=overdue",
        "Text, common": "?q=shipped",
        "Text in other events, no match": "events/?q=nobody",
        "Text in other events, common": "events/?q=customer3",
        "Text with no match, of common words": "?q=my+shipped",
    }
    loads = {name: partial(client.get, f"/audit/{path}") for name, path in pages.items()}
    token = {"Authorization": f"Bearer {create_token(auditor, actor=None)}"}
    for name, query in [
        ("a rare tool", "scope=calls&tool=rare_tool"),
        ("an old order", "scope=calls&q=ORD-345"),
        ("a rare approver", "scope=calls&approver=rare-approver"),
        ("a rare person's other events", "scope=events&actor=rare-customer"),
    ]:
        form = dict(parse_qsl(query), format="csv")
        loads[f"Download CSV, of {name}"] = partial(client.post, f"/audit/export/?{query}", form)
        address = f"/api/v1/audit/export?{query}"
        loads[f"JSON Lines in the API, of {name}"] = partial(client.get, address, headers=token)
    return {f"{name} (ms)": milliseconds(server, load) for name, load in loads.items()}


def milliseconds(server, load):
    assert load().status_code == 200
    started = processor_seconds(server)
    for _ in range(REPEATS):
        assert b"".join(load())
    return (processor_seconds(server) - started) / REPEATS * 1000


def erasing_milliseconds(server):
    """Last, since they change the record."""
    from django.core.management import call_command

    from tests.benchmarks.commands import retain

    figures = {}
    for name, job in {
        "Erase a rare person": partial(
            call_command, "erase", "rare-customer", "--yes", stdout=sys.stderr
        ),
        "Retention, of a tenth of the record": retain(days=329),
        "Retention again, with nothing due": retain(days=329),
    }.items():
        started = processor_seconds(server)
        job()
        figures[f"{name} (ms)"] = (processor_seconds(server) - started) * 1000
    return figures


def processor_seconds(server):
    """This process's and PostgreSQL's. Unlike the clock, it ignores other work on the machine."""
    return time.process_time() + server.processor_seconds()


def command(name, *arguments, output):
    """The processor time and the most memory that one `audit` command takes."""
    with output.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, ROOT / "manage.py", "audit", *arguments], stdout=file
        )
        watched, most, seconds = psutil.Process(process.pid), 0, 0
        while process.poll() is None:
            with suppress(psutil.Error):
                most, seconds = max(most, watched.memory_info().rss), sum(watched.cpu_times()[:2])
            time.sleep(0.05)
    assert process.returncode == 0, output.read_text()[:2000]
    print(f"{name}: {seconds:.1f} CPU s, {most / 1e6:.0f} MB", file=sys.stderr)
    return {f"{name} (CPU s)": seconds, f"{name} (MB)": most / 1e6}


def measure(size):
    with Postgres() as server, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for variable in [variable for variable in os.environ if is_ours_to_set(variable)]:
            del os.environ[variable]
        os.environ.update(
            DJANGO_SETTINGS_MODULE="project.settings", DATABASE_URL=server.url, SAYSO_DATA_DIR=name
        )
        os.chdir(folder)
        django.setup()
        from django.core.management import call_command
        from django.db import connection

        from project.audit import keys, search
        from project.audit.models import Link, WordList
        from tests.benchmarks.audit_seed import seed

        call_command("migrate", verbosity=0)
        seed(size)
        connection.cursor().execute("ANALYZE")
        scratch, export = folder / "output", folder / "export.jsonl"
        first_page = partial(signed_in()[0].get, "/audit/")
        figures = {"First page, with nothing sealed (ms)": milliseconds(server, first_page)}
        figures |= command("Seal everything", "checkpoint", output=scratch)
        started = processor_seconds(server)
        while WordList.objects.count() < Link.objects.count() // search.BLOCK:
            search.extend()
        figures["Index everything (CPU s)"] = processor_seconds(server) - started
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
        figures = page_milliseconds(server) | figures
        print(size, figures, file=sys.stderr)
        figures |= command("Verify", "verify", output=scratch)
        figures |= command("Export", "export", output=export)
        offline = ["verify", export, "--public-key", keys.public_key()]
        figures |= command("Verify the export", *offline, output=scratch)
        figures |= command("Export calls as CSV", "export", "--format", "csv", output=scratch)
        figures |= command(
            "Export other events as CSV",
            "export",
            "--format",
            "csv",
            "--scope",
            "events",
            output=scratch,
        )
        figures |= erasing_milliseconds(server)
        connection.close_pool()
        return figures


def main():
    large = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    # A process for each size, since Django is set up once in each.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        before, after = pool.map(measure, [SMALL, large], chunksize=1)
    print(f"| | {SMALL:,} events | {large:,} | Ratio |\n|---|---|---|---|")
    for name, value in before.items():
        print(f"| {name} | {value:,.1f} | {after[name]:,.1f} | {after[name] / value:.1f} |")


if __name__ == "__main__":
    main()
