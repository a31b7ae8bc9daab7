"""The whole stack over HTTP: a cycle's time alone and in a crowd, and idle live streams."""

import asyncio
import itertools
import json
import math
import resource
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from statistics import median

import httpx2
import psutil

from tests.benchmarks import model
from tests.benchmarks.table import Row
from tests.support.deployment import Deployment
from tests.support.servers import processor_seconds

CROWDS = [50, 100, 200]
TARGETS = {50: 1.3, 100: 2}
CYCLES_EACH = 3
STREAMS = 1000
SIGN_EVERYONE_IN = """
import json
from django.test import Client
from project.accounts.models import User

def session(user):
    client = Client()
    client.force_login(user)
    return client.session.session_key

print(json.dumps({user.username: session(user) for user in User.objects.all()}))
"""

numbers = itertools.count()


class Person:
    """A client of the API that, like a page, looks again only when its live stream says so."""

    def __init__(self, http, session):
        self.http, self.has_news = http, asyncio.Event()
        self.signed_in = {"Cookie": f"sessionid={session}"}

    async def listen(self):
        while True:
            async with self.http.stream("GET", "/live/", headers=self.signed_in) as response:
                async for _ in httpx2.EventSource(response):
                    self.has_news.set()

    async def news(self):
        await self.has_news.wait()
        self.has_news.clear()

    async def api(self, method, path, body=None):
        response = await self.http.request(method, f"/api/v1{path}", json=body)
        return response.raise_for_status().json()

    async def cycles(self, count, delay):
        path = f"/conversations/{(await self.api('POST', '/conversations', {}))['id']}"
        return [await self.cycle(path, delay) for _ in range(count)]

    async def cycle(self, path, delay):
        started = time.monotonic()
        await self.api("POST", f"{path}/messages", {"text": model.message(next(numbers), delay)})
        # There can be no answer sooner than the model's own time.
        await asyncio.sleep(started + 3 * delay - time.monotonic())
        while True:
            await self.news()
            page = await self.api("GET", path)
            if page["state"] == "idle":
                assert page["messages"][-1]["text"] == model.ANSWER, page
                assert {call["state"] for call in page["calls"]} == {"succeeded"}, page
                return time.monotonic() - started

    async def approve_everything(self):
        while True:
            await self.news()
            queue = (await self.api("GET", "/approvals?state=pending"))["items"]
            await asyncio.gather(*map(self.approve, queue))

    async def approve(self, request):
        body = {"decision": "approve", "digest": request["digest"]}
        await self.api("POST", f"/approvals/{request['id']}/decisions", body)


