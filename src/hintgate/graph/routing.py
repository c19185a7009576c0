"""Every choice that the agent makes, as a pure function of the state and the scores."""

from collections.abc import Sequence
from typing import Literal

from hintgate.corpus.documents import UNCLEAR
from hintgate.graph.policy import Feedback
from hintgate.graph.state import Checked, Found, Outcome, Path, State
from hintgate.reward.scorer import LIKELY, Verdict

_WORTH_KEEPING = 0.04
_MAX_EVIDENCE = 6
_POOL_SIZE = 20
_WORTH_READING = 0.2
_WORTH_GOING_ON = 0.3


def keeps(evidence: list[Found], best: Found, kept_this_step: int) -> bool:
    """Whether to keep `best`. A search keeps its first unless hopeless, then only likely ones."""
    if not evidence:
        return True
    floor = LIKELY if kept_this_step else _WORTH_KEEPING
    return len(evidence) < _MAX_EVIDENCE and best.score >= floor


def trimmed_pool(path: Path, wanted: int) -> list[Found]:
    """The best by score, those that hybrid search put first, and a chat model's leads."""
    return [
        found
        for at, found in enumerate(path.pool)
        if at < max(_POOL_SIZE, wanted)
        or found.signals.rank in range(wanted)
        or found.id in path.leads
    ]


def should_read_closely(state: State, path: Path) -> bool:
    """Whether the evidence is close to enough, so that a close reading may end the search."""
    quotes = not (state.fluent or state.evidence_only)
    return quotes and not path.chained and path.sufficiency >= _WORTH_READING


def made_no_progress(path: Path, kept: Sequence[float]) -> bool:
    """Whether a search kept nothing, or only poor passages after the best were read in vain."""
    was_read = any(found.signals.verified is not None for found in path.likeliest)
    return not kept or (was_read and len(path.asked) > 1 and max(kept) < _WORTH_GOING_ON)


def relevant(state: State) -> bool:
    return bool(state.path.evidence) and state.likeliest[0].score >= state.gates.thresholds.relevant


def entry(state: State) -> Literal["restate", "retrieve", "review"]:
    """The first node. A run restored from its review already has a draft."""
    if state.best:
        return "review"
    return "restate" if state.history and not state.restated else "retrieve"


def after_restate(state: State) -> Literal["retrieve", "hint_search", "generate", "end"]:
    """Searches next, unless the question is unchanged and has been searched for already."""
    return _after_search(state) if state.path.asked or state.small_talk else "retrieve"


def after_retrieve(state: State) -> Literal["grade", "end"]:
    return "end" if state.small_talk else "grade"


def after_grade(state: State) -> Literal["restate", "hint_search", "generate", "end"]:
    return "restate" if state.language and not state.translated else _after_search(state)


def _after_search(state: State) -> Literal["hint_search", "generate", "end"]:
    if not state.path.evidence:
        return "end"
    writes: Literal["generate", "end"] = "end" if state.evidence_only else "generate"
    if not (state.guidance or relevant(state)):
        # Worth one more try, as the question may only be worded oddly.
        first = len(state.path.asked) == 1 and state.spent.searches <= 1 + state.translated
        if first and _may_retry(state):
            return "hint_search"
        return writes if state.fluent else "end"  # a low score is no veto on a chat model
    if state.path.sufficiency < state.gates.sufficiency and _may_search_before_drafting(state):
        return "hint_search"
    return writes


def after_check(state: State) -> Literal["hint_search", "generate", "review", "end"]:
    if state.best is None:
        # With nothing relevant, a model's hint has already been tried.
        again = state.missing and (relevant(state) or state.guidance) and _may_retry(state)
        return "hint_search" if again else "end"
    verdict = state.best.verdict
    if not (verdict.no_judge or state.missing):
        if not backed(verdict) and _may_retry(state):
            return "hint_search"
        if state.fluent and not passes(verdict) and _may_rewrite(state):
            return "generate"
    return "review" if _worth_a_review(state, verdict) and not releases(state) else "end"


def _worth_a_review(state: State, verdict: Verdict) -> bool:
    if state.guidance:  # a reviewer who asked for a retry sees what came of it, however poor
        return True
    if state.missing and verdict.judgement and verdict.judgement.question == "unanswered":
        return False  # its own writer has withdrawn it as a near miss, so this is a gap
    faulted = verdict.unsupported and verdict.unsupported.verdict != "undecided"
    if state.fluent and (backed(verdict) or verdict.no_judge or not faulted):
        return True
    return verdict.answer >= state.gates.thresholds.junk


