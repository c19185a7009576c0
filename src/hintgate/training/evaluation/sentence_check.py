"""Measures the hallucination check against people's judgements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hintgate.reward.scorer import Grounding, GroundingRequest, Scorer
from hintgate.training.data.judged_answers import Case
from hintgate.training.evaluation.summary import Figure, auroc, bootstrap
from hintgate.training.progress import Progress, map_concurrently


async def evaluate_check(
    cases: Sequence[Case], scorer: Scorer, at_once: int, report: Progress
) -> dict[str, dict[str, Figure]]:
    """Figures for all cases, and for each type that has both kinds of answer."""

    async def check(case: Case) -> Grounding:
        fields = case.model_dump(include={"answer", "context", "question"})
        return await scorer.ground(GroundingRequest(**fields))

    checked = list(
        zip(cases, await map_concurrently(check, cases, at_once, "Checking", report), strict=True)
    )
    groups = {"all": checked}
    for kind in sorted({case.type for case in cases if case.type}):
        groups[kind] = [(case, verdict) for case, verdict in checked if case.type == kind]
    mixed = (name for name in groups if len({case.grounded for case, _ in groups[name]}) == 2)
    return {name: _figures(groups[name]) for name in mixed}


def _figures(checked: Sequence[tuple[Case, Grounding]]) -> dict[str, Figure]:
    grounded = np.array([case.grounded for case, _ in checked])
    passed = np.array([verdict.grounded for _, verdict in checked])

    def f1(indices: Any) -> float:
        wrong, flagged = ~grounded[indices.astype(int)], ~passed[indices.astype(int)]
        return float(2 * (wrong & flagged).sum() / max(1, wrong.sum() + flagged.sum()))

    figures = {
        "f1_ungrounded": bootstrap(range(len(grounded)), f1),
        "auroc": auroc((verdict.score, case.grounded) for case, verdict in checked),
        "grounded_passed": bootstrap(passed[grounded]),
        "ungrounded_caught": bootstrap(~passed[~grounded]),
    }
    return {name: figure for name, figure in figures.items() if figure}
