"""The production size: web and worker processes of their own, on PostgreSQL and Redis."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing

import httpx2
import psutil
import psycopg

from tests.support.servers import Postgres, Redis, free_port, is_listening, wait_for
from tests.support.site import PASSWORD, ROOT, Site

SET_UP = """
import json
from django.core.management import call_command
from approvals.models import Rule
from project.operations import sample
from project.accounts.models import User
from project.accounts.tokens import create_token

call_command("migrate", verbosity=0)
sample.add_once({password!r})
Rule.objects.all().delete()
customer = User.objects.get(username="customer")
User.objects.bulk_create(
    User(username=f"user{{n}}", email=f"user{{n}}@example.com", tenant=customer.tenant)
    for n in range({users})
)
print(json.dumps({{u.username: create_token(u, actor=None) for u in User.objects.all()}}))
"""


def set_up(site, users=0):
    """Migrate, and add the samples and `user0` onwards, with no rules. Gives everyone's token."""
    site.skip_migrating()
    done = site.manage("shell", "-v0", "-c", SET_UP.format(password=PASSWORD, users=users))
    return json.loads(done.stdout.splitlines()[-1])


class Process:
    """A `serve` or a `worker`, which can be started again as it was."""

    def __init__(self, site, name, command, **variables):
        self.site, self.name, self.variables = site, name, variables
        self.port = free_port() if command == "serve" else None
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = [command, "--port", str(self.port)] if self.port else [command]
        self.log = site.folder / f"{name}.log"
        self.log.touch()

    @property
    def pid(self):
        return self.popen.pid

    def spawn(self):
        self.logged = self.log.stat().st_size
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(
                [sys.executable, "-u", ROOT / "manage.py", *self.arguments],
                env=self.site.env | self.variables,
                cwd=self.site.folder,
                stdout=log,
                stderr=log,
            )
        return self

    def is_up(self):
        with self.log.open("rb") as log:
            log.seek(self.logged)
            said = log.read().decode(errors="replace")
        assert self.popen.poll() is None, f"{self.name} has ended:\n{said[-3000:]}"
        return is_listening(self.port) if self.port else "The worker is running" in said

    def is_frozen(self):
        return psutil.Process(self.pid).status() == psutil.STATUS_STOPPED

    def start(self):
        self.spawn()
        wait_for(self.is_up, seconds=180)
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def lines(self):
        """What it has logged as JSON."""
        whole = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if line.startswith("{")]


class Deployment:
    def __init__(self, folder, *, webs=1, workers=1, users=0, durable=False, **variables):
        self.postgres, self.redis = Postgres(durable=durable), Redis()
        addresses = {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        self.site = Site(folder, PYTHONPATH=str(ROOT), **addresses, **variables)
        self.webs = [Process(self.site, f"web{n}", "serve") for n in range(webs)]
        self.workers = [Process(self.site, f"worker{n}", "worker") for n in range(workers)]
        self.users = users
        self.clients = {}

    def __enter__(self):
        with ExitStack() as self.stack:
            self.stack.enter_context(self.postgres)
            self.stack.enter_context(self.redis)
            self.tokens = set_up(self.site, self.users)
            for process in self.webs + self.workers:
                self.stack.callback(process.spawn().kill)
            for process in self.webs + self.workers:
                wait_for(process.is_up, seconds=180)
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *exc_info):
        self.stack.close()

    def api(self, username):
        if username not in self.clients:
            headers = {"Authorization": f"Bearer {self.tokens[username]}"}
            client = httpx2.Client(
                base_url=f"{self.webs[0].url}/api/v1", headers=headers, timeout=60
            )
            self.clients[username] = self.stack.enter_context(closing(client))
        return self.clients[username]

    def query(self, sql, *parameters):
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            return connection.execute(sql, parameters or None).fetchall()


def ask(client, text, **headers):
    """Start a conversation with this message. Gives its path."""
    path = "/conversations/" + client.post("/conversations", json={}).json()["id"]
    client.post(f"{path}/messages", json={"text": text}, headers=headers).raise_for_status()
    return path


def at_rest(client, path):
    def page():
        found = client.get(path).raise_for_status().json()
        return found["state"] != "working" and found

    return wait_for(page, seconds=90)


def decide(supervisor, call, decision="approve"):
    pending = supervisor.get("/approvals?state=pending").json()["items"]
    [request] = [item for item in pending if item["call_id"] == call["id"]]
    body = {"decision": decision, "digest": request["digest"]}
    supervisor.post(f"/approvals/{request['id']}/decisions", json=body).raise_for_status()


def sign_in(browser, username, **headers):
    """Post the sign-in form with an HTTP client, which keeps the cookies."""
    browser.get("/accounts/login/", headers=headers).raise_for_status()
    form = {
        "login": username,
        "password": PASSWORD,
        "csrfmiddlewaretoken": browser.cookies["csrftoken"],
    }
    return browser.post("/accounts/login/", data=form, headers=headers)


def events(response):
    """The names and data of a live stream's events, as they come."""
    return ((event.event, json.loads(event.data)) for event in httpx2.EventSource(response))
