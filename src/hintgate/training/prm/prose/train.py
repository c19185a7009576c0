"""Fits the prose score to marked drafts, and puts it into a checkpoint beside the other scores."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from hintgate.graph.state import State
from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import Checkpoint, HeadName, question_key
from hintgate.reward.features import known
from hintgate.reward.features.prose import judge_features
from hintgate.training.data.datasets import Dataset
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation import thresholds
from hintgate.training.prm.calibration import calibration_error
from hintgate.training.prm.fitting import Fitted, Recipe, cross_validated, fit
from hintgate.training.prm.prose.drafts import DraftCollector, MarkedDraft
from hintgate.training.prm.tables import Rows, TooFewExamples, table
from hintgate.training.progress import Progress, map_concurrently

_MIN_SETS = 5  # to hold whole ones out in cross-validation
_MIN_DRAFTS = 30  # right ones, and wrong ones


@dataclass(frozen=True)
class _Source:
    rows: Mapping[HeadName, Sequence[Rows]]
    group: str


async def train_prose(
    datasets: Sequence[Dataset],
    collector: DraftCollector,
    template: State,
    workspace: Workspace,
    base: Checkpoint,
    recipe: Recipe,
    report: Progress,
) -> Checkpoint:
    """Returns `base` with a new prose score. Runs start as `template`, in each set's collection."""
    tasks = []
    for dataset in datasets:
        collection = workspace.collection(dataset.name, dataset.documents, report)
        examples = [example for example in dataset.examples if example.markable]
        random.Random(f"{recipe.seed} {dataset.name}").shuffle(examples)
        start = template.model_copy(update={"collection": collection})
        tasks += [(dataset.name, example, start) for example in examples[: recipe.per_set]]
    gathered = await map_concurrently(
        lambda task: collector.drafts(*task[1:]), tasks, recipe.at_once, "Drafting", report
    )
    groups = defaultdict[str, list[MarkedDraft]](list)
    for (name, example, _), drafts in zip(tasks, gathered, strict=True):
        groups[name if len(datasets) >= _MIN_SETS else example.question] += drafts
    data = {dataset.name: dataset.fingerprint for dataset in datasets}
    questions = [example.question for _, example, _ in tasks]
    return _with_prose(base, fit_prose(groups, recipe.seed), data, questions)


def fit_prose(groups: Mapping[str, Sequence[MarkedDraft]], seed: int) -> Fitted:
    """Fits on each draft twice, with the judge's findings and before them, as it is served.

    The thresholds come from scores of trees that saw nothing of the draft's group.
    """
    drafts = [draft for group in groups.values() for draft in group]
    if min(sum(draft.right is mark for draft in drafts) for mark in (True, False)) < _MIN_DRAFTS:
        raise TooFewExamples("prose")
    sources = [_Source({"prose": list(map(_rows, group))}, name) for name, group in groups.items()]
    rows = table("prose", sources)
    judged, unjudged = cross_validated("prose", rows, seed).reshape(-1, 2).T
    right, passes, backed, local = (
        np.array([getattr(draft, name) for draft in drafts])
        for name in ("right", "passes", "backed", "locally_backed")
    )
    release = thresholds.prose_release(judged[passes], right[passes])
    gates = {
        "prose_release": release,
        "prose_junk": min(release, thresholds.prose_junk(judged, right, backed)),
        "prose_sure": max(release, thresholds.prose_sure(unjudged[local], right[local])),
    }
    metrics = {
        "prose_drafts": len(drafts),
        "prose_wrong_drafts": int((~right).sum()),
        "prose_auroc": roc_auc_score(right, judged),
        "prose_unjudged_auroc": roc_auc_score(right, unjudged),
        "prose_calibration_error": calibration_error(judged, right),
    }
    return Fitted({"prose": fit("prose", rows, seed)}, gates, metrics)


def _with_prose(
    base: Checkpoint, fitted: Fitted, data: Mapping[str, str], questions: Sequence[str]
) -> Checkpoint:
    """Returns `base` with the fitted score. `data` is each set's fingerprint."""
    old = base.manifest.provenance
    sets = {name: value for name, value in old.data.items() if not name.startswith("prose ")}
    sets |= {f"prose {name}": value for name, value in data.items()}
    metrics = old.metrics | {name: round(float(value), 4) for name, value in fitted.metrics.items()}
    provenance = old.model_copy(update={"data": sets, "metrics": metrics})
    gates = base.thresholds.model_copy(update=fitted.thresholds)
    seen = base.seen | set(map(question_key, questions))
    return checkpoint.pack({**base.heads, **fitted.heads}, gates, provenance, seen)


def _rows(draft: MarkedDraft) -> Rows:
    row = {name: known(value) for name, value in draft.seen.features.items()}
    return Rows.of([row, row | judge_features([], None)], [draft.right] * 2)
