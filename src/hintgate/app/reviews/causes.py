"""Why a draft went to a reviewer."""

from typing import Literal

from hintgate.graph import routing
from hintgate.graph.state import Checked, State
from hintgate.reward.scorer import Judgement

Cause = Literal[
    "low_confidence", "unsupported", "disagreement", "outdated_source", "judged_wrong", "other"
]


def why_escalated(state: State, best: Checked) -> tuple[Cause, str]:
    verdict, threshold = best.verdict, state.gates.thresholds.release
    cause: Cause = "other"
    if state.hold:
        return state.hold.cause, state.hold.reason
    if routing.cites_outdated(state):
        return "outdated_source", "It cites a source that is flagged as outdated."
    if routing.cites_unclear_figure(state):
        return "other", "It cites a scan in which a figure could not be read with certainty."
    if verdict.disagreement:
        return "disagreement", f"The sources disagree: {verdict.disagreement}"
    if verdict.no_judge:
        return "other", verdict.no_judge
    if routing.backed(verdict) and verdict.judgement and verdict.judgement.faults:
        return _judges_fault(verdict.judgement)
    if verdict.checkpoint != state.gates.checkpoint:
        why = "The checkpoint changed during the run"
    elif (claim := verdict.unsupported) and claim.reason != _about_the_short_answer(best):
        return "unsupported", f'A sentence is {claim.verdict}: "{claim.text}" {claim.reason}'
    elif verdict.answer < threshold:
        cause = "low_confidence"
        why = f"Confidence {verdict.answer:.2f} is below the release threshold of {threshold:.2f}"
    elif routing.entropy_too_high(state):
        cause = "low_confidence"
        why = f"The evidence allows several answers (semantic entropy {verdict.entropy:.2f})"
    elif best.draft.answer in state.sent_back:
        why = "The retry gave the same draft again"
    else:
        cause = "unsupported"
        why = f"The quotes may not back the draft (support {verdict.support:.2f})"
    return cause, f"{why}: {'; '.join(verdict.doubts)}." if verdict.doubts else f"{why}."


def _judges_fault(judgement: Judgement) -> tuple[Cause, str]:
    for objection in sorted(judgement.objections, key=lambda objection: objection.kind):
        quoted = f'{objection.document_id} says "{objection.quote}"'
        if objection.kind == "contradicts":
            return "disagreement", f"The sources disagree: {quoted}"
        return "other", f"It may leave out a condition: {quoted}"
    if judgement.question == "partly":
        return "other", "It may answer only a part of the question."
    return "other", "It may answer another question than the one asked."


def _about_the_short_answer(best: Checked) -> str | None:
    """Return the reason for a short answer above a quote, which only repeats the support score."""
    above = best.draft.answer.partition("\n")[0] == best.draft.short_answer
    return best.verdict.reasons.get("support") if above else None
