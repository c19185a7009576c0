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
class Lesson:
    group: str
    rows: dict[HeadName, list[Rows]] = field(default_factory=dict)
    grounded: bool | None = None
    """People's judgement of the whole answer, whose sentences are the first rows of `claim`."""
    asked: bool = False
    """It answers a question, as a draft does."""

    def add(self, head: HeadName, rows: Sequence[Features], labels: Sequence[bool]) -> None:
        if rows:
            self.rows.setdefault(head, []).append(Rows.of(rows, labels))

    def add_alone(self, examiner: Examiner, source: Source, claim: str, true: bool) -> None:
        rows = examiner.claim_rows(source, [Analysis(claim)])
        self.add("claim", rows, [true])
        if not true:
            self.add("conflict", rows, [True])


def from_case(case: Case, examiner: Examiner, seed: int) -> Lesson:
    rng, source, sentences = (
        Random(f"{seed} {case.answer}"),
        Source(case.context),
        claims(case.answer, case.context),
    )
    lesson = Lesson(case.source_id or case.context, asked=bool(case.question))
    if not (case.grounded or case.spans or len(sentences) == 1):
        return lesson  # something is wrong in it, but not known where
    rows = examiner.claim_rows(source, [sentence.words for sentence in sentences])
    marks = [[x for x in case.spans if x.start < y.end and y.start < x.end] for y in sentences]
    backed = [not marked and bool(case.grounded or case.spans) for marked in marks]
    lesson.grounded = case.grounded
    lesson.add("claim", rows, backed)
    unbacked = [at for at, good in enumerate(backed) if not good]
    conflicts = [any("conflict" in x.type.lower() for x in marks[at]) for at in unbacked]
    lesson.add("conflict", [rows[at] for at in unbacked], conflicts)
    if case.grounded and rng.random() < _CORRUPTED:
        # A sentence in the answer's own words, true and then false, as a whole answer.
        true = rng.choice(sentences).words.text
        if false := corruption.corrupt(true, case.context, rng):
            lesson.add_alone(examiner, source, true, true=True)
            lesson.add_alone(examiner, source, false, true=False)
    return lesson


def from_question(
    gold: Gold, documents: Sequence[Document], elsewhere: str, examiner: Examiner, seed: int
) -> Lesson:
    """The right answer, alone and in its sentence, beside things that only look like it.

    `elsewhere` is another document's text, whose sentences this context does not back.
    """
    example, needed = gold.example, frozenset[str]().union(*gold.needed)
    rng, lesson = (
        Random(f"{seed} {example.question}"),
        Lesson(documents[0].title or documents[0].id),
    )
    chunks = [piece for document in documents for piece in chunk(document) if piece.id in needed]
    context = "\n\n".join(f"# {x.section or x.title}\n\n{x.text}" for x in chunks)
    source, answer = Source(context), example.answers[0]
    right = [x.words.text for x in source.sentences if contains(x.words.text, answer)]
    if not right:
        return lesson
    shorter = _shortened(right[0], rng)
    variants = (answer, shorter, reword(thinned(shorter, rng), rng), reword(rng.choice(right), rng))
    if stray := [x.words.text for x in claims(elsewhere) if len(x.words.terms) > 3]:
        invented = examiner.claim_rows(source, [Analysis(_shortened(rng.choice(stray), rng))])
        lesson.add("claim", invented, [False])
        lesson.add("conflict", invented, [False])
    for true in variants:
        lesson.add_alone(examiner, source, true, true=True)
        # A bare name or figure from elsewhere in the context is a wrong reply, not a false claim.
        false = corruption.corrupt(true, context, rng)
        if false and not contains(context, false):
            lesson.add_alone(examiner, source, false, true=False)
    if not is_latin(example.question):
        return lesson

    kind = r"\d+(?:[.,]\d+)*" if re.search(r"\d", answer) else r"(?<=\w )[A-Z]\w+(?: [A-Z]\w+)*"
    decoys = (
        [piece.section.rpartition(" > ")[2] or piece.title for piece in chunks],
        re.findall(kind, context),
        [sentence.words.text for sentence in source.sentences],
    )
    unlike = [[x for x in some if x and not _touches(x, example.answers)] for some in decoys]
    replies = [answer, right[0], *(rng.choice(some) for some in unlike if some)]
    rows = examiner.reply_rows(source, example.question, [Analysis(reply) for reply in replies])
    lesson.add("reply", rows, [at < 2 for at in range(len(replies))])
    # The same answer, to a question about another year, region or product.
    change = corruption.number if re.search(r"\d", example.question) else corruption.name
    if len(documents) == 1 and (other := change(example.question, context, rng)):
        rows = examiner.reply_rows(source, other, [Analysis(reply) for reply in replies[:2]])
        lesson.add("reply", rows, [False, False])
    if len(documents) == 1 and (twin := twinned(example.question, right[0], answer, context, rng)):
        both = [Analysis(answer), Analysis(twin.wrong_answer)]
        rows = examiner.reply_rows(Source(twin.context), twin.question, both)
        lesson.add("reply", rows, [True, False])
    return lesson


def _shortened(sentence: str, rng: Random) -> str:
    """Still true, and no longer a copy: its first clauses."""
    if sentence.endswith("。"):
        clauses = sentence.split("、")  # its last, where Japanese has the verb
        return "、".join(clauses[rng.randrange(len(clauses)) :])
    clauses = re.split(r"(?<=\w)(?=, |; | and | \()", sentence)
    shorter = "".join(clauses[: rng.randint(1, len(clauses))]).rstrip(".")
    return f"{shorter}." if len(shorter.split()) > 4 else sentence


def _touches(text: str, answers: Sequence[str]) -> bool:
    return any(contains(text, answer) or contains(answer, text) for answer in answers)
