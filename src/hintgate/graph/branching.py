"""Which plans a path follows and which paths go on, as pure functions of the scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from hintgate.graph.state import Path, Strategy
from hintgate.reward.scorer import LIKELY, Plan, Planning, Query

_HINT_QUERIES = 8
_BEAM_PLANS = 3
_BEAM_QUERIES = 3
_OTHER_PATH = 0.5  # what a passage's score is worth to a path that did not keep it


@dataclass(frozen=True)
class Option:
    """A plan with its scores. It is as good as its best query."""

    plan: Plan
    queries: list[tuple[float, Query]]
    support: float | None

    @property
    def score(self) -> float:
        return self.queries[0][0]


def untried(plans: Sequence[Plan], asked: Sequence[str]) -> list[Plan]:
    """The plans with each query once, and with none that has been run."""
    seen, fresh = set(asked), []
    for plan in plans:
        if queries := {query.text: query for query in plan.queries if query.text not in seen}:
            seen.update(queries)
            fresh.append(plan.model_copy(update={"queries": list(queries.values())}))
    return fresh


def options(plans: Sequence[Plan], planning: Planning) -> list[Option]:
    """The plans, best first, less any built on an intermediate answer that is not backed."""
    scored = [
        Option(plan, _best_first(zip(score.queries, plan.queries, strict=True)), score.support)
        for plan, score in zip(plans, planning.plans, strict=True)
        if score.support is None or score.support >= LIKELY
    ]
    return sorted(scored, key=lambda option: (not option.plan.verifies, -option.score))


def branches(strategy: Strategy, path: Path, ranked: Sequence[Option]) -> list[Path]:
    """`beam` makes a path of each good plan; otherwise one path runs the best of all queries."""
    if strategy == "beam" and ranked:
        written = next((option for option in ranked if option.plan.paid_for), None)  # one place
        chosen = sorted(ranked, key=lambda option: not (option.plan.verifies or option is written))
        groups = [option.queries[:_BEAM_QUERIES] for option in chosen[:_BEAM_PLANS]]
    else:
        first = [scored for option in ranked if option.plan.verifies for scored in option.queries]
        first += [option.queries[0] for option in ranked if option.plan.paid_for]
        rest = [scored for option in ranked for scored in option.queries if scored not in first]
        groups = [(first + _best_first(rest))[:_HINT_QUERIES]]
    return [path.model_copy(update={"queries": [query for _, query in group]}) for group in groups]


def survivors(paths: Sequence[Path], width: int) -> list[Path]:
    """The best paths that differ in their evidence. None loses sight of what the others kept."""
    distinct: dict[frozenset[str], Path] = {}
    for path in sorted(paths, key=_value, reverse=True):
        distinct.setdefault(frozenset(found.id for found in path.evidence), path)
    ranked = list(distinct.values())
    return [_with_others_evidence(path, ranked) for path in ranked[:width]]


def _value(path: Path) -> float:
    return path.sufficiency + fmean([found.score for found in path.evidence] or [0])


def _with_others_evidence(path: Path, others: Sequence[Path]) -> Path:
    kept, pool = {found.id for found in path.evidence}, {found.id: found for found in path.pool}
    for found in (found for other in others for found in other.evidence if found.id not in kept):
        if found.id not in pool or pool[found.id].score < _OTHER_PATH * found.score:
            pool[found.id] = found.model_copy(update={"score": _OTHER_PATH * found.score})
    return path.model_copy(update={"pool": sorted(pool.values(), key=lambda found: -found.score)})


def _best_first(queries: Iterable[tuple[float, Query]]) -> list[tuple[float, Query]]:
    return sorted(queries, key=lambda scored: -scored[0])
