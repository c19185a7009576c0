"""Caches model outputs by content, so that training can stop and resume at little cost."""

import json
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from hintgate.corpus.index import Embedder, Vector
from hintgate.reward import neural
from hintgate.reward.neural import Completion, Extraction, Inference
from hintgate.text.digest import digest

T = TypeVar("T")


class Memo:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS outputs (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
        )

    def recall(
        self, model: str, inputs: Sequence[T], compute: Callable[[list[T]], list[bytes]]
    ) -> list[bytes]:
        keys = [digest(model, json.dumps(item)) for item in inputs]
        known = {key: value for key in keys if (value := self.get(key)) is not None}
        missing = {key: item for key, item in zip(keys, inputs, strict=True) if key not in known}
        if missing:
            computed = dict(zip(missing, compute(list(missing.values())), strict=True))
            self.put(computed)
            known |= computed
        return [known[key] for key in keys]

    def get(self, key: str) -> bytes | None:
        with self._lock:
            row = self._db.execute("SELECT value FROM outputs WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, values: Mapping[str, bytes]) -> None:
        with self._lock, self._db:
            self._db.executemany("REPLACE INTO outputs VALUES (?, ?)", values.items())

    def close(self) -> None:
        self._db.close()


@dataclass(frozen=True)
class MemoEmbedder:
    name: str
    model: Embedder
    memo: Memo

    @property
    def latin_only(self) -> bool:
        return self.model.latin_only

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        stored = self.memo.recall(
            self.name, texts, lambda new: [vector.tobytes() for vector in self.model.embed(new)]
        )
        return [np.frombuffer(vector, dtype=np.float32) for vector in stored]

    def embed_query(self, text: str) -> Vector:
        return self.embed([text])[0]


@dataclass(frozen=True)
class MemoCrossEncoder:
    name: str
    model: neural.CrossEncoder
    memo: Memo
    prompt_version: str = ""

    def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        key = f"{self.name} {self.prompt_version}".strip()
        stored = self.memo.recall(
            key, pairs, lambda new: [_dump(score) for score in self.model.relevance(new)]
        )
        return [json.loads(score) for score in stored]


@dataclass(frozen=True)
class MemoReader:
    name: str
    model: neural.Reader
    memo: Memo

    def extract(self, question: str, context: str) -> Extraction:
        (stored,) = self.memo.recall(
            self.name, [(question, context)], lambda new: [_dump(self.model.extract(*new[0]).spans)]
        )
        return Extraction(tuple((text, margin) for text, margin in json.loads(stored)))


@dataclass(frozen=True)
class MemoEntailer:
    name: str
    model: neural.Entailer
    memo: Memo

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        stored = self.memo.recall(
            self.name,
            pairs,
            lambda new: [_dump(astuple(result)) for result in self.model.infer(new)],
        )
        return [Inference(*json.loads(inference)) for inference in stored]


@dataclass(frozen=True)
class MemoGenerator:
    name: str
    model: neural.Generator
    memo: Memo

    def complete(self, prompt: str, max_tokens: int, count: int) -> Completion:
        request = (prompt, max_tokens, count)
        (stored,) = self.memo.recall(
            self.name, [request], lambda _: [_dump(astuple(self.model.complete(*request)))]
        )
        candidates, read, written = json.loads(stored)
        return Completion(tuple(map(tuple, candidates)), read, written)


def _dump(value: object) -> bytes:
    return json.dumps(value).encode()
