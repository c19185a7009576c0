"""What the rubric model is warmed up on: criteria written by rule, and scored by the PRM."""

from hintgate.text.analysis import analyse
from hintgate.training.tuning.steps.rollout import Search

_WORDS = 8


def warm_up_criteria(search: Search) -> list[tuple[str, float]]:
    """Criteria with their scores. Their text comes from the history and action, never a score."""
    query = search.action.query
    names = analyse(query).names
    subject = _short(names[0].text if names else query) or "something"
    known = _short(search.before[-1].heading) if search.before else ""
    wanted = _short(search.action.hint.rstrip("?. ")) or "the answer"
    criteria = {
        "plan": f"The query follows from {known or 'the question'}",
        "search": f"It finds a new fact about {subject}",
        "sufficiency": f"The evidence is enough with {wanted}",
    }
    return [(text, 2 * search.scores[name] - 1) for name, text in criteria.items()]


def _short(text: str) -> str:
    return " ".join(text.split()[:_WORDS])
