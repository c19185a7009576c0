"""What the corpus needs from an embedding model and from a search index."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hintgate.corpus.attributes import EVERYTHING, Attributes, Scope
from hintgate.corpus.documents import Chunk

Vector = NDArray[np.float32]
Keywords = Mapping[int, float]
"""A sparse vector: term id to weight. The index multiplies in each term's IDF."""
Fence = Callable[[], None]
"""Raises if a writer has lost its lease. The index then changes nothing.

It is called as late as possible: where the index has locks, once it holds them. So a writer that
was frozen cannot undo the work of the one that took over.
"""


def unfenced() -> None:
    """The fence of a writer that nobody can take over from."""


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def latin_only(self) -> bool:
        """Whether its vectors mean nothing for text in another script."""

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """A unit vector for each text."""

    def embed_query(self, text: str) -> Vector:
        """A question's vector, which some models compute differently from a passage's."""


@dataclass(frozen=True)
class Entry:
    chunk: Chunk
    vector: Vector
    keywords: Keywords
    attributes: Attributes
    embedder: str


class Index(Protocol):
    """A collection that was never written to reads as empty."""

    def attach(self, identity: str | None) -> str:
        """Open the index that the database names, or else an empty one. Returns its identity."""

    def embedder(self, collection: str) -> str | None:
        """The model whose vectors it holds, if it exists. It refuses those of any other."""

    def drop(self, collection: str, fence: Fence = unfenced) -> None: ...

    def promote(self, rebuilt: str, collection: str, fence: Fence = unfenced) -> None:
        """Make one collection's contents the other's. Readers see the old or the new."""

    def replace(
        self,
        collection: str,
        document_ids: Collection[str],
        entries: Sequence[Entry],
        fence: Fence = unfenced,
    ) -> None:
        """Durably swap these documents' chunks for `entries`. Readers never see both."""

    def vectors(self, collection: str, document_ids: Collection[str]) -> list[tuple[Chunk, Vector]]:
        """The chunks that these documents have now."""

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        """The chunks that still exist, by id."""

    def between(self, collection: str, document_id: str, first: int, last: int) -> list[Chunk]:
        """The document's chunks whose `start` is from `first` to `last` inclusive, in order."""

    def nearest(
        self,
        collection: str,
        query: Vector | Keywords,
        limit: int,
        among: Collection[str] | None = None,
        scope: Scope = EVERYTHING,
    ) -> dict[str, float]:
        """Chunk id to score, best first: cosine for a vector, BM25 for keywords."""

    def rarity(self, collection: str, term_ids: Sequence[int]) -> list[float]:
        """Each term's IDF as a share of the highest possible, which an absent term has."""

    def purge_deleted(self, collection: str) -> None:
        """Leave nothing of deleted chunks in its files, if this process owns the files."""

    def optimize(self, collection: str) -> None:
        """Compact after many writes. It changes speed, not contents."""
