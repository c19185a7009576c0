"""Hybrid search: dense and BM25 retrieval over one index, fused by reciprocal rank."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.index import Embedder, Entry, Index, Keywords
from hintgate.corpus.terms import terms

# BM25's usual constants. The mean length is fixed so that stored weights never go stale.
_K1, _B, _MEAN_TERMS = 1.2, 0.75, 70
_FUSION_K = 60


@dataclass(frozen=True)
class Hit:
    chunk_id: str
    keyword: float
    dense: float | None


class Corpus:
    """Blocking and thread-safe."""

    def __init__(self, index: Index, embedder: Embedder) -> None:
        self.index = index
        self.embedder = embedder
        # Every hop scores its finds against the question again.
        self._query_vector = lru_cache(maxsize=256)(lambda text: embedder.embed([text])[0])

    def prepare(self, collection: str, documents: Sequence[Document]) -> list[Entry]:
        """Chunk and embed, reusing the vector of any text that these documents had before."""
        chunks = [piece for document in documents for piece in chunk(document)]
        stored = self.index.vectors(collection, [document.id for document in documents])
        vectors = {old.searchable: vector for old, vector in stored}
        texts = [piece.searchable for piece in chunks]
        new = [text for text in dict.fromkeys(texts) if text not in vectors]
        vectors.update(zip(new, self.embedder.embed(new), strict=True))
        return [
            Entry(piece, vectors[text], _chunk_keywords(piece))
            for piece, text in zip(chunks, texts, strict=True)
        ]

    def add(self, collection: str, documents: Sequence[Document]) -> None:
        ids = [document.id for document in documents]
        self.index.replace(collection, ids, self.prepare(collection, documents))

    def search(self, collection: str, query: str, depth: int) -> list[Hit]:
        """The best `depth` of each retriever, fused, each with both of its scores."""
        fused: Counter[str] = Counter()
        for form in (_query_keywords(query), self._query_vector(query)):
            for rank, chunk_id in enumerate(self.index.nearest(collection, form, depth), 1):
                fused[chunk_id] += 1 / (_FUSION_K + rank)  # type: ignore[assignment]
        return self.score(collection, query, [chunk_id for chunk_id, _ in fused.most_common()])

    def search_keywords(self, collection: str, query: str, depth: int) -> list[Hit]:
        """BM25 alone, which costs a tenth as much."""
        found = self.index.nearest(collection, _query_keywords(query), depth)
        return [Hit(chunk_id, score, None) for chunk_id, score in found.items()]

    def score(self, collection: str, query: str, chunk_ids: Collection[str]) -> list[Hit]:
        """Both scores of given chunks, in the order given."""
        if not chunk_ids:
            return []
        keyword, dense = (
            self.index.nearest(collection, form, len(chunk_ids), among=chunk_ids)
            for form in (_query_keywords(query), self._query_vector(query))
        )
        return [Hit(id_, keyword.get(id_, 0.0), dense[id_]) for id_ in chunk_ids if id_ in dense]

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        return self.index.fetch(collection, chunk_ids)

    def rarity(self, collection: str, wanted: Iterable[str]) -> dict[str, float]:
        """From near 0 for a term in every chunk to exactly 1 for a term in none."""
        unique = list(dict.fromkeys(wanted))
        values = self.index.rarity(collection, [_term_id(term) for term in unique])
        return dict(zip(unique, values, strict=True))


def _term_id(term: str) -> int:
    return zlib.crc32(term.encode())


def _query_keywords(query: str) -> Keywords:
    return dict.fromkeys(map(_term_id, terms(query)), 1.0)


def _chunk_keywords(piece: Chunk) -> Keywords:
    counts = Counter(map(_term_id, terms(piece.searchable) + terms(piece.heading)))
    damping = _K1 * (1 - _B + _B * counts.total() / _MEAN_TERMS)
    return {term: count * (_K1 + 1) / (count + damping) for term, count in counts.items()}
