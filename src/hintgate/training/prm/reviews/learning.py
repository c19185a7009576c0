"""Makes a checkpoint from reviewers' cases, if one can be shown to beat the current one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import (
    GRAPH_HEADS,
    Checkpoint,
    HeadName,
    question_key,
    question_keys,
)
from hintgate.reward.trees import Trees
from hintgate.training.prm.reviews.cases import Case
from hintgate.training.prm.reviews.correction import Labels, Values, corrected, log_loss

FEWEST_TO_FIT = 20
FEWEST_HELD_BACK = 8

_LEARNED: tuple[HeadName, ...] = (*GRAPH_HEADS, "prose")
_HELD_BACK = 4  # one question in so many
_SURE = 0.8
_RESAMPLES = 2000


@dataclass(frozen=True)
class Comparison:
    score: HeadName
    fitted_on: int
    held_back: int
    loss_now: float | None = None
    loss_new: float | None = None
    """Mean log loss on the cases held back. None where there were too few to try."""
    better: bool = False


def learn(
    base: Checkpoint, current: Checkpoint, cases: Sequence[Case]
) -> tuple[Checkpoint | None, list[Comparison]]:
    """Each score is corrected from `base` afresh, and replaces the current one only if better.

    A question is held back by its hash, so no checkpoint, now or earlier, has been fitted on it.
    """
    heads, comparisons = dict(current.heads), []
    for head in _LEARNED:
        usable = [x for x in cases if x.seen.head == head and _fits(x, base.heads[head])]
        distinct = list({(question_key(x.question), repr(x.seen)): x for x in usable}.values())
        if distinct:
            with threadpool_limits(1):
                trees, comparison = _tried(head, base.heads[head], heads[head], distinct)
            heads[head] = trees if comparison.better else heads[head]
            comparisons.append(comparison)
    if not any(comparison.better for comparison in comparisons):
        return None, comparisons
    made = base.manifest.provenance
    provenance = made.model_copy(update={"data": made.data | {"reviews": f"{len(cases)} cases"}})
    seen = current.seen | {key for case in cases for key in question_keys(case.question)}
    return checkpoint.pack(heads, base.thresholds, provenance, seen), comparisons


def conclusion(comparisons: Sequence[Comparison]) -> str:
    if any(x.better for x in comparisons):
        return "The new checkpoint is better and has been promoted. Any certificate is set aside."
    if any(x.loss_new is not None for x in comparisons):
        return "Nothing was promoted: no score is clearly better on the cases held back."
    return (
        f"Nothing was promoted: a score needs {FEWEST_TO_FIT} cases to learn from and "
        f"{FEWEST_HELD_BACK} held back, which takes about 40 decisions on different questions."
    )


def _tried(
    head: HeadName, base: Trees, current: Trees, cases: Sequence[Case]
) -> tuple[Trees, Comparison]:
    rows = [[case.seen.features[name] for name in base.features] for case in cases]
    values, good = np.array(rows, dtype=np.float32), np.array([case.good for case in cases])
    keys = np.array([question_key(case.question) for case in cases])
    held = keys % _HELD_BACK == 0
    counts = int((~held).sum()), int(held.sum())
    if counts[0] < FEWEST_TO_FIT or counts[1] < FEWEST_HELD_BACK:
        return current, Comparison(head, *counts)
    new = corrected(base, values[~held], good[~held], keys[~held] // _HELD_BACK)
    now, then = (_losses(trees, values[held], good[held]) for trees in (current, new))
    gains = np.random.default_rng(0).choice(now - then, (_RESAMPLES, len(now))).mean(axis=1)
    better = bool((gains > 1e-9).mean() >= _SURE)
    return new, Comparison(head, *counts, float(now.mean()), float(then.mean()), better)


def _losses(trees: Trees, values: Values, good: Labels) -> np.typing.NDArray[np.float64]:
    return log_loss(trees.logits(values), good)


def _fits(case: Case, trees: Trees) -> bool:
    """A row that another version of Hintgate recorded may lack a feature."""
    return case.seen.features.keys() >= set(trees.features)
