"""Has a model mark a draft against the reference, which the rule cannot read."""

from dataclasses import dataclass

from hintgate import prompts
from hintgate.graph.meter import Meter
from hintgate.graph.policies.chat.caller import Caller, Malformed
from hintgate.graph.policies.chat.fields import fields
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policies.chat.passages import tagged
from hintgate.graph.policy import Draft
from hintgate.training.data.evidence import counted
from hintgate.training.data.examples import Example

PROMPT = prompts.shipped("mark")
_MAX_TOKENS = 200
_REASON_CHARS = 300


@dataclass(frozen=True)
class Mark:
    right: bool
    reason: str


@dataclass(frozen=True)
class Marker:
    caller: Caller

    @property
    def name(self) -> str:
        return f"{self.caller.name} {PROMPT.version}"

    async def mark(self, draft: Draft, example: Example, meter: Meter) -> Mark:
        """Whether the draft is right, and why. Raises NoReply if the model gives no mark."""
        request = Request(PROMPT, (_message(draft, example),), _MAX_TOKENS)
        return await self.caller.ask(request, _parse_mark, meter)


def _message(draft: Draft, example: Example) -> str:
    references = example.answers or (example.yes_no or "",)
    parts = [
        *(tagged("turn", turn.text, by=turn.role) for turn in example.history),
        tagged("question", example.question),
        *(tagged("reference", reference) for reference in references if reference),
        *(tagged("required", phrase) for phrase in example.required_phrases),
        *(tagged("evidence", piece) for piece in example.evidence),
        tagged("answer", counted(draft.answer)),
        *(tagged("quote", counted(cited.quote), title=cited.title) for cited in draft.citations),
    ]
    return "\n".join(parts)


def _parse_mark(reply: str) -> Mark:
    values = fields(reply, "reason", "mark")
    marks = [mark.strip(" .*`").lower() for mark in values["mark"]]
    if marks not in (["right"], ["wrong"]):
        raise Malformed('it needs exactly one line "Mark: right" or "Mark: wrong"')
    return Mark(marks == ["right"], " ".join(values["reason"])[:_REASON_CHARS])
