"""Trains the PRM on rollouts of the served graph, each round steered by the round before."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from hintgate.graph.routing import LIKELY
from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import HEADS, Checkpoint, HeadName, Provenance
from hintgate.reward.features import Features
from hintgate.reward.prm import Head
from hintgate.reward.scorer import Thresholds
from hintgate.training import thresholds
from hintgate.training.curriculum import plan
from hintgate.training.datasets import Dataset
from hintgate.training.fitting import TooFewExamples, fit, table
from hintgate.training.progress import Progress, each
from hintgate.training.rollouts import Parts, Rollout, Task, roll_out
from hintgate.training.workspace import Workspace

_EXPLORING = 0.7  # searching on past "probably enough" shows the model both sides of that line
_FOLDS = 5


@dataclass(frozen=True)
class Recipe:
    per_set: int = 1000
    seed: int = 0
    at_once: int = 3


@dataclass(frozen=True)
class _Untrained:
    """Steers the rounds before a score has been fitted. It is never saved."""

    score: Callable[[Features], float]

    def predict(self, rows: Sequence[Features]) -> list[float]:
        return [self.score(row) for row in rows]

    def explain(self, row: Features) -> dict[str, float]:
        return {}


_FIRST_HEADS: dict[HeadName, Head] = {
    "search": _Untrained(lambda row: 0.2 * row["retrieval.keyword"] + 0.2 * row["gap.front"]),
    "rerank": _Untrained(lambda row: row["first.score"]),
    "sufficiency": _Untrained(lambda row: float(row["steps.kept"] > 1)),
    "support": _Untrained(lambda row: 1.0),
    "answer": _Untrained(lambda row: 1.0),
}


async def train(
    datasets: Sequence[Dataset],
    parts: Parts,
    workspace: Workspace,
    recipe: Recipe,
    out: Path,
    report: Progress,
) -> Checkpoint:
    collections = {x.name: workspace.collection(x.name, x.documents, report) for x in datasets}
    curriculum = plan(datasets, collections, recipe.per_set, recipe.seed)
    heads = dict(_FIRST_HEADS)

    async def run(tasks: list[Task], name: str, sufficiency: float, draft: bool) -> list[Rollout]:
        return await each(
            lambda task: roll_out(parts, heads, task, sufficiency, draft),
            tasks,
            recipe.at_once,
            name,
            report,
        )

    rounds: list[list[Rollout]] = []
    for number, tasks in enumerate(curriculum.searching, 1):
        rounds.append(await run(tasks, f"Searching, round {number}", _EXPLORING, draft=False))
        for head in ("search", "rerank", "sufficiency"):
            with suppress(TooFewExamples):  # a later round may still bring some
                heads[head] = fit(head, table(head, _lessons(head, rounds)), recipe.seed)
    rounds.append(drafted := await run(curriculum.drafting, "Drafting", LIKELY, draft=True))

    final = {}
    for number, name in enumerate(HEADS, 1):
        final[name] = fit(name, table(name, _lessons(name, rounds)), recipe.seed)
        report("Fitting", number, len(HEADS))
    gates, metrics = _calibrate(drafted, recipe.seed)
    provenance = Provenance(
        seed=recipe.seed,
        base_models={
            "embedder": parts.corpus.embedder.name,
            "cross_encoder": parts.cross_encoder.name,
            "reader": parts.reader.name,
        },
        data={dataset.name: dataset.fingerprint for dataset in datasets},
        metrics={"rollouts": sum(map(len, rounds)), **metrics},
    )
    return checkpoint.save(out, final, gates, provenance)


def _lessons(head: HeadName, rounds: list[list[Rollout]]) -> list[Rollout]:
    """The first round's scores were not learned ones, so a head that reads scores outgrows it."""
    usable = rounds if head == "search" or len(rounds) == 1 else rounds[1:]
    return [rollout for round_ in usable for rollout in round_]


def _calibrate(drafted: list[Rollout], seed: int) -> tuple[Thresholds, dict[str, float]]:
    scored = [rollout for rollout in drafted if "answer" in rollout.rows]
    support, answer = (_cross_validated(head, scored, seed) for head in ("support", "answer"))
    right = table("answer", scored).labels
    # Bare quotes are nearly always right. Counting them would loosen the gate for the rest.
    short = np.array([rollout.has_short_answer for rollout in scored])
    gated = short & (support >= LIKELY)
    answerable = np.array([rollout.best_search for rollout in drafted if rollout.task.gold.needed])
    release = thresholds.release(answer[gated], right[gated])
    gates = Thresholds(
        relevant=thresholds.relevant(answerable),
        junk=min(release, thresholds.junk(answer[short], right[short])),
        release=release,
    )
    metrics = {
        "drafts": len(scored),
        "answer_auroc": roc_auc_score(right, answer),
        "support_auroc": roc_auc_score(table("support", scored).labels, support),
        "short_answers_released": (gated & (answer >= release)).sum() / max(1, short.sum()),
    }
    return gates, {name: round(float(value), 4) for name, value in metrics.items()}


def _cross_validated(head: HeadName, rollouts: list[Rollout], seed: int) -> NDArray[np.float64]:
    """Each draft's score from trees that saw no question about the same document."""
    rows = table(head, rollouts)
    folds = np.array([zlib.crc32(x.task.group.encode()) % _FOLDS for x in rollouts])[rows.rollout]
    scores = np.zeros(len(folds))
    for fold in np.unique(folds):
        trees = fit(head, rows.where(folds != fold), seed)
        scores[folds == fold] = trees.probabilities(rows.values[folds == fold])
    return scores
