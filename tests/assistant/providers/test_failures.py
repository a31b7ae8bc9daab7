import subprocess
import sys
import threading
import time
import traceback
from email.utils import formatdate
from pathlib import Path

import pytest

from assistant.providers import errors, load
from assistant.providers.base import ContextOverflowError, ProviderError, ProviderSetupError
from tests.assistant.providers.hosted import CLAUDE, COMPATIBLE, GEMINI, GPT, GPT_CHAT, MODELS, ask
from tests.support.model_server import ModelServer, call, fail, overflow, recorded, say


def failure(provider, **options):
    with pytest.raises(ProviderError) as caught:
        ask(provider, **options)
    return caught.value


@pytest.mark.parametrize(
    ("status", "message", "retryable"),
    [
        (400, errors.REJECTED, False),
        (401, errors.DENIED, False),
        (402, errors.NO_CREDIT, False),
        (403, errors.DENIED, False),
        (404, errors.NOT_FOUND, False),
        (408, errors.TIMED_OUT, True),
        (409, errors.BROKEN, True),
        (413, errors.TOO_LONG, False),
        (429, errors.BUSY, True),
        (500, errors.BROKEN, True),
        (529, errors.BUSY, True),
    ],
)
def test_a_status_gives_a_plain_message_after_one_attempt(api, hosted, status, message, retryable):
    api.script(fail(status, message="Their words."))
    error = failure(hosted)
    assert (str(error), error.retryable) == (message, retryable)
    assert error.detail.startswith(f"HTTP {status}")
    assert error.detail.endswith("Their words.")
    assert len(api.requests) == 1


@pytest.mark.parametrize(("header", "seconds"), [(7, 7), (None, None), ("nan", None), (-1, None)])
def test_retry_after_is_passed_on(api, hosted, header, seconds):
    api.script(fail(429, retry_after=header))
    assert failure(hosted).retry_after == seconds


def test_retry_after_may_be_a_date(api, connect):
    api.script(fail(503, retry_after=formatdate(time.time() + 3600, usegmt=True)))
    assert failure(connect(GPT)).retry_after == pytest.approx(3600, abs=60)


def test_a_prompt_that_is_too_long_says_so(api, hosted):
    api.script(overflow())
    assert isinstance(failure(hosted), ContextOverflowError)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("cut", errors.CUT_OFF), ("dropped", errors.UNREACHABLE), ("erring", None)],
)
def test_a_stream_that_ends_early_gives_no_calls(api, hosted, fault, message):
    api.script(getattr(say("Sending.") + call("search", query="x"), fault)())
    error = failure(hosted)
    assert error.retryable
    assert str(error) == message if message else "Overloaded" in error.detail


@pytest.mark.parametrize("reply", [say("Hi.").delayed(60), say("A b.").held(threading.Event())])
def test_silence_times_out(api, hosted, reply):
    api.script(reply)
    error = failure(hosted, timeout=0.1)
    assert (str(error), error.retryable) == (errors.TIMED_OUT, True)


@pytest.mark.parametrize("model", MODELS)
def test_a_server_that_has_stopped_is_unreachable(monkeypatch, model):
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        provider = load(model)
    error = failure(provider)
    assert (str(error), error.retryable) == (errors.UNREACHABLE, True)


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"<h1>Bad gateway</h1>", 502), (b"<h1>Hello</h1>", 200), (b"data: {oops\n\n", 200)],
)
def test_an_answer_in_no_protocol_is_a_provider_error(api, hosted, body, status):
    api.script(recorded(body, status))
    assert failure(hosted).retryable


def test_the_key_is_in_neither_the_detail_nor_the_traceback(api, hosted):
    variable = {"claude": "ANTHROPIC", "gemini": "GOOGLE"}.get(hosted.model[:6], "OPENAI")
    key = api.env[f"{variable}_API_KEY"]
    api.script(fail(401, message=f"Wrong key {key}, also known as sk-ab****wxyz."))
    error = failure(hosted)
    assert error.detail.endswith("Wrong key [key], also known as [key].")
    assert key not in "".join(traceback.format_exception(error))


class TestSetup:
    @pytest.mark.parametrize(
        ("model", "variable"),
        [
            (CLAUDE, "ANTHROPIC_API_KEY"),
            (GPT, "OPENAI_API_KEY"),
            (GPT_CHAT, "OPENAI_API_KEY"),
            (GEMINI, "GOOGLE_API_KEY or GEMINI_API_KEY"),
        ],
    )
    def test_a_missing_key_is_named(self, api, monkeypatch, model, variable):
        for name in (*api.env, "GEMINI_API_KEY"):
            monkeypatch.setenv(name, "")
        with pytest.raises(ProviderSetupError, match=variable):
            load(model)

    def test_a_compatible_server_needs_no_key(self, api, monkeypatch):
        monkeypatch.delenv("OPENAI_API_KEY")
        assert ask(load(COMPATIBLE)).turn.text == "OK."

    def test_space_around_a_pasted_key_is_ignored(self, api, monkeypatch):
        monkeypatch.setenv("OPENAI_API_KEY", " secret\r\n")
        ask(load(GPT))
        assert api.requests[0].headers["Authorization"] == "Bearer secret"

    @pytest.mark.parametrize(
        ("variable", "value"),
        [
            ("OPENAI_API_KEY", "“secret”"),
            ("OPENAI_BASE_URL", "localhost:11434/v1"),
            ("OPENAI_BASE_URL", "http://localhost:port"),
            ("SAYSO_CONTEXT_WINDOW", "32k"),
            ("SAYSO_CONTEXT_WINDOW", "0"),
            ("SAYSO_MODEL_LACKS", "eyes"),
        ],
    )
    def test_a_wrong_setting_is_named(self, api, monkeypatch, variable, value):
        monkeypatch.setenv(variable, value)
        with pytest.raises(ProviderSetupError, match=variable):
            load(COMPATIBLE)

    def test_a_model_that_needs_responses_says_so(self, api):
        with pytest.raises(ProviderSetupError, match=r"SAYSO_MODEL=openai:gpt-6\.3-astra"):
            load("openai-chat:gpt-6.3-astra")

    def test_a_missing_gemini_package_is_named(self, api, monkeypatch):
        monkeypatch.setitem(sys.modules, "google", None)
        monkeypatch.delitem(sys.modules, "assistant.providers.gemini_interactions", raising=False)
        with pytest.raises(ProviderSetupError, match="pip install google-genai"):
            load(GEMINI)

    @pytest.mark.parametrize(
        ("model", "window"),
        [(CLAUDE, 1_000_000), ("anthropic:claude-haiku-4-5", 200_000), (COMPATIBLE, 128_000)],
    )
    def test_the_context_window_follows_the_model(self, connect, model, window):
        assert connect(model).context_window == window

    def test_the_context_window_can_be_set(self, api, monkeypatch):
        monkeypatch.setenv("SAYSO_CONTEXT_WINDOW", "8000")
        provider = load(COMPATIBLE)
        assert (provider.context_window, provider.max_output_tokens) == (8000, 2000)

    def test_a_provider_works_without_django_settings(self, api, monkeypatch):
        monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
        code = (
            "from assistant.providers import load;"
            "from tests.assistant.providers.hosted import ask;"
            f"print(ask(load({COMPATIBLE!r})).turn.text)"
        )
        output = subprocess.check_output(
            [sys.executable, "-c", code], cwd=Path(__file__).parents[3]
        )
        assert output.strip() == b"OK."
