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

    def shown(label: str, some: Sequence[Passage]) -> list[str]:
        tagged = [
            passages.tagged("passage", excerpt(x.text, wanted, _PASSAGE_CHARS), title=x.heading)
            for x in some
        ]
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
    """Its text is the reply in the asked form, so that it can teach a smaller judge."""
    found = fields(reply, "rationale", *_ASPECTS)
    stated = [re.match(r"\W*(good|bad)\b(?! or)", " ".join(found[x]).lower()) for x in _ASPECTS]
    labels = [x[1] for x in stated if x]
    if not found["rationale"] or len(labels) != 2 or any(len(found[x]) != 1 for x in _ASPECTS):
        raise Malformed('it needs one line each for "Rationale:", "Logic:" and "Grounding:"')
    rationale = found["rationale"][0][:_RATIONALE_CHARS]
    text = f"Rationale: {rationale}\nLogic: {labels[0]}\nGrounding: {labels[1]}"
    return Remark(by="judge", text=text, score=labels.count("good") - 1)
