"""Fits the check's three scores and chooses its two thresholds."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from random import Random

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from hintgate.reward.checkpoint import GROUNDING_HEADS
from hintgate.reward.grounding.checker import Examiner
from hintgate.training.datasets import Dataset, JudgedSet
from hintgate.training.fitting import Fitted, Recipe, cross_validated, fit
from hintgate.training.grounding.lessons import Lesson, from_case, from_question
from hintgate.training.labels import gold
from hintgate.training.progress import Progress, each
from hintgate.training.tables import table

_QUESTIONS = 0.12  # of `per_set`, from each question set
_RIGHT_REPLIES_LOST = 0.07


async def train_grounding(
    judged: Sequence[JudgedSet],
    datasets: Sequence[Dataset],
    examiner: Examiner,
    recipe: Recipe,
    report: Progress,
) -> Fitted:
    rng, seed = Random(recipe.seed), recipe.seed
    jobs: list[Callable[[], Lesson]] = []
    for cases in (judged_set.cases for judged_set in judged):
        chosen = rng.sample(cases, len(cases))[: recipe.per_set]
        jobs += [partial(from_case, case, examiner, seed) for case in chosen]
    for dataset in (dataset for dataset in datasets if not dataset.evidence_only):
        usable = [x for x in dataset.examples if x.answers and x.supporting_ids]
        for example in rng.sample(usable, len(usable))[: round(_QUESTIONS * recipe.per_set)]:
            documents = [dataset.documents[id_] for id_ in example.supporting_ids]
            labels = gold(example, dataset.documents)
            jobs.append(partial(from_question, labels, documents, examiner, seed))
    lessons = await each(asyncio.to_thread, jobs, recipe.at_once, "Checking claims", report)
    return fit_grounding(lessons, seed)


def fit_grounding(lessons: Sequence[Lesson], seed: int) -> Fitted:
    claims, replies = table("claim", lessons), table("reply", lessons)
    scores, fits = cross_validated("claim", claims, seed), cross_validated("reply", replies, seed)
    judged = [(at, x) for at, x in enumerate(lessons) if x.grounded is not None]
    by_answer = [scores[claims.owner == at][: len(x.rows["claim"][0].labels)] for at, x in judged]
    weakest = np.array([sentences.min() for sentences in by_answer])
    grounded = np.array([bool(lesson.grounded) for _, lesson in judged])
    supported = max(np.arange(0.3, 0.96, 0.01), key=lambda at: _balance(weakest >= at, grounded))
    return Fitted(
        heads={head: fit(head, table(head, lessons), seed) for head in GROUNDING_HEADS},
        thresholds={
            "supported": round(float(supported), 2),
            "replies": float(np.quantile(fits[replies.labels], _RIGHT_REPLIES_LOST)),
        },
        metrics={
            "judged_answers": len(judged),
            "grounded_auroc": roc_auc_score(grounded, [x.prod() for x in by_answer]),
            "reply_auroc": roc_auc_score(replies.labels, fits),
        },
    )


def _balance(passed: NDArray[np.bool_], grounded: NDArray[np.bool_]) -> float:
    """The share of grounded answers passed plus the share of ungrounded ones caught."""
    return float(passed[grounded].mean() + (~passed[~grounded]).mean())
