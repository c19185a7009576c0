"""The hallucination check, for answers written anywhere."""

from dataclasses import dataclass

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.runs.checkpoints import PromotedCheckpoint
from hintgate.app.runs.warm_up import WarmUp
from hintgate.errors import InvalidInput
from hintgate.reward.scorer import Grounding, GroundingRequest, Scorer
from hintgate.text.validation import MAX_ANSWER_CHARS, check_text

MAX_CONTEXT_CHARS = 5_000_000
MAX_CONTEXT_PARTS = 300_000  # the cost of splitting it depends on these, not on its length


@dataclass(frozen=True)
class AnswerChecker:
    scorer: Scorer
    promoted: PromotedCheckpoint
    warm_up: WarmUp

    async def check(
        self, caller: Principal, answer: str, context: str, question: str | None
    ) -> Grounding:
        caller.require(Role.ASKER)
        answer = _validated(answer, "answer", MAX_ANSWER_CHARS)
        context = _validated(context, "context", MAX_CONTEXT_CHARS)
        lines, sentences = (sum(map(context.count, marks)) for marks in ("\n", ".!?。！？"))
        if max(lines, sentences, context.count("\r")) > MAX_CONTEXT_PARTS:
            raise InvalidInput(
                f"The context has more than {MAX_CONTEXT_PARTS:,} lines or sentences.",
                "Send only the parts that the answer may rest on.",
            )
        question = check_text(question) if question and question.strip() else None
        await self.warm_up()
        await self.promoted.refresh()
        request = GroundingRequest(answer=answer, context=context, question=question)
        return await self.scorer.ground(request)


def _validated(text: str, what: str, limit: int) -> str:
    """Validate and right-strip it. Leading space stays, as the reply's offsets count it."""
    check_text(text, what, limit)
    if len(text) - len(text.lstrip()) > limit:
        raise InvalidInput(f"The {what} starts with more than {limit:,} spaces.", "Remove them.")
    return text.rstrip()
