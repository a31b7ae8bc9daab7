"""The production size, from outside: one web process and one small worker."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest
import redis

from project.runtime.pools import QUEUES
from tests.support.deployment import Deployment, Process, ask, at_rest, decide, events, sign_in
from tests.support.model_server import call, say
from tests.support.servers import wait_for

pytestmark = pytest.mark.slow

THREADS = 2


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, model_server):
    variables = {
        "SAYSO_TOOLS": "tests.support.tools",
        "SAYSO_MODEL_THREADS": str(THREADS),
        "SAYSO_MESSAGES_PER_MINUTE": "1000",
    }
    with Deployment(tmp_path_factory.mktemp("site"), **variables, **model_server.env) as running:
        yield running


@pytest.fixture
def customer(deployment, model):
    return deployment.api("customer")


@pytest.fixture
def cycle(deployment, customer, model, request):
    """Asks for a write, approves it, and checks that it ran and was answered."""

    def run():
        model.script(call("add_company", name=request.node.name), say("Added."))
        path = ask(customer, "Add it.")
        decide(deployment.api("supervisor"), at_rest(customer, path)["calls"][0])
        page = at_rest(customer, path)
        assert [made["state"] for made in page["calls"]] == ["succeeded"]
        assert page["messages"][-1]["text"] == "Added."

    return run


@contextmanager
def live(deployment):
    with httpx2.Client(base_url=deployment.webs[0].url, timeout=60) as browser:
        assert sign_in(browser, "customer").status_code == 302
        with browser.stream("GET", "/live/") as response:
            stream = events(response)
            assert next(stream) == ("refresh", {})
            yield stream


def readiness(deployment):
    response = httpx2.get(f"{deployment.webs[0].url}/readyz", timeout=60)
    return response.status_code, response.json()


def is_consuming(deployment):
    with redis.Redis.from_url(deployment.redis.url) as client:
        commands = [connection["cmd"] for connection in client.client_list()]
    return commands.count("brpop") == len(QUEUES) and {"subscribe", "ping"} & set(commands)


def test_an_approved_write_runs_in_a_worker(deployment, cycle):
    cycle()
    assert readiness(deployment) == (200, {"database": True, "redis": True})


def test_a_page_hears_from_a_worker_in_another_process(deployment, customer, model):
    model.script(say("Hello."))
    with live(deployment) as stream:
        path = ask(customer, "Hi")
        at_rest(customer, path)
        # Once from the web process, for the message, and twice from the worker.
        heard = [next(stream) for _ in range(3)]
    assert [data["id"] for _, data in heard] == [path.rpartition("/")[2]] * 3


def test_a_request_can_be_followed_into_the_worker_and_no_argument_is_logged(
    deployment, customer, model
):
    model.script(call("look_up", key="private-key"), say("Found."))
    at_rest(customer, ask(customer, "private-text", **{"X-Request-ID": "followed-request"}))

    def followed(process):
        return [
            line for line in process.lines() if line.get("correlation_id") == "followed-request"
        ]

    [web], [worker] = deployment.webs, deployment.workers
    assert [line["status"] for line in followed(web)] == [202]
    wait_for(lambda: followed(worker))
    assert "assistant.tasks.advance" in {line["task"] for line in followed(worker)}
    logged = web.log.read_text() + worker.log.read_text()
    assert "private-" not in logged
    assert deployment.tokens["customer"] not in logged


def test_everything_works_without_redis_and_it_is_used_again_once_back(deployment, cycle):
    deployment.redis.stop()
    try:
        cycle()
        assert readiness(deployment) == (200, {"database": True, "redis": False})
        with live(deployment) as stream:
            assert next(stream) == ("refresh", {})
    finally:
        deployment.redis.start()
    wait_for(lambda: is_consuming(deployment), seconds=60)


def test_a_frozen_redis_is_waited_for_only_once(deployment, cycle):
    [web] = deployment.webs
    wait_for(lambda: is_consuming(deployment), seconds=60)
    before = len(web.lines())
    deployment.redis.process.send_signal(signal.SIGSTOP)
    try:
        cycle()
    finally:
        deployment.redis.process.send_signal(signal.SIGCONT)
    wait_for(lambda: "Redis is back." in [line["message"] for line in web.lines()[before:]])
    assert sum("without Redis" in line["message"] for line in web.lines()[before:]) == 1


def test_no_request_fails_once_postgresql_is_back(deployment, customer, cycle):
    with ThreadPoolExecutor(20) as crowd:
        # Fills the pool with connections, all about to die.
        list(crowd.map(lambda _: customer.post("/conversations", json={}), range(100)))
    deployment.postgres.stop()
    deployment.postgres.start()
    cycle()


def test_a_web_process_is_alive_but_not_ready_without_postgresql(deployment):
    deployment.postgres.stop()
    try:
        assert readiness(deployment) == (503, {"database": False, "redis": True})
        assert httpx2.get(f"{deployment.webs[0].url}/healthz").status_code == 200
    finally:
        deployment.postgres.start()
    wait_for(lambda: readiness(deployment)[0] == 200)


def test_a_busy_worker_leaves_work_in_the_queue_and_still_runs_approved_actions(
    deployment, customer, model
):
    wait_for(lambda: is_consuming(deployment), seconds=60)
    model.script(call("add_company", name="While busy"))
    waiting = ask(customer, "Add it.")
    [write] = at_rest(customer, waiting)["calls"]
    slow = threading.Event()
    model.responder = lambda seen: say("At last.").held(slow)
    # One person gets only half of the threads.
    askers = [customer, deployment.api("customer2"), *[customer] * 4]
    paths = [ask(asker, "Hi") for asker in askers]
    wait_for(lambda: len(model.requests) == 1 + THREADS)

    with redis.Redis.from_url(deployment.redis.url) as client:
        assert client.llen("model") >= 4
    decide(deployment.api("supervisor"), write)
    wait_for(lambda: customer.get(waiting).json()["calls"][0]["state"] == "succeeded")
    assert len(model.requests) == 1 + THREADS

    slow.set()
    for asker, path in [(customer, waiting), *zip(askers, paths, strict=True)]:
        assert at_rest(asker, path)["messages"][-1]["text"] == "At last."


def test_a_stopping_worker_finishes_its_turn_and_takes_no_other(deployment, customer, model):
    [worker], slow = deployment.workers, threading.Event()
    model.script(say("Worth the wait.").held(slow), say("From the next worker."))
    running = ask(customer, "Hi")
    wait_for(lambda: model.requests)
    worker.popen.terminate()
    wait_for(lambda: "Finishing" in worker.log.read_text())
    later = ask(customer, "Hi again")
    slow.set()

    assert worker.popen.wait(60) == 0
    assert customer.get(running).json()["messages"][-1]["text"] == "Worth the wait."
    assert len(model.requests) == 1
    worker.start()
    assert at_rest(customer, later)["messages"][-1]["text"] == "From the next worker."


def test_a_web_process_ends_its_streams_and_stops_cleanly(deployment):
    [web] = deployment.webs
    with live(deployment) as stream:
        web.popen.terminate()
        assert {name for name, _ in stream} <= {"refresh"}
    assert web.popen.wait(60) == 0
    web.start()


def test_a_worker_whose_consumer_dies_exits_with_an_error(deployment, tmp_path):
    # A message that is no message is fatal to Celery's consumer. It gets a Redis database of
    # its own, so that the other worker lives.
    url = deployment.redis.url.removesuffix("/0") + "/1"
    worker = Process(deployment.site, "doomed", "worker", REDIS_URL=url).start()
    try:
        with redis.Redis.from_url(url) as client:
            client.lpush("actions", "not JSON")
        assert worker.popen.wait(60) == 1
        assert "consumer of the actions queue has died" in worker.log.read_text()
    finally:
        worker.kill()
