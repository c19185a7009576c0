"""The sentence check, for a text that must be backed in every part."""

from hintgate.reward.grounding.source import claims
from hintgate.reward.scorer import LIKELY, Claim, GroundingRequest, Scorer
from hintgate.text.answers import numbers


async def check_each(scorer: Scorer, text: str, context: str) -> list[Claim]:
    """Each sentence by itself: among many, the check forgives one that has no source at all."""
    found = []
    for sentence in claims(text, context):
        said = sentence.words.text
        grounding = await scorer.ground(GroundingRequest(answer=said, context=context))
        weakest = min(grounding.sentences, key=lambda claim: claim.score)
        if weakest.verdict == "supported" and not numbers(said) <= numbers(context):
            weakest = weakest.model_copy(update={"verdict": "unsupported", "score": 0.0})
        found.append(weakest)
    return found


async def is_backed(scorer: Scorer, text: str, context: str, least: float = LIKELY) -> bool:
    """An empty text is."""
    if not text or text == context:
        return True
    found = await check_each(scorer, text, context)
    return all(claim.verdict == "supported" and claim.score >= least for claim in found)
