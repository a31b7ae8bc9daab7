"""One fault run: start everything, keep traffic flowing, inflict the faults, and judge."""

import itertools
import sqlite3
import time
from contextlib import closing, suppress

from tests.faults import chaos, people
from tests.faults.verdict import Verdict, judge
from tests.support.deployment import Deployment, Process, set_up
from tests.support.model_server import ModelServer
from tests.support.servers import MailServer, wait_for
from tests.support.site import ROOT, Site


class Embedded:
    """The embedded size, in the shape of a `Deployment`."""

    def __init__(self, folder, *, users, **variables):
        self.site, self.users = Site(folder, PYTHONPATH=str(ROOT), **variables), users
        self.webs, self.workers = [Process(self.site, "server", "serve")], []

    def __enter__(self):
        self.tokens = set_up(self.site, self.users)
        self.webs[0].start()
        return self

    def __exit__(self, *exc_info):
        self.webs[0].kill()

    def query(self, sql):
        with closing(sqlite3.connect(self.site.database)) as connection:
            return connection.execute(sql).fetchall()


def run(
    folder,
    faults,
    *,
    approvals=0,
    seed=0,
    users=8,
    embedded=False,
    with_claim=True,
    patience=180,
    report=lambda line: None,
):
    """Inflict every one of `faults`, and go round them again until there are enough approvals."""
    verdict = Verdict()
    with ModelServer() as model, MailServer() as smtp:
        model.responder = people.respond
        variables = {
            **model.env,
            "EMAIL_URL": smtp.url,
            "DJANGO_SETTINGS_MODULE": "tests.faults.settings",
            "FAULT_HOOKS": "traps" if with_claim else "traps without_claim",
            "SAYSO_LEASE_SECONDS": str(chaos.LEASE_SECONDS),
            "SAYSO_TOOL_SECONDS": str(chaos.TOOL_SECONDS),
            "SAYSO_MESSAGES_PER_MINUTE": "100000",
            "SAYSO_USER_DAILY_TOKENS": str(10**12),
            "SAYSO_SITE_DAILY_TOKENS": str(10**12),
        }
        if embedded:
            stack = Embedded(folder, users=users, **variables)
        else:
            stack = Deployment(folder, webs=2, workers=2, users=users, durable=True, **variables)
        with stack:
            urls = [web.url for web in stack.webs]
            with people.Traffic(urls, stack.tokens, seed=seed, patience=patience) as traffic:
                trouble, started = chaos.Chaos(stack, smtp, traffic, seed=seed), time.monotonic()
                for number, (fault, point) in enumerate(itertools.cycle(faults), 1):
                    try:
                        trouble.inflict(fault, point)
                    except AssertionError as error:
                        verdict.check(False, "stuck", f"During {fault}: {error}")
                        break
                    verdict.faults[fault.replace("_", " ") + (", aimed" if point else "")] += 1
                    progress = f"{time.monotonic() - started:4.0f} s, {traffic.approvals} approvals"
                    report(f"{progress}. Fault {number}: {fault} {point or ''}")
                    if number >= len(faults) and traffic.approvals >= approvals:
                        break
            _let_late_work_end(stack, patience)
            judge(verdict, traffic.jobs, stack.query, smtp, model)
            for process in stack.webs + stack.workers:
                verdict.check(process.popen.poll() is None, "stuck", f"{process.name} has died")
    return verdict


def _let_late_work_end(stack, patience):
    due = " UNION ALL ".join(
        f"SELECT id FROM assistant_{table} WHERE due_at IS NOT NULL"
        for table in ["toolcall", "conversation"]
    )
    # Whatever is left, the verdict names.
    with suppress(AssertionError):
        wait_for(lambda: not stack.query(due), patience)
