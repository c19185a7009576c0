"""Every choice that the agent makes, as a pure function of the state and the scores."""

from collections.abc import Container
from typing import Literal

from hintgate.graph.retrieval import ranking
from hintgate.graph.state import Checked, Found, Outcome, State
from hintgate.reward.scorer import LIKELY, Verdict

_WORTH_KEEPING = 0.04
_WORTH_READING = 0.15  # of the best passage's score
_WORTH_A_CHAT = 0.05  # likewise, but a chat model is less easily distracted
_MOST_EVIDENCE = 6
_MOST_READ = 4
_READ_BY_CHAT = 5
_POOL_SIZE = 20


def keeps(evidence: list[Found], best: Found, kept_this_step: int) -> bool:
    """Each search adds its best find unless that is hopeless, and then any other likely ones."""
    if not evidence:
        return True
    floor = LIKELY if kept_this_step else _WORTH_KEEPING
    return len(evidence) < _MOST_EVIDENCE and best.score >= floor


def worth_holding(pool: list[Found], wanted: int) -> list[Found]:
    """The best by score, and those that hybrid search put first."""
    return [
        found
        for at, found in enumerate(pool)
        if at < max(_POOL_SIZE, wanted) or found.signals.rank in range(wanted)
    ]


def to_read(state: State, also: Container[str] = ()) -> list[Found]:
    """What a small model reads. Unlikely passages only distract it."""
    likeliest = state.likeliest
    chosen = [x for x in likeliest[:_MOST_READ] if x.score >= _WORTH_READING * likeliest[0].score]
    return [x for x in (*state.path.evidence, *state.path.pool) if x in chosen or x.id in also]


def to_read_fluently(state: State) -> list[Found]:
    """What a chat model reads: all the evidence, and what a search would list close behind.

    The less sure the PRM is of its best passage, the more of plain search's finds are close.
    """
    ranked = list(ranking(state).items())[:_READ_BY_CHAT]
    listed = [id_ for id_, score in ranked if score >= _WORTH_A_CHAT * ranked[0][1]]
    return to_read(state, also={*listed, *(found.id for found in state.path.evidence)})


def relevant(state: State) -> bool:
    return bool(state.path.evidence) and state.likeliest[0].score >= state.gates.thresholds.relevant


def entry(state: State) -> Literal["restate", "retrieve", "review"]:
    """A run restored from its review already has a draft."""
    if state.best:
        return "review"
    return "restate" if state.history and not state.restated else "retrieve"


def after_restate(state: State) -> Literal["retrieve", "hint_search", "generate", "end"]:
    """If it came to the same question, the search that was done stands."""
    return _after_search(state) if state.path.asked else "retrieve"


def after_grade(state: State) -> Literal["restate", "hint_search", "generate", "end"]:
    return "restate" if state.language and not state.translated else _after_search(state)


def _after_search(state: State) -> Literal["hint_search", "generate", "end"]:
    if not state.path.evidence:
        return "end"
    if not (state.guidance or relevant(state)):
        # Worth one more try, as the question may only be worded oddly.
        first = len(state.path.asked) == 1 and state.spent.searches <= 1 + state.translated
        return "hint_search" if first and _may_retry(state) else "end"
    if state.path.sufficiency < state.gates.sufficiency and _may_retry(state):
        return "hint_search"
    return "end" if state.evidence_only else "generate"


def after_check(state: State) -> Literal["hint_search", "review", "end"]:
    if state.best is None:
        return "hint_search" if state.missing and _may_retry(state) else "end"
    verdict = state.best.verdict
    if not backed(verdict) and _may_retry(state):
        return "hint_search"
    # A reviewer who asked for a retry sees what came of it, however poor.
    worth_a_review = state.guidance or verdict.answer >= state.gates.thresholds.junk
    return "review" if worth_a_review and not releases(state) else "end"


def after_review(state: State) -> Literal["hint_search", "end"]:
    return "end" if state.outcome else "hint_search"


def backed(verdict: Verdict) -> bool:
    return verdict.support >= LIKELY and verdict.unsupported is None


def better(old: Checked | None, new: Checked) -> Checked:
    """By answer score, but a likely draft that passes the check beats one that does not."""
    drafts = [old, new] if old else [new]
    return max(
        drafts, key=lambda x: (backed(x.verdict) and x.verdict.answer >= LIKELY, x.verdict.answer)
    )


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


def releases(state: State) -> bool:
    threshold = state.gates.thresholds.release
    return releasable(state) and state.best is not None and state.best.verdict.answer >= threshold


def releasable(state: State) -> bool:
    """Whether anything but too low an answer score stands in the way."""
    if state.best is None or state.best.draft.answer in state.sent_back:
        return False
    verdict = state.best.verdict
    return (
        backed(verdict)
        and verdict.disagreement is None
        and not cites_outdated(state)
        and not wavers(state)
        and verdict.checkpoint == state.gates.checkpoint
    )


def wavers(state: State) -> bool:
    most, entropy = state.gates.entropy, state.best.verdict.entropy if state.best else None
    return most is not None and entropy is not None and entropy > most


def cites_outdated(state: State) -> bool:
    cited = state.best.draft.citations if state.best else []
    return any(citation.version in state.gates.outdated for citation in cited)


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
