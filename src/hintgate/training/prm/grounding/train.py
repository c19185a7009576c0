"""Fits the check's scores and chooses its thresholds."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from random import Random

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from hintgate.corpus.chunking import chunk
from hintgate.reward.checkpoint import GROUNDING_HEADS
from hintgate.reward.grounding.checker import SHORT_ANSWER
from hintgate.reward.grounding.examiner import Examiner
from hintgate.reward.grounding.features import whole_features
from hintgate.training.data.datasets import Dataset, JudgedSet
from hintgate.training.data.labels import gold
from hintgate.training.prm.fitting import Fitted, Recipe, cross_validated, fit
from hintgate.training.prm.grounding.samples import Sample, from_case, from_question
from hintgate.training.prm.tables import table
from hintgate.training.progress import Progress, map_concurrently

_SENTENCES_PER_ANSWER = 3  # each is a chance of a false alarm
_SENT_TO_THE_JUDGE = 0.95  # of the ungrounded long answers
_QUESTIONS = 0.12  # of `per_set`, from each question set


async def train_grounding(
    judged: Sequence[JudgedSet],
    datasets: Sequence[Dataset],
    examiner: Examiner,
    recipe: Recipe,
    report: Progress,
) -> Fitted:
    rng, seed = Random(recipe.seed), recipe.seed
    jobs: list[Callable[[], Sample]] = []
    for judged_set in judged:
        chosen = rng.sample(judged_set.cases, len(judged_set.cases))[: recipe.per_set]
        jobs += [partial(from_case, case, examiner, seed) for case in chosen]
    for dataset in (dataset for dataset in datasets if not dataset.evidence_only):
        usable = [row for row in dataset.examples if row.answers and row.supporting_ids]
        for example in rng.sample(usable, len(usable))[: round(_QUESTIONS * recipe.per_set)]:
            documents = [dataset.documents[id_] for id_ in example.supporting_ids]
            labels = gold(example, dataset.documents)
            other = dataset.documents[rng.choice(rng.choice(usable).supporting_ids)]
            unrelated = all(other.title != document.title for document in documents)
            elsewhere = chunk(other)[-1].plain if unrelated else ""
            jobs.append(partial(from_question, labels, documents, elsewhere, examiner, seed))
    samples = await map_concurrently(
        asyncio.to_thread, jobs, recipe.at_once, "Checking claims", report
    )
    return fit_grounding(samples, seed)


def fit_grounding(samples: Sequence[Sample], seed: int) -> Fitted:
    claims, replies = table("claim", samples), table("reply", samples)
    scores, fits = cross_validated("claim", claims, seed), cross_validated("reply", replies, seed)
    alone = np.ones(len(scores), dtype=bool)
    long_answers, weakest = [], []
    for at, sample in enumerate(samples):
        if sample.grounded is not None and len(sample.rows["claim"][0].labels) > SHORT_ANSWER:
            own = np.flatnonzero(claims.owner == at)[: len(sample.rows["claim"][0].labels)]
            values = claims.values[own].tolist()
            rows = [dict(zip(claims.features, row, strict=True)) for row in values]
            long_answers.append(whole := Sample(sample.group, asked=sample.asked))
            whole.add("whole", [whole_features(rows, scores[own].tolist())], [sample.grounded])
            weakest.append(scores[own].min())
            alone[own] = False
    supported = _best_cutoff(scores[alone], claims.labels[alone], _SENTENCES_PER_ANSWER)
    wholes = table("whole", long_answers)
    overall = cross_validated("whole", wholes, seed)
    passing = overall * (np.array(weakest) >= supported)
    ungrounded, asked = ~wholes.labels, np.array([answer.asked for answer in long_answers])
    like_drafts = ungrounded & asked if (ungrounded & asked).any() else ungrounded
    sources = [*samples, *long_answers]
    return Fitted(
        heads={head: fit(head, table(head, sources), seed) for head in GROUNDING_HEADS},
        thresholds={
            "supported": supported,
            "grounded": _best_cutoff(passing, wholes.labels),
            "sure": round(float(np.quantile(passing[like_drafts], _SENT_TO_THE_JUDGE)), 2),
            "replies": _best_cutoff(fits, replies.labels),
        },
        metrics={
            "judged_answers": sum(sample.grounded is not None for sample in samples),
            "sentence_auroc": roc_auc_score(claims.labels[alone], scores[alone]),
            "grounded_auroc": roc_auc_score(wholes.labels, overall),
            "reply_auroc": roc_auc_score(replies.labels, fits),
        },
    )


def _best_cutoff(scores: NDArray[np.float64], good: NDArray[np.bool_], weight: float = 1) -> float:
    """Returns the threshold that maximises `weight` * sensitivity + specificity."""
    grid = [step / 100 for step in range(10, 96)]
    gains = [weight * (scores[good] >= cut).mean() + (scores[~good] < cut).mean() for cut in grid]
    return grid[int(np.argmax(gains))]
