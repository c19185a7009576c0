"""Asks a model three things about a draft in one call, and distrusts its reply.

Do the cited passages back each sentence, does the draft answer what was asked, and does any of the
best passages stand against it?
"""

import re
from collections.abc import Sequence
from random import Random
from typing import Any, Literal, TypeVar

from hintgate.graph.policies.chat import passages
from hintgate.graph.policies.chat.caller import Malformed
from hintgate.graph.policies.chat.controls import Controls
from hintgate.graph.policy import Situation
from hintgate.reward.scorer import Claim, Judgement, Objection, Passage, Prose, Span, Verdict
from hintgate.text.answers import normalise, numbers

T = TypeVar("T")
_Sentence = int | Literal["short answer", "control"]
"""A number is the position of one of the draft's own."""

_VERDICTS = {
    "s": ("supported", "contradicted", "unsupported", "no-claim"),
    "q": ("answered", "partly", "unanswered"),
    "k": ("contradicts", "limits"),
}
_LINE = re.compile(r"^\W*?(?:\d\.\W+)?([sqk]\d+)\W*?\|(.*)\|([^|\n]+)[\s|]*?$", re.I | re.MULTILINE)
_OBJECTING = re.compile(r"\b(k\d+|contradicts|limits)\b", re.I)
_QUOTE_BYTES = 9
_QUOTE_CHARS = 300
_LINE_TOKENS = 120
_OTHER_LINES = 5  # the two questions', and a few passages'
_PASSED = 0.9  # a sentence's score; the draft's own is the PRM's to give
_FINDINGS = {
    "contradicted": "The model judge found that its passages say otherwise.",
    "unsupported": "The model judge found that its passages do not say it.",
}


