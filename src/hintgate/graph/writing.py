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
        match = _WRITTEN.match(text)
        if not (match and re.search(r"\w", match[2])):
            return None
        return cls(hint=_one_line(match[1]), query=_one_line(match[2].strip().partition("\n")[0]))

    @property
    def text(self) -> str:
        """The action as one line, since some tokenizers have no line break."""
        return f"Missing: {_one_line(self.hint)} Query: {_one_line(self.query)}"


def prompt_for(situation: Situation) -> str:
    """The writer's prompt. All document text is here, so none counts in a training loss."""
    known = excerpts([item.passage for item in situation.evidence], situation.asked, _KNOWN_CHARS)
    question = " ".join(situation.topic.split())[:_QUESTION_CHARS]
    return Template(PROMPT.text).substitute(question=question, known=known) + "\n"


def excerpts(passages: Sequence[Passage], wanted: Weights, chars: int) -> str:
    """Excerpts on one line. Older passages get less room, and the newest what they leave over."""
    texts = []
    for at, passage in enumerate(passages):
        room = chars if at == len(passages) - 1 else chars // (len(passages) - at + 1)
        text = passage.under_heading(excerpt(passage.text, wanted, room)[: room + room // 2])
        texts.append(" ".join(text.split()))
        chars = max(chars - len(text), 100)
    return " | ".join(texts)


def written_plans(writer: Generator, situation: Situation, meter: Meter) -> list[Plan]:
    """A plan for each of the writer's well-formed candidates. It blocks."""
    with meter.calling("local", writer.name, PROMPT.version):
        written = writer.complete(prompt_for(situation), MAX_TOKENS, _CANDIDATES)
        meter.add(Usage.of_local(written), writer.name, PROMPT.version)
    actions = filter(None, (Action.read(text) for text, _ in written.candidates))
    return [
        Plan(goal=without_links(action.hint), queries=[Query(text=action.query)], paid_for=True)
        for action in actions
    ]


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LINE_CHARS]
