"""Puts a question and its evidence to the small generative model.

The local policy drafts from this reading, and the PRM weighs the draft against it. The prompt
is the same and the model runs once.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from hintgate import prompts
from hintgate.reward.neural import Completion, Generator
from hintgate.reward.scorer import Evidence
from hintgate.text.analysis import Weights, excerpt

PROMPT = prompts.shipped("short_answer")
_REFUSAL = "unanswerable"
_CONTEXT_CHARS = 1500
_ANSWER_TOKENS = 20
_ANSWERS = 4  # a seventh dearer than one, since most of the work is reading the prompt


@dataclass(frozen=True)
class Reading:
    answers: list[tuple[str, float]]
    """With their probabilities, likeliest first."""
    refusal: float
    """The model refuses too many good questions to be obeyed, so this is only a feature."""
    completion: Completion

    @property
    def cut_off(self) -> bool:
        return self.completion.output_tokens >= _ANSWER_TOKENS


def sources(evidence: Sequence[Evidence], chained: bool) -> Sequence[Evidence]:
    """The passages to take a short answer from. Any but the best only distract the model."""
    return evidence if chained else evidence[:1]


def read(
    generator: Generator,
    question: str,
    evidence: Sequence[Evidence],
    asked: Weights,
    count: int = _ANSWERS,
) -> Reading:
    passages = [item.passage for item in evidence]
    room, texts = _CONTEXT_CHARS, {}
    # Shortest first, so that what they leave over goes to the long ones.
    for left, passage in enumerate(sorted(passages, key=lambda item: len(item.text))):
        text = excerpt(passage.text, asked, room // (len(passages) - left))
        texts[passage.id] = passage.under_heading(re.sub(r"(?<![.:!?])\n", ".\n", text))
        room -= len(text)
    context = "\n".join(texts[passage.id] for passage in passages)
    filled = Template(PROMPT.text).substitute(context=context, question=question)
    completion = generator.complete(filled, _ANSWER_TOKENS, count)
    candidates = [(text.strip(" ."), share) for text, share in completion.candidates]
    return Reading(
        answers=[(text, share) for text, share in candidates if text.lower() != _REFUSAL],
        refusal=sum(share for text, share in candidates if text.lower() == _REFUSAL),
        completion=completion,
    )
