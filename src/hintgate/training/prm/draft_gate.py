"""Fits the answer score and chooses its thresholds, on organisations left out in turn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from hintgate.reward.checkpoint import question_key
from hintgate.reward.trees import NODE, Trees
from hintgate.training.evaluation import thresholds
from hintgate.training.evaluation.certification import fewest_answers
from hintgate.training.prm.calibration import calibration_error
from hintgate.training.prm.fitting import Fitted, cross_validated, fit
from hintgate.training.prm.rollouts import Task
from hintgate.training.prm.tables import Table, TooFewExamples

_FOLDS = 5
_VERIFIED = "verifier.best"
_UNREAD_ERROR = 0.15
_MAX_PENALTY = 1.0  # of a logit


def fit_draft_gate(rows: Table, tasks: Sequence[Task], seed: int) -> Fitted:
    """Returns the answer score and its thresholds. `tasks` has the task behind each row.

    Questions that are labelled with evidence are like those that people ask, and harder than
    trivia. So where there are enough of them, they alone set the thresholds.
    """
    everyday_sets = sorted(
        {task.collection for task in tasks if task.gold.example.evidence and not task.off_topic}
    )
    everyday = np.array([task.collection in everyday_sets for task in tasks])
    rows = replace(rows, fold=np.array([_fold(task, everyday_sets) for task in tasks]))
    scores, right = cross_validated("answer", rows, seed), rows.labels
    as_asked = np.array([task.withheld is None and not task.off_topic for task in tasks])
    read = ~np.isnan(rows.column(_VERIFIED))
    minimum = fewest_answers(thresholds.TARGET_ERROR)
    gated = as_asked & everyday & read
    gated = gated if gated.sum() >= minimum else as_asked
    if gated.sum() < minimum:
        raise TooFewExamples("answer")
    release = thresholds.release(scores[gated], right[gated])
    trees = fit("answer", rows, seed)
    if (unread := as_asked & everyday & ~read).sum() >= minimum and release < 1:
        stricter = thresholds.release(scores[unread], right[unread], _UNREAD_ERROR)
        penalty = float(np.clip(logit(stricter) - logit(release), 0, _MAX_PENALTY))
        trees = _lowered_if_unread(trees, penalty)
        scores = np.where(read, scores, expit(logit(scores) - penalty))
    gates = {"release": release, "junk": thresholds.junk(scores[gated], right[gated], release)}
    return Fitted({"answer": trees}, gates, _metrics(scores[gated], right[gated], release))


def _fold(task: Task, everyday_sets: Sequence[str]) -> int:
    if len(everyday_sets) >= _FOLDS and task.collection in everyday_sets:
        return everyday_sets.index(task.collection) % _FOLDS
    return question_key(task.gold.example.question) % _FOLDS


def _lowered_if_unread(trees: Trees, by: float) -> Trees:
    """Adds a tree that lowers drafts the verifier did not read, so one threshold serves all."""
    root, feature = len(trees.nodes), trees.features.index(_VERIFIED)
    split = (feature, np.inf, False, root + 1, root + 2, 0)
    read, unread = (0, 0, True, root + 1, root + 1, 0), (0, 0, True, root + 2, root + 2, -by)
    nodes = np.concatenate([trees.nodes, np.array([split, read, unread], dtype=NODE)])
    return replace(trees, roots=np.append(trees.roots, np.int32(root)), nodes=nodes)


def _metrics(
    scores: NDArray[np.float64], right: NDArray[np.bool_], release: float
) -> dict[str, float]:
    metrics = {
        "answer_calibration_error": calibration_error(scores, right),
        "right_drafts_released": float((right & (scores >= release)).sum() / max(1, right.sum())),
    }
    mixed = 0 < right.sum() < len(right)
    return metrics | {"answer_auroc": roc_auc_score(right, scores)} if mixed else metrics
