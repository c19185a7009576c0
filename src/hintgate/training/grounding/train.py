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
    return Fitted(
        heads={head: fit(head, table(head, lessons), seed) for head in GROUNDING_HEADS},
        thresholds={
            "supported": _best_balance(weakest, grounded),
            "replies": _best_balance(fits, replies.labels),
        },
        metrics={
            "judged_answers": len(judged),
            "grounded_auroc": roc_auc_score(grounded, [x.prod() for x in by_answer]),
            "reply_auroc": roc_auc_score(replies.labels, fits),
        },
    )


def _best_balance(scores: NDArray[np.float64], good: NDArray[np.bool_]) -> float:
    """The threshold with the highest share of good ones passed plus share of bad ones caught."""
    grid = [step / 100 for step in range(10, 96)]
    return max(
        grid, key=lambda at: float((scores[good] >= at).mean() + (scores[~good] < at).mean())
    )
