"""How the audit pages, verification and export grow with the record, on PostgreSQL.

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
from pathlib import Path

import django
import psutil

from tests.support.servers import Postgres, is_ours_to_set
from tests.support.site import ROOT

SMALL = 10_000
REPEATS = 10


def page_milliseconds(server):
    from django.test import Client
    from django.utils import timezone

    from project.accounts.models import User
    from project.audit.models import CallSummary

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username="auditor"))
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
        "Text, common": "?q=shipped",
        "Text in other events, no match": "events/?q=nobody",
        "Text in other events, common": "events/?q=customer3",
        "Text with no match, of common words": "?q=my+shipped",
    }
    figures = {}
    for name, path in pages.items():
        assert client.get(f"/audit/{path}").status_code == 200
        started = processor_seconds(server)
        for _ in range(REPEATS):
            client.get(f"/audit/{path}")
        figures[f"{name} (ms)"] = (processor_seconds(server) - started) / REPEATS * 1000
    return figures


def processor_seconds(server):
    """This process's and PostgreSQL's. Unlike the clock, it ignores other work on the machine."""
    postmaster = psutil.Process(int(Path(server.folder, "postmaster.pid").read_text().split()[0]))
    seconds = time.process_time()
    for process in [*postmaster.children(), postmaster]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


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
        figures = command("Seal everything", "checkpoint", output=scratch)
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
