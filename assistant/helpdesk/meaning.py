"""Passages as vectors from a small embedding model, which finds answers that share no word.

It serves English only, needs the `search` extra, and is imported only with SAYSO_SEARCH_MODEL.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Max, Q
from django.utils import timezone
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from assistant.helpdesk import passages
from assistant.helpdesk.models import Passage
from project.core import ranking

try:
    import onnxruntime
except ImportError as error:
    raise ImproperlyConfigured(
        "SAYSO_SEARCH_MODEL needs the search extra: pip install onnxruntime."
    ) from error

WEIGHTS, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
MAX_TOKENS = 256
BATCH = 200
# How many passages are compared in full.
SHORTLIST = 1000

Vector = NDArray[np.float32]
# So that threads that search at once load one copy between them.
_loading = threading.Lock()


class Model:
    def __init__(self, name: str) -> None:
        folder = Path(name)
        if not folder.is_dir():
            folder = Path(snapshot_download(name, allow_patterns=[WEIGHTS, TOKENIZER]))
        tokenizer = Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(folder / WEIGHTS, options)

    def embed(self, text: str) -> Vector:
        tokens = self.tokenizer.encode(text)
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {wanted.name: [known[wanted.name]] for wanted in self.session.get_inputs()}
        mean: Vector = self.session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


@dataclass(frozen=True)
class Vectors:
    ids: list[int]
    rows: dict[int, int]
    matrix: Vector
    # A column for each row of the matrix.
    signs: NDArray[np.uint8]


_model = lru_cache(maxsize=1)(Model)


def model() -> Model:
    with _loading:
        return _model(settings.SAYSO_SEARCH_MODEL)


def embed_some() -> int:
    """Give vectors to passages that lack this model's, and say to how many."""
    name, embedder = settings.SAYSO_SEARCH_MODEL, model()
    # Unlike "is not", these use the index.
    lacking = Passage.objects.filter(Q(embedded_by__lt=name) | Q(embedded_by__gt=name))
    batch = list(lacking.select_related("article").defer("article__body")[:BATCH])
    for passage in batch:
        text = f"{passage.article.title}. {passage.headings}. {passages.own_words(passage.text)}"
        passage.vector = embedder.embed(text).tobytes() if _may_be_english(text) else b""
        passage.embedded_by = name
    for passage in batch:
        passage.embedded_at = timezone.now()
    return Passage.objects.bulk_update(batch, ["vector", "embedded_by", "embedded_at"])


def likeness(query: str, *, closest: int, also: list[int]) -> dict[int, float]:
    """How like the query the closest passages are, and those others that have a vector."""
    name = settings.SAYSO_SEARCH_MODEL
    newest = Passage.objects.filter(embedded_by=name).aggregate(at=Max("embedded_at"))["at"]
    with _loading:
        stored = _vectors(name, newest)
    if stored is None or not _may_be_english(query):
        return {}
    asked = model().embed(query)
    # Comparing signs alone is rough, and reads a thirty-second of the memory.
    distances = np.bitwise_count(stored.signs ^ _signs(asked)[:, None]).sum(axis=0, dtype=np.uint16)
    near = np.argsort(distances, kind="stable")[:SHORTLIST]
    rows = near[np.argsort(-(stored.matrix[near] @ asked))[:closest]].tolist()
    rows += [stored.rows[pk] for pk in also if pk in stored.rows]
    cosines = (stored.matrix[rows] @ asked).tolist()
    return {stored.ids[row]: cosine for row, cosine in zip(rows, cosines, strict=True)}


@lru_cache(maxsize=1)
def _vectors(name: str, newest: object) -> Vectors | None:
    """Read again once there is a newer one. Until then it may hold some that are gone."""
    embedded = Passage.objects.filter(embedded_by=name).values_list("pk", "vector")
    if not (stored := {pk: vector for pk, vector in embedded if vector}):
        return None
    matrix = np.frombuffer(b"".join(stored.values()), np.float32).reshape(len(stored), -1)
    rows = {pk: row for row, pk in enumerate(stored)}
    return Vectors(list(stored), rows, matrix, _signs(matrix).T.copy())


def _signs(vectors: Vector) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=-1)


def _may_be_english(text: str) -> bool:
    """To a small model, all text in a language that it does not know is alike."""
    words = ranking.words(text)
    return sum(map(str.isascii, words)) > 0.9 * len(words) and not ranking.is_spanish(words)
