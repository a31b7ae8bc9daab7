"""The provider and its worker process, with a real model small enough to load in seconds."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from queue import SimpleQueue

import psutil
import pytest

from assistant.providers.base import (
    ContextOverflowError,
    ProviderError,
    Request,
    ToolChoice,
    ToolSpec,
    UserTurn,
)
from assistant.providers.local import weights
from assistant.providers.local.interface import defuse
from assistant.providers.local.model import LocalModel
from tests.support.small_model import SMALL

pytest.importorskip("mistralrs", reason="mistralrs has no wheel for this platform")
from assistant.providers.local import runtime

YES = Request("", [UserTurn("Is ice cold?")], output_schema={"enum": ["yes"]})
ENDLESS = Request("", [UserTurn("Count.")], output_schema={"type": "array", "minItems": 900})


@contextmanager
def started(name):
    statuses = SimpleQueue()
    with closing(LocalModel(str(name))) as model:
        model.start(statuses.put)
        yield model, statuses


def until_settled(statuses):
    seen = [statuses.get(timeout=300)]
    while seen[-1].state == "preparing":
        seen.append(statuses.get(timeout=300))
    return seen


def worker_of(model):
    return psutil.Process(model._worker._process.pid)


def has_ended(process):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def reply_to(model, request):
    return list(model.stream(request))[-1]


@pytest.fixture(scope="module")
def running(small_model):
    with started(small_model) as (model, statuses):
        last = until_settled(statuses)[-1]
        assert last.state == "ready", last.message
        yield model, statuses


@pytest.fixture
def model(running):
    return running[0]


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """An empty cache, and a hub that refuses connections."""
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        yield


def test_a_reply_streams_and_reports_its_usage(model):
    *pieces, reply = model.stream(Request("Be brief.", [UserTurn("Hello!")]))
    assert len([piece for piece in pieces if piece]) > 1
    assert "".join(pieces) == reply.turn.text
    assert reply.usage.input_tokens > 10
    assert reply.usage.output_tokens > 1


def test_a_forced_call_fits_its_schema_and_copies_from_the_message(model):
    properties = {"to": {"type": "string", "format": "email"}, "tone": {"$ref": "#/$defs/Tone"}}
    schema = {"type": "object", "properties": properties, "required": ["to", "tone"]}
    greet = ToolSpec("greet", "Greets.", schema | {"$defs": {"Tone": {"enum": ["warm", "dry"]}}})
    request = Request("", [UserTurn("Greet zq.7@example.com")], [greet], ToolChoice("required"))
    arguments = json.loads(reply_to(model, request).turn.calls[0].arguments)
    assert arguments["to"] == "zq.7@example.com"
    assert arguments["tone"] in ("warm", "dry")


def test_a_prompt_that_does_not_fit_is_refused(model):
    with pytest.raises(ContextOverflowError):
        reply_to(model, Request("", [UserTurn("word " * model.context_window)]))


def test_threads_each_get_their_own_answer(model):
    def ask(word):
        return reply_to(model, Request("", [UserTurn("?")], output_schema={"enum": [word]}))

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(ask, ["red", "green", "blue"]))
    assert [json.loads(reply.turn.text) for reply in replies] == ["red", "green", "blue"]


def test_a_waiting_request_has_a_heartbeat_and_follows_an_abandoned_one(model):
    first, second = model.stream(ENDLESS), model.stream(YES)
    next(piece for piece in first if piece)
    assert next(second) == ""
    first.close()
    assert list(second)[-1].turn.text == '"yes"'


def test_a_worker_that_dies_fails_its_request_and_is_restarted(running):
    model, statuses = running
    events = model.stream(ENDLESS)
    next(piece for piece in events if piece)
    worker_of(model).kill()
    with pytest.raises(ProviderError, match="stopped"):
        list(events)
    seen = until_settled(statuses)
    assert not any("Quantising" in status.message for status in seen)
    assert reply_to(model, YES).turn.text == '"yes"'


def test_no_special_token_of_the_real_tokeniser_survives(small_model):
    added = json.loads((small_model / "tokenizer.json").read_text())["added_tokens"]
    assert added
    assert not [token for token in added if token["content"] in defuse(token["content"])]


def test_closing_ends_a_worker_that_is_loading(small_model):
    with started(small_model) as (model, statuses):
        assert statuses.get(timeout=300).state == "preparing"
        worker = worker_of(model)
    assert has_ended(worker)
    with pytest.raises(ProviderError, match="shut down"):
        reply_to(model, YES)


def test_the_worker_dies_with_a_parent_that_is_killed(small_model):
    script = (
        "import sys; from assistant.providers.local.model import LocalModel\n"
        "LocalModel(sys.argv[1]).start(lambda status: print(flush=True)); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, small_model], **pipes) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        # A session of its own is what keeps Ctrl-C from it.
        assert os.getsid(family[0].pid) != os.getsid(parent.pid)
        parent.send_signal(signal.SIGKILL)
        assert all(has_ended(process) for process in family)


def test_the_memory_at_hand_decides_how_the_model_is_prepared(small_model, monkeypatch, tmp_path):
    monkeypatch.setattr(weights.constants, "HF_HOME", str(tmp_path))
    monkeypatch.setattr(weights, "available_memory", lambda: 2 * weights.size_of(small_model))
    assert runtime.prepare(str(small_model), print) == small_model
    monkeypatch.setattr(weights, "available_memory", lambda: 10**8)
    with pytest.raises(weights.CannotRunError, match=r"needs 0\.5 GB of memory, and 0\.1 GB"):
        runtime.prepare(str(small_model), print)


@pytest.mark.usefixtures("offline")
def test_without_a_network_it_names_the_setting_for_a_hosted_model():
    with started(SMALL) as (model, statuses):
        status = until_settled(statuses)[-1]
        assert status.state == "unavailable"
        assert "could not be downloaded" in status.message
        assert "SAYSO_MODEL=anthropic:" in status.message
        with pytest.raises(ProviderError) as raised:
            reply_to(model, YES)
        assert str(raised.value) == status.message


@pytest.mark.usefixtures("offline")
def test_broken_weights_make_it_unavailable_and_leave_nothing_to_load(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    with started(tmp_path) as (_, statuses):
        assert "could not be loaded" in until_settled(statuses)[-1].message
    assert not list(tmp_path.glob("sayso/*/original-size"))


def test_a_crash_while_loading_is_not_repeated(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with started(SMALL) as (_, statuses):
        [status] = until_settled(statuses)
    assert "ended while loading" in status.message
