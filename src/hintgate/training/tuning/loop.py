"""The loop, on Accelerate. A step depends only on the seed and its number, so it can resume."""

import copy
import logging
import shutil
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Generic, TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from hintgate.errors import InvalidInput
from hintgate.training.tuning.history import History, saves_every
from hintgate.training.tuning.model import Read, TunableModel
from hintgate.training.tuning.recipe import Recipe

T = TypeVar("T")

Figures = dict[str, float]

_BUCKET = 16  # batches whose rows are sorted by length, so that little is padding

# It warns at every save of a model with tied weights, which it restores all the same.
logging.getLogger("accelerate.utils.other").setLevel(logging.ERROR)


class Stage:
    def __init__(
        self, name: str, steps: int, recipe: Recipe, folder: Path, history: History
    ) -> None:
        self.name, self.steps, self.recipe = name, steps, recipe
        self.accelerator = Accelerator(
            mixed_precision="bf16" if recipe.bf16 else None, step_scheduler_with_optimizer=False
        )
        self._folder, self._history = folder / "state" / name, history

    def run(self, train_step: Callable[[int], Figures]) -> None:
        """Run the remaining steps. `train_step` gets a number unique to its step and process."""
        accelerator = self.accelerator
        saved = (int(path.name) for path in self._folder.glob("*") if path.name.isdigit())
        if done := max(saved, default=0):
            accelerator.load_state(str(self._folder / str(done)))
        self._history.resume(self.name, done)
        for step in range(done + 1, self.steps + 1):
            number = (step - 1) * accelerator.num_processes + accelerator.process_index
            torch.manual_seed(Random(f"{self.recipe.seed} {self.name} {number}").getrandbits(63))
            self._history.add(self.name, step, self.steps, train_step(number))
            if step % saves_every(self.steps) == 0 and step < self.steps:
                self._save(step)

    def _save(self, step: int) -> None:
        self.accelerator.save_state(str(new := self._folder / "new"))
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            older = [path for path in self._folder.iterdir() if path != new]
            new.rename(self._folder / str(step))
            for folder in older:
                shutil.rmtree(folder)
        self._history.plot()


class Learner:
    """A model with its optimiser, and if `anchored` a frozen copy of its initial weights."""

    def __init__(
        self, tunable: TunableModel, stage: Stage, rate: float, anchored: bool = False
    ) -> None:
        self.tunable, self._accelerator = tunable, stage.accelerator
        self._reference = copy.deepcopy(tunable).to(stage.accelerator.device) if anchored else None
        tunable.adapt(stage.recipe.lora).to(stage.accelerator.device)
        weights = [weight for weight in tunable.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, rate, weight_decay=0, fused=True)
        schedule = get_linear_schedule_with_warmup(optimiser, stage.steps // 20, stage.steps)
        prepared = stage.accelerator.prepare(tunable, optimiser, schedule)
        self._model, self._optimiser, self._schedule = prepared

    def read(self, prompts: Sequence[str], completions: Sequence[Sequence[int]]) -> Read:
        return Read(*self._model(prompts, completions))

    def reference(self, prompts: Sequence[str], completions: Sequence[Sequence[int]]) -> Read:
        assert self._reference is not None
        with torch.no_grad(), self._accelerator.autocast():
            return Read(*self._reference(prompts, completions))

    def write(
        self, prompts: Sequence[str], max_tokens: int, samples: int | None = None
    ) -> list[list[int]]:
        with self._accelerator.autocast():
            return self.tunable.write(prompts, max_tokens, samples)

    def update(self, loss: Tensor) -> float:
        if not loss.isfinite():
            remedy = "Start again with a lower --learning-rate."
            raise InvalidInput("The loss is no longer a number.", remedy)
        self._accelerator.backward(loss)
        self._accelerator.clip_grad_norm_(self._model.parameters(), 1.0)
        self._optimiser.step()
        self._schedule.step()
        self._optimiser.zero_grad()
        return loss.item()


class Batches(Generic[T]):
    """Batches by number, without end. Each epoch has an order of its own."""

    def __init__(self, items: Sequence[T], recipe: Recipe, length: Callable[[T], int]) -> None:
        self._items, self._length = items, length
        self._size, self._seed = recipe.batch, recipe.seed
        self._epoch = lru_cache(maxsize=1)(self._shuffled)
        self.per_epoch = -(-len(items) // recipe.batch)

    def __getitem__(self, number: int) -> list[T]:
        return self._epoch(number // self.per_epoch)[number % self.per_epoch]

    def _shuffled(self, epoch: int) -> list[list[T]]:
        rng, size = Random(f"{self._seed} {epoch}"), self._size
        items = rng.sample(self._items, len(self._items))
        buckets = (items[n : n + _BUCKET * size] for n in range(0, len(items), _BUCKET * size))
        items = [item for bucket in buckets for item in sorted(bucket, key=self._length)]
        batches = [items[n : n + size] for n in range(0, len(items), size)]
        return rng.sample(batches, len(batches))
