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
    learner, batches = Learner(tunable, stage, stage.recipe.rate), _row_batches(rows, stage)

    def train_step(number: int) -> Figures:
        batch = batches[number]
        completions = [tunable.encode(_text(row["completion"])) for row in batch]
        read = learner.read([_text(row["prompt"]) for row in batch], completions)
        return {"loss": learner.update(losses.likelihood(read))}

    stage.run(train_step)


def sft_with_values(tunable: TunableModel, rows: Sequence[Row], stage: Stage) -> None:
    """SFT with two value heads at the action's end: one before its search, and one after it."""
    learner, batches = Learner(tunable, stage, stage.recipe.rate), _row_batches(rows, stage)

    def train_step(number: int) -> Figures:
        batch = batches[number]
        prompts = [_text(row[name]) for name in ("prompt", "searched") for row in batch]
        completions = [tunable.encode(_text(row["completion"])) for row in batch] * 2
        read = learner.read(prompts, completions)
        assert read.heads is not None
        ends = [len(ids) - 1 for ids in completions]
        values = read.heads[range(len(ends)), ends, [0] * len(batch) + [1] * len(batch)]
        targets = values.new_tensor([row[name] for name in VALUE_HEADS for row in batch])
        plan, search = (values - targets).square().view(2, -1).mean(1)
        imitation_rows = values.new_tensor([row["imitate"] for row in batch] + [0] * len(batch))
        loss = losses.likelihood(read, imitation_rows)
        learner.update(loss + _VALUE_WEIGHT * (plan + search))
        return {"loss": loss.item(), "plan error": plan.item(), "search error": search.item()}

    stage.run(train_step)


def dpo(tunable: TunableModel, rows: Sequence[Row], stage: Stage) -> None:
    learner = Learner(tunable, stage, stage.recipe.rate, anchored=True)
    batches = _row_batches(rows, stage)

    def train_step(number: int) -> Figures:
        sides = [(row, side) for row in batches[number] for side in ("chosen", "rejected")]
        prompts = [_text(row["prompt"]) for row, _ in sides]
        completions = [tunable.encode(_text(row[side])) for row, side in sides]
        reference = learner.reference(prompts, completions)
        margins = losses.margins(read := learner.read(prompts, completions), reference)
        chosen = read.mask.new_tensor([side == "chosen" for _, side in sides])
        loss = losses.preference(margins) + DPO_LIKELIHOOD * losses.likelihood(read, chosen)
        return {"loss": learner.update(loss), "margin": margins.mean().item()}

    stage.run(train_step)


def grpo(tunable: TunableModel, positions: Sequence[Position], gym: Gym, stage: Stage) -> None:
    learner, size = Learner(tunable, stage, stage.recipe.rate, anchored=True), stage.recipe.group
    batches = Batches(positions, stage.recipe, lambda position: len(position.prompt))

    def train_step(number: int) -> Figures:
        batch = batches[number]
        written = learner.write([start.prompt for start in batch], writing.MAX_TOKENS, size)
        texts = list(map(tunable.decode, written))
        groups = (texts[n : n + size] for n in range(0, len(texts), size))
        returns = list(map(gym.returns, batch, groups))
        advantages = [value for group in returns for value in group_advantages(group)]
        prompts = [start.prompt for start in batch for _ in range(size)]
        reinforce(learner, prompts, written, advantages)
        return {"reward": fmean(value for group in returns for value in group)}

    stage.run(train_step)


def reinforce(
    learner: Learner, prompts: Sequence[str], tokens: list[list[int]], advantages: Sequence[float]
) -> None:
    reference, read = learner.reference(prompts, tokens), learner.read(prompts, tokens)
    weights = torch.tensor(advantages, device=read.written.device)
    learner.update(losses.policy_gradient(read, reference, weights))


def _row_batches(rows: Sequence[Row], stage: Stage) -> Batches[Row]:
    return Batches(rows, stage.recipe, lambda row: len(_text(row["prompt"])))


def _text(cell: str | list[dict[str, Any]]) -> str:
    """A cell as text. These models have no chat template, so a conversation's turns are joined."""
    return cell if isinstance(cell, str) else "\n\n".join(turn["content"] for turn in cell)
