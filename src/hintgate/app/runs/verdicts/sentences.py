"""The sentence check, for a text that must be backed in every part."""

from hintgate.reward.grounding.source import claims
from hintgate.reward.scorer import LIKELY, Claim, GroundingRequest, Scorer
from hintgate.text.answers import numbers


async def check_each(scorer: Scorer, text: str, context: str) -> list[Claim]:
    """Check each sentence alone: among many, the check passes one that has no source at all."""
    results = []
    for sentence in claims(text, context):
        words = sentence.words.text
        grounding = await scorer.ground(GroundingRequest(answer=words, context=context))
        weakest = min(grounding.sentences, key=lambda claim: claim.score)
        if weakest.verdict == "supported" and not numbers(words) <= numbers(context):
            weakest = weakest.model_copy(update={"verdict": "unsupported", "score": 0.0})
        results.append(weakest)
    return results


async def is_backed(scorer: Scorer, text: str, context: str, least: float = LIKELY) -> bool:
    """Whether the context supports every sentence. An empty text counts as backed."""
    if not text or text == context:
        return True
    results = await check_each(scorer, text, context)
    return all(claim.verdict == "supported" and claim.score >= least for claim in results)
