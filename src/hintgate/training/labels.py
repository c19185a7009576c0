"""Turns an example's gold labels into a target for each of the PRM's scores."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from hintgate.corpus.analysis import analyse
from hintgate.corpus.answers import contains
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.graph.policy import Draft
from hintgate.training.examples import Example
from hintgate.training.marking import is_right

_LONG_ANSWER_WORDS = 8


@dataclass(frozen=True)
class Gold:
    example: Example
    needed: tuple[frozenset[str], ...]
    """For each supporting document, the chunks of which one must be found."""

    def advances(self, chunk_id: str, kept: Collection[str]) -> bool:
        return any(chunk_id in group and group.isdisjoint(kept) for group in self.needed)

    def suffices(self, kept: Collection[str]) -> bool:
        return bool(self.needed) and not any(group.isdisjoint(kept) for group in self.needed)

    def right(self, draft: Draft, cited: Collection[str]) -> bool:
        """As in evaluation, except where the gold answer's length says nothing about the draft."""
        short = draft.short_answer
        if short is None:
            return self.suffices(cited)
        long_answers = (x for x in self.example.answers if len(x.split()) > _LONG_ANSWER_WORDS)
        return is_right(draft, self.example) or (
            self.suffices(cited) and any(contains(answer, short) for answer in long_answers)
        )

    def supports(self, draft: Draft, cited: Collection[str]) -> bool:
        """The quotes hold both the true answer and the draft's: more searching would not help."""
        if self.right(draft, cited):
            return True
        quoted = " ".join(citation.quote for citation in draft.citations)
        return (
            self.suffices(cited)
            and contains(quoted, draft.short_answer or "")
            and any(contains(quoted, answer) for answer in self.example.answers)
        )


def gold(example: Example, documents: Mapping[str, Document]) -> Gold:
    return Gold(example, tuple(_chunks(example, documents[id_]) for id_ in example.supporting_ids))


def _chunks(example: Example, document: Document) -> frozenset[str]:
    """Labels name documents. In one, the gold chunk has the answer or the question's words."""
    chunks = chunk(document)
    holding = [x for x in chunks if any(contains(x.plain, answer) for answer in example.answers)]
    asked = analyse(example.question).vocabulary
    overlap = {x.id: len(asked & analyse(x.searchable).vocabulary) for x in holding or chunks}
    slack = 1 if holding else 0
    return frozenset(id_ for id_, n in overlap.items() if n >= max(overlap.values()) - slack)
