"""Turns a decision or a mark on a step into labelled rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from hintgate.graph.policy import Draft
from hintgate.graph.state import Checked, Decision, Edit, Node, Step
from hintgate.reward.scorer import LIKELY, Observation
from hintgate.text.analysis import analyse
from hintgate.text.answers import contains
from hintgate.training.prm.reviews.kinds import ErrorKind

_ANSWER_HEADS = ("answer", "prose")
_ALIKE = 0.95  # an edit this small may be a typo or a "not", so it teaches nothing
_AGAINST: dict[ErrorKind | None, dict[str, bool]] = {
    "irrelevant_passage": {"search": False, "rerank": False, "choice": False},
    "missing_evidence": {"sufficiency": False},
    "needless_search": {"sufficiency": True},
    "wrong_entity": {"search": False, "rerank": False, "choice": False, "support": False},
    "unsupported_claim": {"support": False},
}


@dataclass(frozen=True)
class Case:
    question: str
    seen: Observation
    good: bool


def from_decision(question: str, checked: Checked, decision: Decision) -> list[Case]:
    reworded = isinstance(decision, Edit) and (
        _same_answer(decision.answer, checked.draft) or _restates_quote(decision, checked)
    )
    if reworded or decision.action == "expire":
        return []  # neither says whether the draft was right
    # Only the answer score: a wrong draft may well be supported. A mark can say that it is not.
    good, observed = decision.action == "approve", checked.verdict.observed
    return [Case(question, seen, good) for seen in observed if seen.head in _ANSWER_HEADS]


def from_mark(
    question: str,
    steps: Sequence[Step],
    observed: Sequence[Sequence[Observation]],
    at: int,
    good: bool,
    kind: ErrorKind | None,
) -> Iterator[Case]:
    """Yields a mark's cases: for a search from the hint before, for a draft the check after."""
    if at >= len(steps):  # the run began again after the mark was made
        return
    node = steps[at].node
    at += {"retrieve": -1, "generate": 1}.get(node, 0)
    if not 0 <= at < len(observed) or (node == "generate" and observed[at] in observed[:at]):
        return  # in the second case the draft lost, and the check shows an earlier one's scores
    against = {"plan": False, "answer": False, "prose": False, **_AGAINST.get(kind, {})}
    for seen in observed[at]:
        label = _good_label(node, steps[at], seen.head) if good else against.get(seen.head)
        if label is not None:
            yield Case(question, seen, label)


def _good_label(marked: Node, scored: Step, head: str) -> bool | None:
    """Returns the label for praise. A good check may catch a bad draft: it labels no answer."""
    if marked == "check" and head in _ANSWER_HEADS:
        return None
    if head == "choice":
        return scored.scores.get(head, 0) >= LIKELY
    if head == "sufficiency" or marked == "check":
        return scored.scores.get("sufficiency" if head == "sufficiency" else "support", 0) >= LIKELY
    return True


def _restates_quote(edit: Edit, checked: Checked) -> bool:
    """Whether the edit only trims a quoted section, or gives its gist. The quote did answer."""
    draft = checked.draft
    if draft.short_answer or any(seen.head == "prose" for seen in checked.verdict.observed):
        return False
    if not all(
        any(cited.quote in own.quote for own in draft.citations) for cited in edit.citations
    ):
        return False  # the reviewer found the answer elsewhere
    edited, shown = analyse(edit.answer), analyse(draft.answer)
    # A passage may be cited without being shown, and a figure taken from it is a correction.
    return edited.vocabulary <= shown.vocabulary or (
        edit.backed and edited.numbers <= shown.numbers
    )


def _same_answer(edited: str, draft: Draft) -> bool:
    if draft.short_answer:
        return contains(edited, draft.short_answer)
    figures = {re.sub(r"\D+", " ", text).strip() for text in (edited, draft.answer)}
    alike = SequenceMatcher(None, edited, draft.answer, autojunk=False).quick_ratio() >= _ALIKE
    return contains(edited, draft.answer) or (alike and len(figures) == 1)
