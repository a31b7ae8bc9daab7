"""One fault run: start everything, keep traffic flowing, inflict the faults, and judge."""

import itertools
import time
from contextlib import suppress

from tests.faults import chaos, people
from tests.faults.verdict import Verdict, judge
from tests.support import stripe_server
from tests.support.deployment import Deployment, Process, set_up
from tests.support.model_server import ModelServer
from tests.support.servers import MailServer, wait_for
from tests.support.site import DUE_WORK, ROOT, Site

PREPARE = f"""
from approvals.models import Rule
from project.accounts.models import Tenant, User

customer = User.objects.get(username="customer")
Tenant.objects.filter(pk=customer.tenant_id).update(external_id="{people.CUSTOMER_ID}")
rule = Rule.objects.create(name="Small", tool="issue_refund", outcome="requester", daily_cap=10**6)
rule.conditions.create(field="arguments.amount", operator="equals", value="{people.CONFIRMED}")
"""


class Bank(stripe_server.StripeServer):
    """It leaves every fourth refund pending for a moment."""

    def __init__(self):
        super().__init__()
        self.first_status = lambda: "pending" if len(self.refunds) % 4 == 3 else "succeeded"

    def get(self, *arguments):
        for refund in self.refunds:
            if refund["status"] == "pending" and refund["created"] < time.time() - 2:
                refund["status"] = "succeeded"
        return super().get(*arguments)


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
        return self.site.query(sql)


def run(
    folder,
    faults,
    *,
    approvals=0,
    seed=0,
    users=8,
    embedded=False,
    broken=(),
    patience=180,
    report=lambda line: None,
):
    """Inflict every one of `faults`, and go round them again until there are enough approvals.

    `broken` names modules here that each break the code under test.
    """
    verdict = Verdict()
    with ModelServer() as model, MailServer() as smtp, Bank() as stripe:
        model.responder = people.respond
        variables = {
            **model.env,
            "EMAIL_URL": smtp.url,
            "DJANGO_SETTINGS_MODULE": "tests.faults.settings",
            "FAULT_HOOKS": " ".join([*broken, "traps"]),
            "FAULT_STRIPE_URL": stripe.url,
            "SAYSO_STRIPE_KEY": stripe_server.KEY,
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
            stack.site.manage("shell", "-v0", "-c", PREPARE)
            with people.Traffic(
                urls, stack.tokens, stripe, seed=seed, patience=patience
            ) as traffic:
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
            judge(verdict, traffic.jobs, stack.query, smtp, stripe, model)
            for process in stack.webs + stack.workers:
                verdict.check(process.popen.poll() is None, "stuck", f"{process.name} has died")
    return verdict


def _let_late_work_end(stack, patience):
    due = f"{DUE_WORK} UNION ALL SELECT call_id FROM helpdesk_refund WHERE paid_at IS NULL"
    # Whatever is left, the verdict names.
    with suppress(AssertionError):
        wait_for(lambda: not stack.query(due), patience)
