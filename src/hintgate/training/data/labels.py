"""Turns an example's gold labels into a target for each of the PRM's scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.search import Corpus
from hintgate.errors import InvalidInput
from hintgate.graph.policy import Draft
from hintgate.reward.features import share
from hintgate.text.analysis import analyse
from hintgate.text.answers import contains, normalise
from hintgate.training.data.evidence import hold_all
from hintgate.training.data.examples import Example
from hintgate.training.data.marking import is_right

_LONG_ANSWER_WORDS = 8
_REPEATS_DEPTH = 15
_MOSTLY = 0.6
_NO_SHORT_ANSWER = ("how_to", "list", "condition", "explanation", "yes_no")


@dataclass(frozen=True)
class Gold:
    example: Example
    needed: tuple[frozenset[str], ...]
    """For each supporting document or piece of evidence, the chunks of which one must be found."""

    @property
    def located(self) -> bool:
        """False for a question that came with an answer but not with where to find it."""
        return bool(self.needed) or not self.example.answerable

    def advances(self, chunk_id: str, kept: Collection[str]) -> bool:
        return any(chunk_id in group and group.isdisjoint(kept) for group in self.needed)

    def suffices(self, kept: Collection[str]) -> bool:
        return bool(self.needed) and not any(group.isdisjoint(kept) for group in self.needed)

    def right(self, draft: Draft, cited: Collection[str]) -> bool:
        """Whether the draft is right as in evaluation, or cites the support of a long answer."""
        if is_right(draft, self.example):
            return True
        unquotable = not (self.example.evidence or self.example.required_phrases) and any(
            map(_is_long, self.example.answers)
        )
        return unquotable and self.suffices(cited)

    def sound(self, draft: Draft) -> bool:
        """Whether its short answer is right, and is all that was asked for."""
        example, short = self.example, draft.short_answer or ""
        if example.required_phrases or example.type in _NO_SHORT_ANSWER:
            return False
        if not example.evidence:
            return is_right(draft, example)
        # Beside evidence, the gold answer is a whole reply, which opens with the fact.
        replies = [analyse(reply).sentences[0].text for reply in example.answers if reply.strip()]
        backed = any(contains(piece, short) for piece in example.evidence)
        return example.answerable and backed and all(_covers(reply, short) for reply in replies[:1])


def with_repeats(labels: Gold, corpus: Corpus, collection: str) -> Gold:
    """Widens a single needed group by passages that say the same, as documentation repeats."""
    example = labels.example
    if len(labels.needed) != 1 or example.evidence:
        return labels
    ids = [hit.chunk_id for hit in corpus.search(collection, example.question, _REPEATS_DEPTH)]
    chunks = corpus.fetch(collection, [*labels.needed[0], *ids])
    holding = [piece for piece in chunks.values() if _holds_answer(piece, example)]
    overlap = {piece.id: _overlap(piece, example) for piece in holding}
    named = [overlap[id_] for id_ in labels.needed[0] if id_ in overlap]
    repeats = {id_ for id_, shared in overlap.items() if named and shared >= max(*named, 2)}
    return Gold(example, (labels.needed[0] | repeats,))


def guess_gold(example: Example, corpus: Corpus, collection: str) -> Gold:
    """Returns the chunks with the answer's words, as a guess for the tree search to test."""
    labels = (*example.answers, *example.required_phrases)
    answers = [answer for answer in labels if normalise(answer) not in ("yes", "no")]
    queries = [query for answer in answers for query in (answer, f"{example.question} {answer}")]
    results = [corpus.search_keywords(collection, query, _REPEATS_DEPTH) for query in queries]
    chunks = corpus.fetch(collection, [hit.chunk_id for hits in results for hit in hits]).values()
    ids = [piece.id for piece in chunks if _holds_answer(piece, example) or _says(piece, answers)]
    return Gold(example, (frozenset(ids),) if ids else ())


def gold(example: Example, documents: Mapping[str, Document]) -> Gold:
    return _gold(example, [chunk(documents[id_]) for id_ in example.supporting_ids])


def gold_from_index(example: Example, corpus: Corpus, collection: str) -> Gold:
    """Returns the gold chunks as `gold` does, but from the index, and with their repeats."""
    documents = [chunks_of(id_, corpus, collection) for id_ in example.supporting_ids]
    return with_repeats(_gold(example, documents), corpus, collection)


def chunks_of(document_id: str, corpus: Corpus, collection: str) -> list[Chunk]:
    if stored := corpus.index.vectors(collection, [document_id]):
        return sorted((piece for piece, _ in stored), key=lambda piece: piece.id)
    raise InvalidInput(
        f"A question names {document_id!r} as its support, which is not among the documents.",
        'Correct its "supporting_ids", or leave them out to learn from the answer alone.',
    )


def _gold(example: Example, documents: Sequence[Sequence[Chunk]]) -> Gold:
    """Finds the gold chunks by the evidence if it can: one chunk with all of it, else several."""
    chunks = [piece for document in documents for piece in document]
    texts = [(piece.id, (piece.text, piece.plain, piece.heading)) for piece in chunks]
    holding = [
        frozenset(id_ for id_, forms in texts if hold_all(forms, [quote]))
        for quote in example.evidence
    ]
    if not (holding and all(holding)):
        return Gold(example, tuple(_chunks(example, document) for document in documents))
    with_all = frozenset.intersection(*holding)
    return Gold(example, (with_all,) if with_all else tuple(dict.fromkeys(holding)))


def _chunks(example: Example, chunks: Sequence[Chunk]) -> frozenset[str]:
    """Returns a labelled document's gold chunks: those with the answer or the question's words."""
    holding = [piece for piece in chunks if _holds_answer(piece, example)]
    overlap = {piece.id: _overlap(piece, example) for piece in holding or chunks}
    least = max(overlap.values(), default=0) - (1 if holding else 0)
    return frozenset(id_ for id_, count in overlap.items() if count >= least)


def _holds_answer(piece: Chunk, example: Example) -> bool:
    return any(contains(f"{piece.plain} {piece.text}", answer) for answer in example.answers)


def _says(piece: Chunk, answers: Sequence[str]) -> bool:
    """Whether it has an answer, or most words of a long one, which is seldom copied whole."""
    return any(
        _covers(piece.searchable, answer) if _is_long(answer) else contains(piece.plain, answer)
        for answer in answers
    )


def _covers(text: str, answer: str) -> bool:
    return share(analyse(answer).vocabulary, analyse(text).vocabulary) >= _MOSTLY


def _is_long(answer: str) -> bool:
    return len(answer.split()) > _LONG_ANSWER_WORDS


def _overlap(piece: Chunk, example: Example) -> int:
    return len(analyse(example.question).vocabulary & analyse(piece.searchable).vocabulary)
