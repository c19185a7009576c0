"""The rubric model (ARCO): it writes criteria for a step, and a head on it scores each."""

import math
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template
from typing import Protocol

from hintgate import prompts
from hintgate.graph.budget import Usage
from hintgate.graph.critics.moves import Move
from hintgate.graph.meter import Meter
from hintgate.graph.state import Remark
from hintgate.graph.writing import excerpts
from hintgate.reward.neural import Generator
from hintgate.text.analysis import Weights, analyse

PROMPT = prompts.shipped("rubric")
CRITERIA = 3
MAX_TOKENS = 64

_SEPARATOR = "|"
_KNOWN_CHARS = 240
_FOUND_CHARS = 400
_QUESTION_CHARS = 400
_UNWRITTEN = "The search helps"


class RubricModel(Generator, Protocol):
    def head(self, prompt: str, texts: Sequence[str]) -> list[float]:
        """Its score head's output at the end of each text, were that the completion."""


@dataclass(frozen=True)
class Rubric:
    model: RubricModel
    role = "rubric"

    async def remarks(self, move: Move, meter: Meter) -> list[Remark]:
        return await to_thread(self._remarks, prompt_for(move), meter)

    def _remarks(self, prompt: str, meter: Meter) -> list[Remark]:
        with meter.calling("local", self.model.name, PROMPT.version):
            written = self.model.complete(prompt, MAX_TOKENS, 1)
            meter.add(Usage.of_local(written), self.model.name, PROMPT.version)
        criteria = read(written.candidates[0][0])
        scores = map(math.tanh, self.model.head(prompt, prefixes(criteria)))
        scored = zip(criteria, scores, strict=True)
        return [Remark(by="rubric", text=criterion, score=score) for criterion, score in scored]


def prompt_for(move: Move) -> str:
    wanted = Weights(analyse(f"{move.question} {move.action.query}").terms, {})
    filled = Template(PROMPT.text).substitute(
        question=" ".join(move.question.split())[:_QUESTION_CHARS],
        known=excerpts(move.before[-2:], wanted, _KNOWN_CHARS),
        query=move.action.query,
        found=excerpts(move.found[1::-1], wanted, _FOUND_CHARS),
    )
    return f"{filled}\n"


def read(text: str) -> list[str]:
    """Up to three criteria from a completion, but never none: every step needs a score."""
    criteria = filter(None, (" ".join(part.split()) for part in text.split(_SEPARATOR)))
    return list(criteria)[:CRITERIA] or [_UNWRITTEN]


def prefixes(criteria: Sequence[str]) -> list[str]:
    """The completion as far as each criterion's end, which is where the head reads it."""
    plain = [" ".join(criterion.replace(_SEPARATOR, " ").split()) for criterion in criteria]
    return [f" {_SEPARATOR} ".join(plain[: at + 1]) for at in range(len(plain))]