class Site:
    def __init__(self, deployment):
        self.deployment, self.webs = deployment, itertools.cycle(deployment.webs)
        done = deployment.site.manage("shell", "-v0", "-c", SIGN_EVERYONE_IN)
        self.sessions = json.loads(done.stdout)

    @asynccontextmanager
    async def person(self, username):
        async with httpx2.AsyncClient(
            base_url=next(self.webs).url,
            headers={"Authorization": f"Bearer {self.deployment.tokens[username]}"},
            timeout=120,
            verify=False,
        ) as http:
            person = Person(http, self.sessions[username])
            listening = asyncio.create_task(person.listen())
            await person.news()
            try:
                yield person
            finally:
                listening.cancel()

    async def times(self, users, cycles, delay):
        """Every cycle's time, with all of the users starting at the same instant."""
        async with AsyncExitStack() as stack:
            names = ["supervisor", *(f"user{number}" for number in range(users))]
            supervisor, *people = [await stack.enter_async_context(self.person(n)) for n in names]
            # Any error, anyone's, ends the benchmark.
            async with asyncio.timeout(600), asyncio.TaskGroup() as group:
                approving = group.create_task(supervisor.approve_everything())
                each = await asyncio.gather(*(person.cycles(cycles, delay) for person in people))
                approving.cancel()
        return sorted(itertools.chain(*each))

    def spent(self):
        """Processor seconds so far. The rest is Redis, the model and the users."""
        made, machine = self.deployment, psutil.cpu_times()
        ours = {
            "workers": sum(processor_seconds(worker.pid) for worker in made.workers),
            "web": sum(processor_seconds(web.pid) for web in made.webs),
            "PostgreSQL": made.postgres.processor_seconds(),
        }
        return ours | {"the rest": machine.user + machine.system - sum(ours.values())}

    def profiled(self, users, cycles, delay):
        """The cycles' times, and the processor time that each took."""
        before, times = self.spent(), asyncio.run(self.times(users, cycles, delay))
        each = {name: (now - before[name]) / len(times) for name, now in self.spent().items()}
        return times, ", ".join(f"{name} {1000 * spent:.0f} ms" for name, spent in each.items())

    async def idle_streams(self):
        web, writers = self.deployment.webs[0], []
        web.kill()
        web.start()
        sessions = itertools.cycle(self.sessions.values())

        async def connect():
            reader, writer = await asyncio.open_connection("127.0.0.1", web.port)
            head = f"GET /live/ HTTP/1.1\r\nHost: localhost\r\nCookie: sessionid={next(sessions)}"
            writer.write(f"{head}\r\n\r\n".encode())
            await reader.readuntil(b"event: refresh")
            writers.append(writer)

        for _ in range(STREAMS // 20):
            await asyncio.gather(*(connect() for _ in range(20)))
        await asyncio.sleep(2)
        process = psutil.Process(web.pid)
        sockets = [c for c in process.net_connections() if c.status == psutil.CONN_ESTABLISHED]
        assert sum(c.laddr.port == web.port for c in sockets) == STREAMS
        pooled = sum(c.raddr.port == self.deployment.postgres.port for c in sockets)
        threads, megabytes = process.num_threads(), process.memory_info().rss / 1e6
        for writer in writers:
            writer.close()
        return Row(
            "1,000 idle live streams",
            f"{threads} threads, {pooled} pooled database connections, {megabytes:.0f} MB",
            "30 threads, no connection for each, 250 MB",
            threads <= 30 and pooled <= 20 and megabytes <= 250,
        )


def measure(variables, crowds=CROWDS):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    sizes = {"webs": 2, "workers": 2, "users": max(crowds), "durable": True}
    with tempfile.TemporaryDirectory() as folder, Deployment(folder, **sizes, **variables) as made:
        try:
            yield from _rows(Site(made), crowds)
        except Exception:
            for process in made.webs + made.workers:
                print(*[line for line in process.lines() if line["level"] != "INFO"][:3], sep="\n")
            raise


def _rows(site, crowds):
    asyncio.run(site.times(users=8, cycles=2, delay=0))

    times, profile = site.profiled(users=1, cycles=9, delay=0.5)
    alone = median(times)
    figures = f"{alone:.3f} s, {alone / 1.5:.3f}x the model's own time; CPU: {profile}"
    yield Row("A cycle over HTTP, 500 ms a call", figures, "1.08x", alone <= 1.08 * 1.5)

    alone = median(asyncio.run(site.times(users=1, cycles=CYCLES_EACH, delay=2)))
    for users in crowds:
        times, profile = site.profiled(users, CYCLES_EACH, delay=2)
        p95 = times[math.ceil(0.95 * len(times)) - 1]
        yield Row(
            f"{users} users at once, 2 s a call",
            f"p95 {p95:.2f} s, {p95 / alone:.2f}x a lone user's {alone:.2f} s;"
            f" median {median(times):.2f} s; no errors in {len(times)} cycles; CPU: {profile}",
            f"{TARGETS[users]}x, no errors" if users in TARGETS else "",
            p95 <= TARGETS.get(users, math.inf) * alone,
        )
    yield asyncio.run(site.idle_streams())
