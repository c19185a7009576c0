"""Trains a whole checkpoint."""

from pathlib import Path

from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import GROUNDING_HEADS, PROSE_THRESHOLDS, Checkpoint, Provenance
from hintgate.reward.grounding.examiner import Examiner
from hintgate.reward.scorer import Thresholds
from hintgate.training.data.datasets import TrainingSets
from hintgate.training.data.workspace import Workspace
from hintgate.training.prm.fitting import Fitted, Recipe
from hintgate.training.prm.grounding.train import train_grounding
from hintgate.training.prm.rollouts import Parts
from hintgate.training.prm.rounds import train_rounds
from hintgate.training.progress import Progress


async def train(
    material: TrainingSets,
    parts: Parts,
    workspace: Workspace,
    recipe: Recipe,
    out: Path,
    report: Progress,
) -> Checkpoint:
    models = parts.models
    graph, asked = await train_rounds(material.questions, parts, workspace, recipe, report)
    data = {dataset.name: dataset.fingerprint for dataset in material.questions}
    data |= {judged_set.name: judged_set.fingerprint for judged_set in material.judged}
    if material.judged:
        examiner = Examiner(models.entailer, models.reader)
        check = await train_grounding(material.judged, material.questions, examiner, recipe, report)
    else:
        heads = checkpoint.load(checkpoint.SHIPPED).heads
        check = Fitted({head: heads[head] for head in GROUNDING_HEADS}, {}, {}, GROUNDING_HEADS)
    gates = graph.thresholds | check.thresholds
    borrowed = [f"{head} score" for head in (*graph.borrowed, *check.borrowed)]
    wanted = [name for name in Thresholds.model_fields if name not in PROSE_THRESHOLDS]
    if missing := [name for name in wanted if name not in gates]:
        shipped = checkpoint.load(checkpoint.SHIPPED).info.thresholds
        gates |= shipped.model_dump(include=set(missing))
    provenance = Provenance(
        seed=recipe.seed,
        base_models={"embedder": parts.corpus.embedder.name, **models.names},
        data=data,
        borrowed=borrowed + [f"{name} threshold" for name in missing],
        metrics={name: round(value, 4) for name, value in (graph.metrics | check.metrics).items()},
    )
    seen = map(checkpoint.question_key, asked)
    packed = checkpoint.pack(graph.heads | check.heads, Thresholds(**gates), provenance, seen)
    return checkpoint.save(out, packed)
