"""Measures the hallucination check against people's judgements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hintgate.reward.scorer import Grounding, GroundingRequest, Scorer
from hintgate.training.data.judged_answers import Case
from hintgate.training.evaluation.summary import Figure, auroc, bootstrap
from hintgate.training.progress import Progress, each


async def evaluate_check(
    cases: Sequence[Case], scorer: Scorer, at_once: int, report: Progress
) -> dict[str, dict[str, Figure]]:
    """Figures for all cases, and for each type that has both kinds of answer."""

    async def check(case: Case) -> Grounding:
        given = case.model_dump(include={"answer", "context", "question"})
        return await scorer.ground(GroundingRequest(**given))

    checked = list(zip(cases, await each(check, cases, at_once, "Checking", report), strict=True))
    types = sorted({case.type for case in cases if case.type})
    groups = {"all": checked} | {kind: [x for x in checked if x[0].type == kind] for kind in types}
    mixed = {name: x for name, x in groups.items() if len({case.grounded for case, _ in x}) == 2}
    return {name: _figures(group) for name, group in mixed.items()}


def _figures(checked: Sequence[tuple[Case, Grounding]]) -> dict[str, Figure]:
    true = np.array([case.grounded for case, _ in checked])
    passed = np.array([found.grounded for _, found in checked])

    def f1(drawn: Any) -> float:
        wrong, flagged = ~true[drawn.astype(int)], ~passed[drawn.astype(int)]
        return float(2 * (wrong & flagged).sum() / max(1, wrong.sum() + flagged.sum()))

    figures = {
        "f1_ungrounded": bootstrap(range(len(true)), f1),
        "auroc": auroc((found.score, case.grounded) for case, found in checked),
        "grounded_passed": bootstrap(passed[true]),
        "ungrounded_caught": bootstrap(~passed[~true]),
    }
    return {name: figure for name, figure in figures.items() if figure}
