"""Labelled rows for the check: from judged answers, and made from questions with known answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.reward.checkpoint import HeadName
from hintgate.reward.features import Features
from hintgate.reward.grounding.examiner import Examiner
from hintgate.reward.grounding.source import Source, claims
from hintgate.text.analysis import Analysis
from hintgate.text.answers import contains
from hintgate.text.terms import is_latin
from hintgate.training.data.judged_answers import Case
from hintgate.training.data.labels import Gold
from hintgate.training.prm.grounding import corruption
from hintgate.training.prm.grounding.rewording import reword, thinned
from hintgate.training.prm.grounding.twins import twinned
from hintgate.training.prm.tables import Rows

_CORRUPTED = 0.4  # of the judged answers that are grounded


@dataclass
class Sample:
    group: str
    rows: dict[HeadName, list[Rows]] = field(default_factory=dict)
    grounded: bool | None = None
    """People's judgement of the whole answer, whose sentences are the first rows of `claim`."""
    asked: bool = False
    """Whether it answers a question, as a draft does."""

    def add(self, head: HeadName, rows: Sequence[Features], labels: Sequence[bool]) -> None:
        if rows:
            self.rows.setdefault(head, []).append(Rows.of(rows, labels))

    def add_alone(self, examiner: Examiner, source: Source, claim: str, true: bool) -> None:
        rows = examiner.claim_rows(source, [Analysis(claim)])
        self.add("claim", rows, [true])
        if not true:
            self.add("conflict", rows, [True])


def from_case(case: Case, examiner: Examiner, seed: int) -> Sample:
    rng, source = Random(f"{seed} {case.answer}"), Source(case.context)
    sentences = claims(case.answer, case.context)
    sample = Sample(case.source_id or case.context, asked=bool(case.question))
    if not (case.grounded or case.spans or len(sentences) == 1):
        return sample  # something is wrong in it, but not known where
    rows = examiner.claim_rows(source, [sentence.words for sentence in sentences])
    marks = [
        [span for span in case.spans if span.start < sentence.end and sentence.start < span.end]
        for sentence in sentences
    ]
    backed = [not marked and bool(case.grounded or case.spans) for marked in marks]
    sample.grounded = case.grounded
    sample.add("claim", rows, backed)
    unbacked = [at for at, good in enumerate(backed) if not good]
    conflicts = [any("conflict" in span.type.lower() for span in marks[at]) for at in unbacked]
    sample.add("conflict", [rows[at] for at in unbacked], conflicts)
    if case.grounded and rng.random() < _CORRUPTED:
        # A sentence in the answer's own words, true and then false, as a whole answer.
        true = rng.choice(sentences).words.text
        if false := corruption.corrupt(true, case.context, rng):
            sample.add_alone(examiner, source, true, true=True)
            sample.add_alone(examiner, source, false, true=False)
    return sample


def from_question(
    gold: Gold, documents: Sequence[Document], elsewhere: str, examiner: Examiner, seed: int
) -> Sample:
    """Returns rows for the right answer, alone and in its sentence, and for its lookalikes.

    `elsewhere` is another document's text, whose sentences this context does not back.
    """
    example, needed = gold.example, frozenset[str]().union(*gold.needed)
    rng = Random(f"{seed} {example.question}")
    sample = Sample(documents[0].title or documents[0].id)
    chunks = [piece for document in documents for piece in chunk(document) if piece.id in needed]
    context = "\n\n".join(f"# {piece.section or piece.title}\n\n{piece.text}" for piece in chunks)
    source, answer = Source(context), example.answers[0]
    sentences = [sentence.words.text for sentence in source.sentences]
    if not (right := [sentence for sentence in sentences if contains(sentence, answer)]):
        return sample
    shorter = _shortened(right[0], rng)
    variants = (answer, shorter, reword(thinned(shorter, rng), rng), reword(rng.choice(right), rng))
    if stray := [claim.words.text for claim in claims(elsewhere) if len(claim.words.terms) > 3]:
        invented = examiner.claim_rows(source, [Analysis(_shortened(rng.choice(stray), rng))])
        sample.add("claim", invented, [False])
        sample.add("conflict", invented, [False])
    for true in variants:
        sample.add_alone(examiner, source, true, true=True)
        # A bare name or figure from elsewhere in the context is a wrong reply, not a false claim.
        false = corruption.corrupt(true, context, rng)
        if false and not contains(context, false):
            sample.add_alone(examiner, source, false, true=False)
    if not is_latin(example.question):
        return sample

    kind = r"\d+(?:[.,]\d+)*" if re.search(r"\d", answer) else r"(?<=\w )[A-Z]\w+(?: [A-Z]\w+)*"
    headings = [piece.section.rpartition(" > ")[2] or piece.title for piece in chunks]
    replies = [answer, right[0]]
    for texts in (headings, re.findall(kind, context), sentences):
        if decoys := [text for text in texts if text and not _overlaps(text, example.answers)]:
            replies.append(rng.choice(decoys))
    rows = examiner.reply_rows(source, example.question, [Analysis(reply) for reply in replies])
    sample.add("reply", rows, [at < 2 for at in range(len(replies))])
    # The same answer, to a question about another year, region or product.
    change = corruption.number if re.search(r"\d", example.question) else corruption.name
    if len(documents) == 1 and (other := change(example.question, context, rng)):
        rows = examiner.reply_rows(source, other, [Analysis(reply) for reply in replies[:2]])
        sample.add("reply", rows, [False, False])
    if len(documents) == 1 and (twin := twinned(example.question, right[0], answer, context, rng)):
        both = [Analysis(answer), Analysis(twin.wrong_answer)]
        rows = examiner.reply_rows(Source(twin.context), twin.question, both)
        sample.add("reply", rows, [True, False])
    return sample


def _shortened(sentence: str, rng: Random) -> str:
    """Returns the sentence's first clauses, which are still true and no longer a copy."""
    if sentence.endswith("。"):
        clauses = sentence.split("、")  # its last, where Japanese has the verb
        return "、".join(clauses[rng.randrange(len(clauses)) :])
    clauses = re.split(r"(?<=\w)(?=, |; | and | \()", sentence)
    shorter = "".join(clauses[: rng.randint(1, len(clauses))]).rstrip(".")
    return f"{shorter}." if len(shorter.split()) > 4 else sentence


def _overlaps(text: str, answers: Sequence[str]) -> bool:
    return any(contains(text, answer) or contains(answer, text) for answer in answers)