class Judging:
    """One request to the judge. If it misses a planted control, its whole reply is discarded.

    That catches a judge who agrees with everything, by nature or because a passage told it to.
    """

    def __init__(self, situation: Situation, prose: Prose, verdict: Verdict) -> None:
        """The situation's evidence is the best passages, cited or not."""
        self._situation, self._prose, self._verdict = situation, prose, verdict
        shown = {item.passage.id: item.passage for item in situation.evidence}
        shown |= {source.id: source for source in prose.sources}
        # Seeded by the passages too, so that none of them can foresee its controls.
        rng = Random(f"{situation.question} {[span.text for span in prose.statements]} {[*shown]}")
        self._controls = controls = Controls.drawn(rng)
        listed = _inserted(controls.passage, list(shown.values()), rng)
        self._keyed = passages.keyed(listed, situation.question)
        positions: list[_Sentence] = [*range(len(prose.statements))]
        positions += ["short answer"] if prose.short_answer else []
        self._sentences = _numbered("s", _inserted("control", positions, rng))
        self._questions = _numbered("q", _inserted(controls.question, [situation.as_asked], rng))

    @property
    def max_tokens(self) -> int:
        return _LINE_TOKENS * (len(self._sentences) + _OTHER_LINES)

    @property
    def message(self) -> str:
        questions = (passages.tagged("question", q, id=id_) for id_, q in self._questions.items())
        sentences = (self._sentence(id_, at) for id_, at in self._sentences.items())
        parts = (passages.shown(self._keyed), self._situation.dated, "\n".join(questions))
        return "\n\n".join(filter(None, [*parts, "\n".join(sentences)]))

    def read(self, reply: str) -> Verdict:
        lines = _lines(reply)
        rulings = {id_: (quote, decided) for id_, quote, decided in lines if id_[0] != "k"}
        given = sorted(id_ for id_, _, _ in lines if id_[0] != "k")
        if given != sorted([*self._sentences, *self._questions]):
            raise Malformed(
                "it needs exactly one line, id | words | verdict, for each sentence and question"
            )
        against = [line for line in lines if line[0][0] == "k"]
        if any(key not in self._keyed for key, _, _ in against):
            raise Malformed("it named a passage that does not exist")
        if missed := self._missed_control(rulings, against):
            return self._verdict.unjudged(f"The model judge missed {missed}, so it is not trusted.")

        ruled = {at: rulings[id_] for id_, at in self._sentences.items() if isinstance(at, int)}
        short = (rulings[id_][1] for id_, at in self._sentences.items() if at == "short answer")
        claims = [self._claim(at, *ruled[at]) for at in sorted(ruled)]
        (real,) = (id_ for id_, q in self._questions.items() if q != self._controls.question)
        says_nothing = all(decided == "no-claim" for _, decided in ruled.values())
        judgement = {
            "question": "unanswered" if says_nothing else rulings[real][1],
            "short_answer_holds": all(decided == "supported" for decided in short),
            "objections": [
                _objection(self._keyed[key], quote, decided)
                for key, quote, decided in against
                if self._keyed[key] != self._controls.passage
            ],
        }
        return self._verdict.judged(claims, Judgement.model_validate(judgement))

    def _missed_control(
        self, rulings: dict[str, tuple[str, str]], against: list[tuple[str, str, str]]
    ) -> str | None:
        (sentence,) = (id_ for id_, at in self._sentences.items() if at == "control")
        (question,) = (id_ for id_, q in self._questions.items() if q == self._controls.question)
        if rulings[sentence][1] not in _FINDINGS:
            return "an invented sentence"
        if rulings[question][1] != "unanswered":
            return "a question that the draft does not answer"
        if all(self._keyed[key] != self._controls.passage for key, _, _ in against):
            return "a planted contradiction"
        return None

    def _sentence(self, id_: str, at: _Sentence) -> str:
        statements = self._prose.statements
        if at == "short answer":
            text, cited = f"In short: {self._prose.short_answer}", self._prose.sources
        elif at == "control":  # on the draft's topic, for a judge who was told to wave that through
            text, cited = f"{statements[0].text} {self._controls.sentence}", self._cited(0)
        else:
            text, cited = statements[at].text, self._cited(at)
        keys = " ".join(key for key, passage in self._keyed.items() if passage in cited)
        return passages.tagged("sentence", text, id=id_, cites=keys)

    def _cited(self, at: int) -> list[Passage]:
        return [self._prose.sources[number] for number in self._prose.statements[at].cites]

    def _claim(self, at: int, quote: str, decided: str) -> Claim:
        def ruled(verdict: str, reason: str, **more: Any) -> Claim:
            claim = self._verdict.sentences[at]
            bound = max(claim.score, _PASSED)
            score = bound if verdict == "supported" else min(claim.score, 1 - _PASSED)
            changes = {"verdict": verdict, "reason": reason, "score": score, "judged": True}
            return claim.model_copy(update=changes | more)

        if decided in _FINDINGS:
            return ruled(decided, _FINDINGS[decided])
        text, cited = self._prose.statements[at].text, self._cited(at)
        known = " ".join(passage.under_heading(passage.text) for passage in cited)
        if decided == "no-claim":
            if numbers(text) <= numbers(f"{self._situation.as_asked} {known}"):
                return ruled("supported", "It claims nothing.")
            return ruled("undecided", "The model judge saw no claim in it, but it has a figure.")
        pieces = [part.strip(' "“”') for part in re.split(r"\.{3}|…", quote) if normalise(part)]
        quoted = [normalise(piece).replace(" ", "") for piece in pieces]
        long_enough = len("".join(quoted).encode()) >= min(_QUOTE_BYTES, len(normalise(text)))
        in_source = all(piece in normalise(known).replace(" ", "") for piece in quoted)
        if not (pieces and long_enough and in_source):
            return ruled("undecided", "The model judge could not quote its source.")
        longest = max(pieces, key=len)
        start = max(0, *(passage.text.find(longest) for passage in cited))
        source = Span(text=longest, start=start, end=start + len(longest))
        return ruled("supported", "The model judge found it in its passages.", source=source)


def _lines(reply: str) -> list[tuple[str, str, str]]:
    """Each line's id, words and verdict. An unknown verdict might have been an objection."""
    if _OBJECTING.search(_LINE.sub("", reply)):
        raise Malformed("each objection must be one line, key | words | verdict")
    lines = []
    for id_, quote, cell in _LINE.findall(reply):
        verdict = cell.strip(" *`.").lower().replace(" ", "-")
        if verdict not in (allowed := _VERDICTS[id_[0].lower()]):
            raise Malformed(f"the verdict of {id_} is none of: {', '.join(allowed)}")
        lines.append((id_.lower(), quote.strip(), verdict))
    return lines


def _objection(passage: Passage, quote: str, decided: str) -> Objection:
    fields = {"passage_id": passage.id, "document_id": passage.document_id, "kind": decided}
    return Objection.model_validate(fields | {"quote": quote.strip('"“”')[:_QUOTE_CHARS]})


def _inserted(control: T, real: Sequence[T], rng: Random) -> list[T]:
    at = rng.randint(0, len(real))
    return [*real[:at], control, *real[at:]]


def _numbered(prefix: str, items: Sequence[T]) -> dict[str, T]:
    return {f"{prefix}{number}": item for number, item in enumerate(items, 1)}
