"""Has the policy's judge read a reviewer's answer, as it would a draft."""

from collections.abc import Sequence

from hintgate.graph.agent import Agent
from hintgate.graph.policy import Citation, Situation
from hintgate.reward.grounding.source import claims
from hintgate.reward.scorer import Claim, Evidence, Passage, Prose, Statement, Verdict


def passages_of(citations: Sequence[Citation]) -> list[Passage]:
    return [
        Passage(
            id=f"cited {number}",
            document_id=cited.document_id,
            title=cited.title,
            section=cited.location,
            text=cited.quote,
        )
        for number, cited in enumerate(citations)
    ]


async def judge_answer(
    agent: Agent,
    question: str,
    answer: str,
    sources: Sequence[Passage],
    others: Sequence[Evidence] = (),
) -> Verdict:
    """Return the verdict, with a `source` where the judge quoted one, or `no_judge` on failure."""
    cites = list(range(len(sources)))
    statements = [
        Statement(text=sentence.words.text, start=sentence.start, end=sentence.end, cites=cites)
        for sentence in claims(answer)
    ]
    unread = [
        Claim(**statement.model_dump(), verdict="undecided", score=0, source=None, reason="")
        for statement in statements
    ]
    return await agent.policy.judged(
        Situation(question, question, {}, others, {}),
        Prose(statements=statements, sources=list(sources)),
        Verdict(support=0, answer=0, doubts=[], sentences=unread),
        agent.meter(),
    )
