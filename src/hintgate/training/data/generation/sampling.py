"""Chooses the passages of each batch, across the whole collection and the same for one seed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hintgate.corpus.documents import Chunk
from hintgate.corpus.index import Index
from hintgate.errors import Conflict
from hintgate.training.data.generation.questions import PASSAGES_PER_BATCH, QuestionBatch


@dataclass(frozen=True)
class Sampler:
    index: Index
    collection: str
    sizes: Mapping[str, int]
    """The number of chunks of each document that is in force."""

    def __post_init__(self) -> None:
        if not any(self.sizes.values()):
            raise Conflict(
                "There is no text in force to write questions from.",
                "Add documents with `hintgate ingest PATH`, or choose another collection.",
            )

    def epoch(self, batch: QuestionBatch) -> int:
        """Returns how often earlier batches have been through every chunk."""
        return batch.number // self._batches_per_epoch

    def chunks(self, batch: QuestionBatch) -> list[Chunk]:
        """Returns the batch's chunks. A document is drawn by the root of its length, so that one
        long table cannot crowd out the pages. No chunk recurs before all have been drawn."""
        ids = sorted(self.sizes)
        sizes = np.array([self.sizes[id_] for id_ in ids])
        seed = (batch.seed, self.epoch(batch))
        owners = np.repeat(np.arange(len(ids)), sizes)
        turns = np.arange(len(owners)) - np.repeat(sizes.cumsum() - sizes, sizes)
        due = (turns + np.random.default_rng(seed).uniform(size=len(owners))) / sizes[owners] ** 0.5
        first = batch.number % self._batches_per_epoch * PASSAGES_PER_BATCH
        chosen = []
        for at in due.argsort(kind="stable")[first : first + PASSAGES_PER_BATCH]:
            stored = self.index.vectors(self.collection, [ids[owners[at]]])
            chunks = sorted((chunk for chunk, _ in stored), key=lambda chunk: chunk.start)
            order = np.random.default_rng((*seed, owners[at])).permutation(len(chunks))
            chosen += [chunks[place] for place in order[turns[at] : turns[at] + 1]]
        return chosen

    @property
    def _batches_per_epoch(self) -> int:
        return -(-sum(self.sizes.values()) // PASSAGES_PER_BATCH)
