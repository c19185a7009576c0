"""Which plans a path follows and which paths go on, as pure functions of the scores."""

from collections.abc import Sequence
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
    """Each query once, and none that has been run."""
    seen, fresh = set(asked), []
    for plan in plans:
        queries = list({x.text: x for x in plan.queries if x.text not in seen}.values())
        seen.update(query.text for query in queries)
        if queries:
            fresh.append(plan.model_copy(update={"queries": queries}))
    return fresh


def options(plans: Sequence[Plan], planning: Planning) -> list[Option]:
    """Best first. No query may build on an intermediate answer that the evidence does not back."""
    scored = [
        Option(plan, _best_first(list(zip(x.queries, plan.queries, strict=True))), x.support)
        for plan, x in zip(plans, planning.plans, strict=True)
        if x.support is None or x.support >= LIKELY
    ]
    return sorted(scored, key=lambda option: (not option.plan.verifies, -option.score))


def branches(strategy: Strategy, path: Path, ranked: Sequence[Option]) -> list[Path]:
    """`beam` makes a path of each good plan; otherwise one path runs the best of all queries."""
    if strategy == "beam" and ranked:
        written = next((x for x in ranked if x.plan.paid_for), None)  # one place, however many
        chosen = sorted(ranked, key=lambda x: not (x.plan.verifies or x is written))
        groups = [option.queries[:_BEAM_QUERIES] for option in chosen[:_BEAM_PLANS]]
    else:
        first = [x for option in ranked if option.plan.verifies for x in option.queries]
        first += [option.queries[0] for option in ranked if option.plan.paid_for]
        rest = [x for option in ranked for x in option.queries if x not in first]
        groups = [(first + _best_first(rest))[:_HINT_QUERIES]]
    return [path.model_copy(update={"queries": [query for _, query in x]}) for x in groups]


def survivors(paths: Sequence[Path], width: int) -> list[Path]:
    """The best paths that differ in their evidence. None loses sight of what the others kept."""
    distinct: dict[frozenset[str], Path] = {}
    for path in sorted(paths, key=_value, reverse=True):
        distinct.setdefault(frozenset(found.id for found in path.evidence), path)
    return [_informed(path, list(distinct.values())) for path in list(distinct.values())[:width]]


def _value(path: Path) -> float:
    return path.sufficiency + fmean([found.score for found in path.evidence] or [0])


def _informed(path: Path, others: Sequence[Path]) -> Path:
    kept, pool = {found.id for found in path.evidence}, {found.id: found for found in path.pool}
    for found in (found for other in others for found in other.evidence if found.id not in kept):
        if found.id not in pool or pool[found.id].score < _OTHER_PATH * found.score:
            pool[found.id] = found.model_copy(update={"score": _OTHER_PATH * found.score})
    return path.model_copy(update={"pool": sorted(pool.values(), key=lambda found: -found.score)})


def _best_first(queries: list[tuple[float, Query]]) -> list[tuple[float, Query]]:
    return sorted(queries, key=lambda scored: -scored[0])
