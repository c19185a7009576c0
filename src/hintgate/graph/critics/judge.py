"""The generative judge of a step (PRO-Step): a rationale, then labels for logic and grounding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hintgate.graph.critics.moves import Move
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat import passages
from hintgate.graph.policies.chat.caller import Caller, Malformed
from hintgate.graph.policies.chat.fields import fields
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.state import Remark
from hintgate.prompts import Prompt
from hintgate.reward.scorer import Passage
from hintgate.text.analysis import Weights, analyse, excerpt

_MAX_TOKENS = 250
_PASSAGE_CHARS = 600
_RATIONALE_CHARS = 600
_ASPECTS = ("logic", "grounding")


@dataclass(frozen=True)
class StepJudge:
    caller: Caller
    prompt: Prompt
    role = "judge"

    async def remarks(self, move: Move, meter: Meter) -> list[Remark]:
        request = Request(self.prompt, (message(move),), _MAX_TOKENS)
        return [await self.caller.ask(request, read, meter)]


def message(move: Move) -> str:
    wanted = Weights(analyse(f"{move.question} {move.action.query}").terms, {})

    def shown(label: str, group: Sequence[Passage]) -> list[str]:
        cut = ((item.heading, excerpt(item.text, wanted, _PASSAGE_CHARS)) for item in group)
        tagged = [passages.tagged("passage", text, title=heading) for heading, text in cut]
        return [f"{label}:", *(tagged or ["nothing"])]

    lines = [
        f"Question: {move.question}",
        *shown("Known", move.before),
        *(f"Earlier query: {query}" for query in move.asked),
        f"Hint: {move.action.hint}",
        *(f"Query: {query}" for query in (move.action.query, *move.beside)),
        *shown("Found", move.found),
    ]
    return "\n".join(lines)


def read(reply: str) -> Remark:
    """Parses a reply. The remark's text is in the asked form, so it can teach a smaller judge."""
    values = fields(reply, "rationale", *_ASPECTS)
    lines = [values[aspect][0].lower() for aspect in _ASPECTS if len(values[aspect]) == 1]
    labels = [match[1] for line in lines if (match := re.match(r"\W*(good|bad)\b(?! or)", line))]
    if not values["rationale"] or len(labels) != 2:
        raise Malformed('it needs one line each for "Rationale:", "Logic:" and "Grounding:"')
    rationale = values["rationale"][0][:_RATIONALE_CHARS]
    text = f"Rationale: {rationale}\nLogic: {labels[0]}\nGrounding: {labels[1]}"
    return Remark(by="judge", text=text, score=labels.count("good") - 1)
