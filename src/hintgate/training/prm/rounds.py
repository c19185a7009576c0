"""Fits the graph's scores on its own rollouts, each round steered by the round before."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import GRAPH_HEADS, GROUNDING_HEADS, HeadName
from hintgate.reward.features import Features
from hintgate.reward.trees import Head, Trees
from hintgate.text.digest import digest
from hintgate.training.data.datasets import Dataset
from hintgate.training.data.fingerprint import code_fingerprint
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation import thresholds
from hintgate.training.prm.calibration import calibrated, calibration_error
from hintgate.training.prm.curriculum import plan
from hintgate.training.prm.draft_gate import fit_draft_gate
from hintgate.training.prm.fitting import Fitted, Recipe, fit
from hintgate.training.prm.rollouts import Parts, Purpose, Task, roll_out
from hintgate.training.prm.saved_rounds import Round
from hintgate.training.prm.tables import TooFewExamples, stacked
from hintgate.training.progress import Progress, map_concurrently


@dataclass(frozen=True)
class Untrained:
    """Steers the rounds before a score has been fitted. It is never saved."""

    score: Callable[[Features], float]

    def predict(self, rows: Sequence[Features]) -> list[float]:
        return [self.score(row) for row in rows]

    def explain(self, row: Features) -> dict[str, float]:
        return {}


def _first_choice(row: Features) -> float:
    """Returns the search score, adjusted by the verifier's score for this passage or a rival."""
    odds = row["verifier.odds"]
    if np.isnan(odds):
        return row["first.score"] * (1 if np.isnan(row["rival.verified"]) else 0.5)
    return float(expit(0.6 * odds + 0.8 * logit(np.clip(row["first.score"], 0.01, 0.99)) - 0.4))


FIRST_HEADS: dict[HeadName, Head] = {
    "plan": Untrained(lambda row: 1 / (1 + float(np.nan_to_num(row["lead.rank"])))),
    "search": Untrained(lambda row: 0.2 * row["retrieval.keyword"] + 0.2 * row["gap.front"]),
    "rerank": Untrained(lambda row: row["first.score"]),
    "sufficiency": Untrained(lambda row: float(row["steps.kept"] > 1)),
    "choice": Untrained(_first_choice),
    "support": Untrained(lambda row: 1.0),
    "answer": Untrained(lambda row: 1.0),
    # Intermediate answers have their sentences scored. Those scores are not labelled here.
    **dict.fromkeys(GROUNDING_HEADS, Untrained(lambda row: 1.0)),
}
_SEARCH_HEADS: tuple[HeadName, ...] = ("plan", "search", "rerank", "sufficiency")


async def train_rounds(
    datasets: Sequence[Dataset],
    parts: Parts,
    workspace: Workspace,
    recipe: Recipe,
    report: Progress,
) -> tuple[Fitted, list[str]]:
    """Returns the graph's scores, and the questions that they were fitted or calibrated on."""
    collections = {
        dataset.name: workspace.collection(dataset.name, dataset.documents, report)
        for dataset in datasets
    }
    curriculum = plan(datasets, collections, parts.corpus, recipe.per_set, recipe.seed)
    heads, rounds, asked = dict(FIRST_HEADS), list[Round](), list[str]()
    key = digest(code_fingerprint(), str(recipe.seed))

    async def run(name: str, tasks: list[Task], purpose: Purpose) -> Round:
        nonlocal key  # a round depends on every round before it
        key = digest(key, *(task.fingerprint for task in tasks))
        asked.extend(task.gold.example.question for task in tasks)
        file = workspace.folder / f"{name}.npz"
        if saved := Round.load(file, key):
            report(f"{name} (saved)", len(tasks), len(tasks))
            return saved
        rollouts = await map_concurrently(
            lambda task: roll_out(parts, heads, task, purpose), tasks, recipe.at_once, name, report
        )
        return Round.of(rollouts).save(file, key)

    for number, tasks in enumerate(curriculum.searching, 1):
        rounds.append(await run(f"Searching, round {number}", tasks, "searching"))
        for head in _SEARCH_HEADS:
            with suppress(TooFewExamples):  # a later round may still bring some
                heads[head] = _fit(head, rounds, recipe.seed)
    rounds.append(await run("Drafting", curriculum.drafting, "drafting"))
    final, borrowed = {}, []
    for number, head in enumerate(GRAPH_HEADS, 1):
        try:
            final[head] = _fit(head, rounds, recipe.seed)
        except TooFewExamples:
            final[head] = checkpoint.load(checkpoint.SHIPPED).heads[head]
            borrowed.append(head)
        report("Fitting", number, len(GRAPH_HEADS))
    if "search" in borrowed:
        raise TooFewExamples("search")

    # In two passes, so that the drafts' scores and the gates come from searches as they are served.
    passes: dict[Purpose, Sequence[HeadName]] = {
        "calibrating searches": _SEARCH_HEADS,
        "calibrating drafts": ("choice", "support"),
    }
    for purpose, scaled in passes.items():
        heads |= final
        held = await run(purpose.capitalize(), curriculum.calibrating, purpose)
        for head in scaled:
            if head in held.tables:
                final[head] = calibrated(final[head], held.tables[head])
    gates, metrics = _measure(final, held, curriculum.calibrating)
    if "answer" in held.tables and "answer" not in borrowed:
        both = ((rounds[-1], curriculum.drafting), (held, curriculum.calibrating))
        owners = [tasks[index] for round_, tasks in both for index in round_.tables["answer"].owner]
        drafts = stacked("answer", [round_.tables["answer"] for round_, _ in both])
        with suppress(TooFewExamples):  # the shipped thresholds are then taken
            gate = fit_draft_gate(drafts, owners, recipe.seed)
            final |= gate.heads
            gates |= gate.thresholds
            metrics |= gate.metrics
    return Fitted(final, gates, {"questions": len(set(asked)), **metrics}, tuple(borrowed)), asked


def _fit(head: HeadName, rounds: list[Round], seed: int) -> Trees:
    """Fits one head. If it reads scores, it skips the first round, whose scores were untrained."""
    usable = rounds if head in ("plan", "search") or len(rounds) == 1 else rounds[1:]
    tables = [round_.tables[head] for round_ in usable if head in round_.tables]
    trees = fit(head, stacked(head, tables), seed)
    if len(trees.nodes) == len(trees.roots):  # no tree could split, so the score is a constant
        raise TooFewExamples(head)
    return trees


def _measure(
    heads: dict[HeadName, Trees], held: Round, tasks: Sequence[Task]
) -> tuple[dict[str, float], dict[str, float]]:
    """Returns the threshold for searches, and the metrics for the manifest."""
    metrics: dict[str, float] = {"held_aside": len(tasks)}
    for head, rows in held.tables.items():
        scores = heads[head].probabilities(rows.values)
        metrics[f"{head}_calibration_error"] = calibration_error(scores, rows.labels)
        if 0 < rows.labels.sum() < len(rows.labels):
            metrics[f"{head}_auroc"] = roc_auc_score(rows.labels, scores)
    answerable = [task.gold.example.answerable and task.withheld is None for task in tasks]
    off_topic = [task.off_topic for task in tasks]
    relevant = thresholds.relevant(held.best_search[answerable], held.best_search[off_topic])
    return {"relevant": relevant}, metrics
