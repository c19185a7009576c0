"""Fits the graph's scores on its own rollouts, each round steered by the round before."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from hintgate.graph.routing import LIKELY
from hintgate.reward.checkpoint import GRAPH_HEADS, HeadName
from hintgate.reward.features import Features
from hintgate.reward.trees import Head
from hintgate.training import thresholds
from hintgate.training.curriculum import plan
from hintgate.training.datasets import Dataset
from hintgate.training.fitting import Fitted, Recipe, cross_validated, fit
from hintgate.training.progress import Progress, each
from hintgate.training.rollouts import Parts, Rollout, Task, roll_out
from hintgate.training.tables import TooFewExamples, table
from hintgate.training.workspace import Workspace

_EXPLORING = 0.7  # searching on past "probably enough" shows the model both sides of that line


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


async def train_rounds(
    datasets: Sequence[Dataset],
    parts: Parts,
    workspace: Workspace,
    recipe: Recipe,
    report: Progress,
) -> tuple[Fitted, list[str]]:
    """The graph's scores, and the questions that they were fitted on."""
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
    for number, name in enumerate(GRAPH_HEADS, 1):
        final[name] = fit(name, table(name, _lessons(name, rounds)), recipe.seed)
        report("Fitting", number, len(GRAPH_HEADS))
    gates, metrics = _calibrate(drafted, recipe.seed)
    asked = [rollout.task.gold.example.question for round_ in rounds for rollout in round_]
    return Fitted(final, gates, {"rollouts": len(asked), **metrics}), asked


def _lessons(head: HeadName, rounds: list[list[Rollout]]) -> list[Rollout]:
    """The first round's scores were not learned ones, so a head that reads scores outgrows it."""
    usable = rounds if head == "search" or len(rounds) == 1 else rounds[1:]
    return [rollout for round_ in usable for rollout in round_]


def _calibrate(drafted: list[Rollout], seed: int) -> tuple[dict[str, float], dict[str, float]]:
    scored = [rollout for rollout in drafted if "answer" in rollout.rows]
    support = cross_validated("support", table("support", scored), seed)
    answer = cross_validated("answer", table("answer", scored), seed)
    right = table("answer", scored).labels
    # Bare quotes are nearly always right. Counting them would loosen the gate for the rest.
    short = np.array([rollout.has_short_answer for rollout in scored])
    gated = short & (support >= LIKELY)
    answerable = [rollout.best_search for rollout in drafted if rollout.task.gold.needed]
    off_topic = [rollout.best_search for rollout in drafted if rollout.task.off_topic]
    release = thresholds.release(answer[gated], right[gated])
    gates = {
        "relevant": thresholds.relevant(answerable, off_topic),
        "junk": min(release, thresholds.junk(answer[short], right[short])),
        "release": release,
    }
    metrics = {
        "drafts": len(scored),
        "answer_auroc": roc_auc_score(right, answer),
        "support_auroc": roc_auc_score(table("support", scored).labels, support),
        "short_answers_released": (gated & (answer >= release)).sum() / max(1, short.sum()),
    }
    return gates, metrics