def after_review(state: State) -> Literal["hint_search", "end"]:
    return "end" if state.outcome else "hint_search"


def backed(verdict: Verdict) -> bool:
    return verdict.support >= LIKELY and verdict.unsupported is None


def passes(verdict: Verdict) -> bool:
    """Whether the draft is backed, and a judge, if it needed one, found no fault."""
    faulted = verdict.judgement and verdict.judgement.faults
    return backed(verdict) and not (faulted or verdict.no_judge)


def needs_judge(state: State, verdict: Verdict) -> bool:
    """True for prose, unless it has a flaw that no judge can excuse or local scores are sure."""
    if any(claim.verdict == "unsupported" for claim in verdict.sentences):
        return False
    if state.best and state.best.verdict.judgement:  # only the judge can clear what it faulted
        return True
    return not (verdict.sure and verdict.answer >= state.gates.thresholds.release)


def better(old: Checked | None, new: Checked) -> Checked:
    """The draft that scores higher, but a likely one that passes the check beats one that fails."""

    def sort_key(checked: Checked) -> tuple[bool, bool, float]:
        verdict = checked.verdict
        backed_prose = backed(verdict) and verdict.judgement is not None  # is never dropped
        return passes(verdict) and verdict.answer >= LIKELY, backed_prose, verdict.answer

    return max([old, new] if old else [new], key=sort_key)


def lacking(state: State) -> bool:
    """Whether a hint is worth a model call: a low sufficiency score alone is mostly wrong."""
    return bool(state.missing) or not (state.best or relevant(state))


def unsupported(state: State) -> str | None:
    """The claim that the next hint is about, if the check has just sent the run back."""
    if state.steps[-1].node != "check":
        return None
    return failed_claim(state) if state.best else state.missing


def failed_claim(state: State) -> str | None:
    if state.best is None:
        return None
    claim = state.best.verdict.unsupported
    return claim.text if claim else state.best.draft.short_answer


def feedback(state: State) -> Feedback | None:
    """What failed in the best draft, for the writer of the next."""
    if state.best is None:
        return None
    verdict = state.best.verdict
    failed = [claim.text for claim in verdict.sentences if claim.verdict != "supported"]
    if not verdict.judgement:  # without a judge, only a definite flaw counts
        failed = [claim.text for claim in verdict.sentences if claim.verdict == "unsupported"]
    return Feedback(sentences=failed, judgement=verdict.judgement)


def releases(state: State) -> bool:
    threshold = state.gates.thresholds.release
    return releasable(state) and state.best is not None and state.best.verdict.answer >= threshold


def releasable(state: State) -> bool:
    """Whether nothing stands in the way of release, leaving the answer score aside."""
    if state.best is None or state.hold or state.best.draft.answer in state.sent_back:
        return False
    verdict = state.best.verdict
    return (
        passes(verdict)
        and verdict.disagreement is None
        and not cites_outdated(state)
        and not cites_unclear_figure(state)
        and not entropy_too_high(state)
        and verdict.checkpoint == state.gates.checkpoint
    )


def entropy_too_high(state: State) -> bool:
    limit, entropy = state.gates.entropy, state.best.verdict.entropy if state.best else None
    return limit is not None and entropy is not None and entropy > limit


def cites_outdated(state: State) -> bool:
    cited = state.best.draft.citations if state.best else []
    return any(citation.version in state.gates.outdated for citation in cited)


def cites_unclear_figure(state: State) -> bool:
    cited = state.best.draft.citations if state.best else []
    return any(UNCLEAR in citation.quote + citation.location for citation in cited)


def outcome(state: State) -> Outcome:
    """How a run ended, once its graph has."""
    if state.outcome:
        return state.outcome
    if state.failure and not state.best:
        return "failed"
    return "answered" if releases(state) else "abstained"


def _may_retry(state: State) -> bool:
    return (
        state.strategy != "one-shot"
        and not state.exhausted
        and state.budget.allows_retry(state.spent)
    )


def _may_search_before_drafting(state: State) -> bool:
    """As `_may_retry`, but saves the last search for whatever a chat model finds missing."""
    if state.fluent and not state.evidence_only:
        spare = state.spent.searches + 1 < state.budget.searches
        return spare and not state.spent.drafts and _may_retry(state)
    return _may_retry(state)


def _may_rewrite(state: State) -> bool:
    """Whether the budget allows another draft from the same passages, which takes no search."""
    spent = state.spent.model_copy(update={"searches": 0})
    return state.strategy != "one-shot" and not state.exhausted and state.budget.allows_retry(spent)
