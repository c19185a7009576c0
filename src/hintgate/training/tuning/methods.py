"""SFT, DPO and GRPO for encoder-decoders, which TRL does not train, and SFT with value heads."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch

from hintgate.graph import writing
from hintgate.training.tuning import losses
from hintgate.training.tuning.gym import Gym
from hintgate.training.tuning.loop import Batches, Figures, Learner, Stage
from hintgate.training.tuning.model import TunableModel
from hintgate.training.tuning.recipe import DPO_LIKELIHOOD
from hintgate.training.tuning.steps.credit import group_advantages
from hintgate.training.tuning.steps.environment import Position
from hintgate.training.tuning.steps.rows import Row

VALUE_HEADS = ("plan_value", "search_value")

_VALUE_WEIGHT = 0.1


def sft(tunable: TunableModel, rows: Sequence[Row], stage: Stage) -> None:
    learner, batches = Learner(tunable, stage, stage.recipe.rate), _batches(rows, stage)

    def take(number: int) -> Figures:
        batch = batches[number]
        completions = [tunable.encode(_text(row["completion"])) for row in batch]
        read = learner.read([_text(row["prompt"]) for row in batch], completions)
        return {"loss": learner.update(losses.likelihood(read))}

    stage.run(take)


def sft_with_values(tunable: TunableModel, rows: Sequence[Row], stage: Stage) -> None:
    """Both heads read at the action's end: one before its search, and one with what it found."""
    learner, batches = Learner(tunable, stage, stage.recipe.rate), _batches(rows, stage)

    def take(number: int) -> Figures:
        batch = batches[number]
        prompts = [_text(row[name]) for name in ("prompt", "searched") for row in batch]
        completions = [tunable.encode(_text(row["completion"])) for row in batch] * 2
        read = learner.read(prompts, completions)
        assert read.heads is not None
        ends = [len(ids) - 1 for ids in completions]
        values = read.heads[range(len(ends)), ends, [0] * len(batch) + [1] * len(batch)]
        wanted = values.new_tensor([row[name] for name in VALUE_HEADS for row in batch])
        plan, search = (values - wanted).square().view(2, -1).mean(1)
        imitated = values.new_tensor([row["imitate"] for row in batch] + [0] * len(batch))
        loss = losses.likelihood(read, imitated)
        learner.update(loss + _VALUE_WEIGHT * (plan + search))
        return {"loss": loss.item(), "plan error": plan.item(), "search error": search.item()}

    stage.run(take)


def dpo(tunable: TunableModel, rows: Sequence[Row], stage: Stage) -> None:
    learner = Learner(tunable, stage, stage.recipe.rate, anchored=True)
    batches = _batches(rows, stage)

    def take(number: int) -> Figures:
        sides = [(row, side) for row in batches[number] for side in ("chosen", "rejected")]
        prompts = [_text(row["prompt"]) for row, _ in sides]
        completions = [tunable.encode(_text(row[side])) for row, side in sides]
        reference = learner.reference(prompts, completions)
        margins = losses.margins(read := learner.read(prompts, completions), reference)
        chosen = read.mask.new_tensor([side == "chosen" for _, side in sides])
        loss = losses.preference(margins) + DPO_LIKELIHOOD * losses.likelihood(read, chosen)
        return {"loss": learner.update(loss), "margin": margins.mean().item()}

    stage.run(take)


def grpo(tunable: TunableModel, positions: Sequence[Position], gym: Gym, stage: Stage) -> None:
    learner, size = Learner(tunable, stage, stage.recipe.rate, anchored=True), stage.recipe.group
    batches = Batches(positions, stage.recipe, lambda at: len(at.prompt))

    def take(number: int) -> Figures:
        batch = batches[number]
        written = learner.write([at.prompt for at in batch], writing.MAX_TOKENS, size)
        texts = list(map(tunable.decode, written))
        returns = [gym.returns(at, texts[n * size : (n + 1) * size]) for n, at in enumerate(batch)]
        advantages = [x for group in returns for x in group_advantages(group)]
        reinforce(learner, [at.prompt for at in batch for _ in range(size)], written, advantages)
        return {"reward": fmean(x for group in returns for x in group)}

    stage.run(take)


def reinforce(
    learner: Learner,
    prompts: Sequence[str],
    completions: Sequence[Sequence[int]],
    advantages: Sequence[float],
) -> None:
    reference, read = learner.reference(prompts, completions), learner.read(prompts, completions)
    given = torch.tensor(advantages, device=read.written.device)
    learner.update(losses.policy_gradient(read, reference, given))


def _batches(rows: Sequence[Row], stage: Stage) -> Batches[Row]:
    return Batches(rows, stage.recipe, lambda row: len(_text(row["prompt"])))


def _text(cell: str | list[dict[str, Any]]) -> str:
    """These models have no chat template, so a conversation is read as its texts."""
    return cell if isinstance(cell, str) else "\n\n".join(turn["content"] for turn in cell)
