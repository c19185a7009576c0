"""Adapts any of LangChain's embedding models to the corpus's Embedder."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from langchain_core.embeddings import Embeddings

from hintgate.corpus.index import Vector
from hintgate.errors import ModelBusy, ModelUnavailable, RequestRefused, TextRefused
from hintgate.infra.llm.messages import NOT_A_REPLY

log = logging.getLogger(__name__)

ATTEMPTS = 5

_WORKERS = 8  # batches sent at once
_MAX_CHARS = 2000  # Cohere's limit is 2,048
_MIN_CHARS = 125
_PROBE_TEXT = "Ready?"
_MODEL_ERRORS = (424, 500)

_Call = Callable[[list[str]], list[list[float]]]


@dataclass(frozen=True)
class HostedEmbedder:
    name: str
    connect: Callable[[], Embeddings]
    translate_errors: Callable[[], AbstractContextManager[None]]
    pool: Executor
    batch: int
    latin_only = False

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """A vector for each text. Raises TextRefused if the model works, but not for one."""
        batches = [texts[start : start + self.batch] for start in range(0, len(texts), self.batch)]
        waves = (batches[start : start + _WORKERS] for start in range(0, len(batches), _WORKERS))
        return [vector for wave in waves for vector in chain(*self.pool.map(self._embed, wave))]

    def embed_query(self, text: str) -> Vector:
        return self._embed_truncating(text, lambda texts: [self._model.embed_query(texts[0])])

    @cached_property
    def _model(self) -> Embeddings:
        return self.connect()

    def _embed(self, texts: Sequence[str]) -> list[Vector]:
        def call(batch: list[str]) -> list[list[float]]:
            return self._model.embed_documents(batch)

        if len(texts) > 1:
            try:
                return self._vectors(call, [text[:_MAX_CHARS] for text in texts])
            except ModelUnavailable as error:
                self._raise_unless_due_to_text(error, call)
        return [self._embed_truncating(text, call) for text in texts]

    def _embed_truncating(self, text: str, call: _Call) -> Vector:
        """The vector of as much of the text's start as the model takes."""
        text = text[:_MAX_CHARS]
        while True:
            try:
                return self._vectors(call, [text])[0]
            except ModelUnavailable as error:
                self._raise_unless_due_to_text(error, call)
                why = error.detail if isinstance(error, RequestRefused) else error.cause
                log.warning("%s refused a text of %d characters: %s", self.name, len(text), why)
                if len(text) <= _MIN_CHARS:
                    raise TextRefused(
                        f"{self.name} refused a text, even shortened.",
                        "The service's log has the reason. Change the text, or the embedder.",
                    ) from error
            text = text[: max(_MIN_CHARS, len(text) // 2)]

    def _raise_unless_due_to_text(self, error: ModelUnavailable, call: _Call) -> None:
        """Raise unless the text is at fault, which it is only if the model takes another."""
        model_failed = isinstance(error, ModelBusy) and error.answered in _MODEL_ERRORS
        if not (model_failed or isinstance(error, RequestRefused)):
            raise error
        try:
            self._vectors(call, [_PROBE_TEXT])
        except RequestRefused as refusal:
            log.warning("The provider of %s said: %s", self.name, refusal.detail)
            remedy = "Name an embedding model. The service's log says more."
            raise ModelUnavailable(refusal.cause, remedy) from refusal

    def _vectors(self, call: _Call, texts: list[str]) -> list[Vector]:
        try:
            with self.translate_errors():
                vectors = np.array(call(texts), dtype=np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if len(vectors) == len(texts) and np.isfinite(lengths).all() and lengths.all():
                return list(vectors / lengths)
        except NOT_A_REPLY:
            pass
        raise RequestRefused(f"{self.name} did not give a vector for each text.", "no vector")
