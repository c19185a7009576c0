"""What the tuned writer of hints and queries reads and writes, served or in training."""

import re
from collections.abc import Sequence
from string import Template
from typing import Self

from hintgate import prompts
from hintgate.graph.budget import Usage
from hintgate.graph.meter import Meter
from hintgate.graph.policy import Situation, without_links
from hintgate.reward.neural import Generator
from hintgate.reward.scorer import Passage, Plan, Query, Value
from hintgate.text.analysis import Weights, excerpt

PROMPT = prompts.shipped("write_search")
MAX_TOKENS = 48

_KNOWN_CHARS = 800
_QUESTION_CHARS = 600
_LINE_CHARS = 300
_CANDIDATES = 3
_WRITTEN = re.compile(r"\s*Missing:(.*?)Query:(.*)", re.DOTALL)


class Action(Value):
    hint: str
    query: str

    @classmethod
    def read(cls, text: str) -> Self | None:
        found = _WRITTEN.match(text)
        if not (found and re.search(r"\w", found[2])):
            return None
        return cls(hint=_one_line(found[1]), query=_one_line(found[2].strip().partition("\n")[0]))

    @property
    def text(self) -> str:
        """On one line, since some tokenizers have no line break."""
        return f"Missing: {_one_line(self.hint)} Query: {_one_line(self.query)}"


def prompt_for(situation: Situation) -> str:
    """All document text stands here, and so none is in a loss."""
    known = excerpts([x.passage for x in situation.evidence], situation.asked, _KNOWN_CHARS)
    question = " ".join(situation.topic.split())[:_QUESTION_CHARS]
    return Template(PROMPT.text).substitute(question=question, known=known) + "\n"


def excerpts(passages: Sequence[Passage], wanted: Weights, chars: int) -> str:
    """Older ones get less room. What they leave over goes to the newest."""
    texts = []
    for at, passage in enumerate(passages):
        room = chars if at == len(passages) - 1 else chars // (len(passages) - at + 1)
        text = passage.under_heading(excerpt(passage.text, wanted, room)[: room + room // 2])
        texts.append(" ".join(text.split()))
        chars = max(chars - len(text), 100)
    return " | ".join(texts)


def written_plans(writer: Generator, situation: Situation, meter: Meter) -> list[Plan]:
    """It blocks."""
    with meter.calling("local", writer.name, PROMPT.version):
        written = writer.complete(prompt_for(situation), MAX_TOKENS, _CANDIDATES)
        meter.add(Usage.of_local(written), writer.name, PROMPT.version)
    actions = filter(None, (Action.read(text) for text, _ in written.candidates))
    return [
        Plan(goal=without_links(x.hint), queries=[Query(text=x.query)], paid_for=True)
        for x in actions
    ]


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LINE_CHARS]
