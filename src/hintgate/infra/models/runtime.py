"""Loads a converted model on first use and spreads its inputs over the cores."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import ctranslate2
import numpy as np
from joblib.externals.loky import cpu_count  # joblib's own says 1 on Lambda
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer

from hintgate.errors import ModelUnavailable
from hintgate.infra.models.hub import HEAD_FILE, ModelSource, ModelStore

T = TypeVar("T")
R = TypeVar("R")


class Runtime:
    """The bounded pool that all local models share.

    Inputs run one to a lane and unpadded: on a CPU that is as fast as batching, and a score
    never depends on what else was in the batch.
    """

    def __init__(self, store: ModelStore, threads: int | None = None) -> None:
        cores = threads or min(cpu_count(), 16)  # within the affinity mask and the cgroup's quota
        for blas in ThreadpoolController().select(user_api="blas").lib_controllers:
            blas.set_num_threads(min(blas.num_threads, cores))  # it knows of no quota
        self.store = store
        self.lanes = min(cores, 4)
        self.threads_per_lane = max(1, cores // 4)
        self._pool = ThreadPoolExecutor(self.lanes, thread_name_prefix="inference")

    def map(self, function: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
        """Results in order. It submits one input a lane, so a question waits one chunk at most."""
        free, futures = threading.Semaphore(self.lanes), []
        for item in inputs:
            free.acquire()
            futures.append(future := self._pool.submit(function, item))
            future.add_done_callback(lambda _: free.release())
        return [future.result() for future in futures]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Loaded:
    network: Any
    tokenizer: Tokenizer
    head: dict[str, NDArray[np.float32]]

    def hidden_states(self, ids: list[int], type_ids: list[int]) -> NDArray[np.float32]:
        output = self.network.forward_batch([ids], token_type_ids=[type_ids])
        return np.array(output.last_hidden_state, dtype=np.float32).squeeze(0)


class LocalModel:
    source: ModelSource
    engine: Literal["Encoder", "Translator", "Generator"] = "Encoder"
    compute_type = "auto"
    tokens = 256
    """The longest input, in tokens."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._loaded: Loaded | None = None

    @property
    def name(self) -> str:
        return self.source.repository

    @property
    def fetched(self) -> bool:
        return self._runtime.store.folder_of(self.source).exists()

    def fetch(self) -> Path:
        return self._runtime.store.path(self.source)

    def load(self) -> Loaded:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._open()
            return self._loaded

    def _open(self) -> Loaded:
        path = self.fetch()
        try:
            network = getattr(ctranslate2, self.engine)(
                str(path),
                compute_type=self.compute_type,
                inter_threads=self._runtime.lanes,
                intra_threads=self._runtime.threads_per_lane,
            )
            tokenizer = Tokenizer.from_file(str(path / "tokenizer.json"))
            tokenizer.no_padding()
            tokenizer.enable_truncation(self.tokens)
            tokenizer.encode_special_tokens = True  # a "[SEP]" in a user's text is text
            if self.engine != "Encoder":
                return Loaded(network, tokenizer, {})
            with np.load(path / HEAD_FILE) as head:
                return Loaded(network, tokenizer, dict(head))
        except Exception as error:  # each of the three libraries has its own errors
            raise self.damaged(error) from error

    def damaged(self, error: Exception) -> ModelUnavailable:
        cause = f"The stored copy of {self.name} is damaged ({error})."
        return ModelUnavailable(cause, f"Delete {self.fetch()} and run the command again.")
