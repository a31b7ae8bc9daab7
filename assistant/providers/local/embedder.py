"""Text as vectors, from a small multilingual BERT. mistralrs runs no BERT, so NumPy does."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer, Truncation

from assistant.providers.local.interface import Vectors

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 128
WORDS = "embeddings.word_embeddings.weight"


class Embedder:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_text())
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        file: Any = safe_open(folder / "model.safetensors", "numpy")
        # Four fifths of the file, of which few rows are ever read.
        self._words = file.get_slice(WORDS)
        names = {*file.keys()} - {WORDS}
        self._weights: dict[str, Vectors] = {name: file.get_tensor(name) for name in names}
        self._vector = lru_cache(maxsize=10_000)(self._encode)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.array([self._vector(text) for text in texts])

    def _encode(self, text: str) -> Vectors:
        ids = self._tokenizer.encode(text).ids
        states = np.concatenate([self._words[token : token + 1] for token in ids])
        states += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._normal("embeddings", states)
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states)
        mean: Vectors = states.mean(axis=0)
        return mean / np.linalg.norm(mean)

    def _layer(self, name: str, states: Vectors) -> Vectors:
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", states)
            .reshape(len(states), self._config["num_attention_heads"], -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / key.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        seen = (shares / shares.sum(axis=-1, keepdims=True) @ value).swapaxes(0, 1)
        states = self._added(f"{name}.attention.output", seen.reshape(states.shape), states)
        wide = self._linear(f"{name}.intermediate.dense", states)
        gelu = wide / 2 * (1 + np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide)))
        return self._added(f"{name}.output", gelu, states)

    def _added(self, name: str, change: Vectors, states: Vectors) -> Vectors:
        return self._normal(name, self._linear(f"{name}.dense", change) + states)

    def _linear(self, name: str, states: Vectors) -> Vectors:
        return (self._weights[f"{name}.weight"] @ states.T).T + self._weights[f"{name}.bias"]

    def _normal(self, name: str, states: Vectors) -> Vectors:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        normal: Vectors = (states - states.mean(axis=-1, keepdims=True)) / spread * scale + bias
        return normal
