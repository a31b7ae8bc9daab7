"""The mistralrs runtime. Its own search, shell, code and MCP tools are never switched on."""

import fcntl
import json
import math
import shutil
from collections.abc import Generator, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import mistralrs

from assistant.providers.base import Status, gettext_noop
from assistant.providers.local import weights
from assistant.providers.local.embedder import EMBEDDER, Embedder
from assistant.providers.local.interface import END, MAX_OUTPUT_TOKENS
from assistant.providers.local.weights import QUANTISATION, CannotRunError, Report

# Passes our prompt through unchanged, so that it may end in the middle of a turn.
TEMPLATE = Path(__file__).with_name("verbatim.jinja")
# The runtime caches in blocks of this many tokens, 100 MB each for the default model.
BLOCK = 512
MAX_CACHED_BLOCKS = 10
QUANTISING = gettext_noop("Quantising %(model)s, about a minute. It needs %(memory)s of memory.")
QUANTISING_ONCE = gettext_noop(
    "Quantising %(model)s, once, about a minute. It needs %(memory)s of memory."
)


class Runtime:
    """An `Engine`.

    On a CPU the runtime caches every sequence that finishes, and never evicts one. So only the
    prefixes given to `remember` are allowed to finish, and all else is abandoned before its end.
    """

    def __init__(self, model: str, report: Report) -> None:
        self._folder = prepare(model, report)
        self._runner = load(self._folder)
        self._cached: dict[str, int] = {}
        if self.count("<|im_start|><|im_end|>") != 2:
            raise CannotRunError(
                gettext_noop("Only models that use the ChatML format are supported.")
            )
        self.embed = Embedder(weights.fetch(EMBEDDER, report)).embed
        self.likely = lru_cache(maxsize=64)(self._likely)

    def count(self, text: str) -> int:
        return len(self._runner.tokenize_text(text, False, None))

    def remember(self, prefix: str) -> bool:
        if prefix in self._cached:
            return True
        blocks = math.ceil(self.count(prefix) / BLOCK)
        if self._cached and sum(self._cached.values()) + blocks > MAX_CACHED_BLOCKS:
            # The only way to empty the cache.
            del self._runner
            self._runner, self._cached = load(self._folder), {}
        list(self._send(prefix, max_tokens=1))
        self._cached[prefix] = blocks
        return False

    def _likely(self, text: str) -> dict[str, float]:
        chunk = next(self._send(text, max_tokens=BLOCK, logprobs=True, top_logprobs=100))
        return {top.bytes: top.logprob for top in chunk.choices[0].logprobs.top_logprobs}

    def write(self, text: str, grammar: str) -> Generator[str, None, None]:
        endless = f"start: {grammar} {json.dumps(END)} /x{{4000}}/"
        for chunk in self._send(
            text, max_tokens=2 * MAX_OUTPUT_TOKENS, grammar_type="lark", grammar=endless
        ):
            if chunk.choices[0].finish_reason == "error":
                raise RuntimeError("The runtime failed in the middle of a reply.")
            yield chunk.choices[0].delta.content or ""

    def _send(self, text: str, **options: Any) -> Iterator[Any]:
        """Generation stops when the iterator is dropped."""
        request = mistralrs.ChatCompletionRequest(
            messages=[{"role": "user", "content": text}],
            model="default",
            stream=True,
            temperature=0,
            ignore_eos=True,
            **options,
        )
        return cast("Iterator[Any]", self._runner.send_chat_completion_request(request))


def prepare(model: str, report: Report) -> Path:
    """The folder to load: the quantised copy if there is or can be one, or else the original."""
    saved = weights.quantised_folder(model)
    if not saved.exists():
        original = weights.fetch(model, report)
        if not (size := weights.size_of(original)):
            raise CannotRunError(gettext_noop("It has no weights in the safetensors format."))
        weights.require_memory(size)
        memory = weights.gigabytes(size * weights.MEMORY_TO_RUN)
        if weights.available_memory() < size * weights.MEMORY_TO_SAVE:
            report(Status.preparing(QUANTISING, model=model, memory=memory))
            return original
        report(Status.preparing(QUANTISING_ONCE, model=model, memory=memory))
        save(original, saved)
    weights.require_memory(int((saved / "original-size").read_text()))
    report(Status.preparing(gettext_noop("Loading %(model)s."), model=model))
    return saved


def save(original: Path, saved: Path) -> None:
    saved.parent.mkdir(parents=True, exist_ok=True)
    with saved.with_name(f"{saved.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if saved.exists():
            return
        partial = saved.with_name(f"{saved.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        runner(original, QUANTISATION, write_uqff=str(partial / "model.uqff"))
        (partial / "original-size").write_text(str(weights.size_of(original)))
        partial.rename(saved)


def load(folder: Path) -> mistralrs.Runner:
    if shards := sorted(file.name for file in folder.glob("*.uqff")):
        return runner(folder, None, from_uqff=shards)
    return runner(folder, QUANTISATION)


def runner(folder: Path, quantisation: str | None, **files: Any) -> mistralrs.Runner:
    which: Any = mistralrs.Which.Plain(model_id=str(folder), **files)
    return mistralrs.Runner(
        which,
        in_situ_quant=quantisation,
        token_source="none",  # noqa: S106 (it means no token)
        jinja_explicit=str(TEMPLATE),
    )
