"""Hybrid search: dense and BM25 retrieval over one index, fused by reciprocal rank."""

import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

import numpy as np

from hintgate.corpus.attributes import EVERYTHING, Scope
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.index import Embedder, Entry, Index, Keywords, Vector
from hintgate.errors import Unavailable
from hintgate.text.terms import bytes_by_script, is_latin, terms

# BM25's usual constants. The mean length is fixed so that stored weights never go stale.
_K1, _B, _MEAN_TERMS = 1.2, 0.75, 70
_FUSION_K = 60
_ATTEMPTS = 5
_SECTION_CHARS = 3000  # on each side of a chunk: more than an answer has room for
_OTHER_SCRIPTS = 1 / 3  # of a collection's text, from which it needs a multilingual embedder


@dataclass(frozen=True)
class Hit:
    chunk_id: str
    keyword: float
    dense: float | None


class Corpus:
    """Indexes and searches collections. Blocking and thread-safe."""

    def __init__(
        self,
        index: Index,
        embedder: Embedder,
        *others: Embedder,
        hosted: Callable[[str], Embedder | None] = lambda name: None,
    ) -> None:
        """`embedder` is for collections that do not exist yet. `hosted` finds any other by name."""
        self._hosted = hosted
        self.index = index
        self.embedder = embedder
        self._embedders = {model.name: model for model in (embedder, *others)}
        # Every hop scores its results against the question again.
        self._vector = lru_cache(maxsize=256)(lambda name, text: self.model(name).embed_query(text))
        self._vectors = lru_cache(16)(lambda name, texts: np.array(self.model(name).embed(texts)))

    def model(self, name: str) -> Embedder:
        if name not in self._embedders and (hosted := self._hosted(name)):
            self._embedders[name] = hosted
        if name not in self._embedders:
            raise Unavailable(
                f"The collection was indexed with {name}, which this version does not have.",
                "Rebuild it with `hintgate reindex --embedder english`.",
            )
        return self._embedders[name]

    def embedder_of(self, collection: str) -> str:
        return self.index.embedder(collection) or self.embedder.name

    def embedder_for(self, latin_bytes: int, other_bytes: int) -> str:
        """The embedder for so much text of each script: the default, unless that cannot read it."""
        if not other_bytes or other_bytes < _OTHER_SCRIPTS * (latin_bytes + other_bytes):
            return self.embedder.name
        multilingual = (model for model in self._embedders.values() if not model.latin_only)
        return next(multilingual, self.embedder).name

    def can_embed(self, collection: str, text: str) -> bool:
        """Whether the text's vector means anything in this collection."""
        return is_latin(text) or not self.model(self.embedder_of(collection)).latin_only

    def prepare(
        self, collection: str, chunked: Sequence[tuple[Document, Sequence[Chunk]]], embedder: str
    ) -> list[Entry]:
        """Index entries for the chunks, reusing the vector of any text that is stored already."""
        stored = self.index.vectors(collection, [document.id for document, _ in chunked])
        vectors = {old.searchable: vector for old, vector in stored}
        pieces = [(piece, document.attributes) for document, chunks in chunked for piece in chunks]
        texts = [piece.searchable for piece, _ in pieces]
        new = [text for text in dict.fromkeys(texts) if text not in vectors]
        vectors.update(zip(new, self.model(embedder).embed(new), strict=True))
        return [
            Entry(piece, vectors[text], chunk_keywords(piece), attributes, embedder)
            for (piece, attributes), text in zip(pieces, texts, strict=True)
        ]

    def add(self, collection: str, documents: Sequence[Document]) -> None:
        chunked = [(document, chunk(document)) for document in documents]
        texts = (piece.plain for _, chunks in chunked for piece in chunks)
        embedder = self.index.embedder(collection) or self.embedder_for(*bytes_by_script(texts))
        entries = self.prepare(collection, chunked, embedder)
        self.index.replace(collection, [document.id for document in documents], entries)

    def search(
        self, collection: str, query: str, depth: int, scope: Scope = EVERYTHING
    ) -> list[Hit]:
        """The best `depth` of each retriever, fused, each with both of its scores."""
        for _ in range(_ATTEMPTS):
            fused: Counter[str] = Counter()
            for nearest in self.rankings(collection, query, depth, scope):
                for rank, chunk_id in enumerate(nearest, 1):
                    fused[chunk_id] += 1 / (_FUSION_K + rank)  # type: ignore[assignment]
            hits = self.score(collection, query, [chunk_id for chunk_id, _ in fused.most_common()])
            if len(hits) == len(fused):  # or else a document was replaced in between
                break
        return hits

    def rankings(self, collection: str, query: str, depth: int, scope: Scope) -> list[list[str]]:
        """Two lists of chunk ids, best first: by BM25, and by vector."""
        forms = self._forms(collection, query)
        return [list(self.index.nearest(collection, form, depth, scope=scope)) for form in forms]

    def search_keywords(
        self, collection: str, query: str, depth: int, scope: Scope = EVERYTHING
    ) -> list[Hit]:
        """BM25 alone, which costs a tenth as much."""
        scores = self.index.nearest(collection, _query_keywords(query), depth, scope=scope)
        return [Hit(chunk_id, score, None) for chunk_id, score in scores.items()]

    def score(self, collection: str, query: str, chunk_ids: Collection[str]) -> list[Hit]:
        """Both scores of given chunks, in the order given."""
        if not chunk_ids:
            return []
        keyword, dense = (
            self.index.nearest(collection, form, len(chunk_ids), among=chunk_ids)
            for form in self._forms(collection, query)
        )
        return [Hit(id_, keyword.get(id_, 0.0), dense[id_]) for id_ in chunk_ids if id_ in dense]

    def fetch(self, collection: str, chunk_ids: Sequence[str]) -> dict[str, Chunk]:
        return self.index.fetch(collection, chunk_ids)

    def section(self, collection: str, center: Chunk) -> list[Chunk]:
        """The chunk, with the nearby ones of its section and of that section's subsections."""
        first, last = max(0, center.start - _SECTION_CHARS), center.end + _SECTION_CHARS
        near = self.index.between(collection, center.document_id, first, last)
        near = [piece for piece in near if piece.version == center.version]
        own = center.own_section
        prefix = f"{own} > " if own else ""
        earlier = (piece for piece in reversed(near) if piece.start < center.start)
        later = (piece for piece in near if piece.start > center.start)
        before = takewhile(lambda piece: piece.own_section == own, earlier)
        after = takewhile(lambda piece: f"{piece.own_section} > ".startswith(prefix), later)
        return [*list(before)[::-1], center, *after]

    def vector(self, collection: str, query: str) -> Vector:
        return self._vector(self.embedder_of(collection), query)

    def vectors(self, collection: str, texts: tuple[str, ...]) -> Vector:
        """A row for each text. They are cached, so this is for texts that are often used."""
        return self._vectors(self.embedder_of(collection), texts)

    def rarity(self, collection: str, wanted: Iterable[str]) -> dict[str, float]:
        """From near 0 for a term in every chunk to exactly 1 for a term in none."""
        unique = list(dict.fromkeys(wanted))
        values = self.index.rarity(collection, [_term_id(term) for term in unique])
        return dict(zip(unique, values, strict=True))

    def _forms(self, collection: str, query: str) -> tuple[Keywords, Vector]:
        return _query_keywords(query), self.vector(collection, query)


def _term_id(term: str) -> int:
    return zlib.crc32(term.encode())


def _query_keywords(query: str) -> Keywords:
    return dict.fromkeys(map(_term_id, terms(query)), 1.0)


def chunk_keywords(piece: Chunk) -> Keywords:
    counts = Counter(map(_term_id, terms(piece.searchable) + terms(piece.heading)))
    damping = _K1 * (1 - _B + _B * counts.total() / _MEAN_TERMS)
    return {term: count * (_K1 + 1) / (count + damping) for term, count in counts.items()}
