"""SFT, DPO and GRPO of a decoder-only model, by TRL's trainers."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from datasets import Dataset
from hintgate.errors import InvalidInput
from hintgate.graph import writing
from hintgate.training.tuning.gym import Gym
from hintgate.training.tuning.history import History, saves_every
from hintgate.training.tuning.model import TunableModel
from hintgate.training.tuning.recipe import DPO_BETA, DPO_LIKELIHOOD, POLICY_KL, Recipe
from hintgate.training.tuning.steps.environment import Position
from hintgate.training.tuning.steps.rows import Row

_FIGURES = {
    "sft": {"loss": "loss"},
    "dpo": {"loss": "loss", "rewards/margins": "margin"},
    "grpo": {"reward": "reward"},
}
_COMPLETE = "whole"  # marks a saved state that was written to its end


class WithTRL:
    def __init__(
        self, tunable: TunableModel, steps: int, recipe: Recipe, folder: Path, history: History
    ) -> None:
        self._tunable, self._recipe, self._history = tunable, recipe, history
        self._folder = folder / "state" / recipe.method
        self._common: dict[str, Any] = {
            "output_dir": str(self._folder),
            "max_steps": steps,
            "learning_rate": recipe.rate,
            "warmup_steps": steps // 20,
            "per_device_train_batch_size": recipe.batch,
            "seed": recipe.seed,
            "bf16": recipe.bf16,
            "use_cpu": not torch.accelerator.is_available(),
            "activation_checkpointing": False,
            "dataloader_pin_memory": False,
            "logging_steps": 1,
            "save_steps": saves_every(steps),
            "save_total_limit": 2,
            "report_to": "none",
            "disable_tqdm": True,
        }

    def sft(self, rows: Sequence[Row]) -> None:
        config = SFTConfig(completion_only_loss=True, max_length=None, **self._common)
        self._train(SFTTrainer, config, rows)

    def dpo(self, rows: Sequence[Row]) -> None:
        mixed = {"loss_type": ["sigmoid", "sft"], "loss_weights": [1, DPO_LIKELIHOOD]}
        config = DPOConfig(beta=DPO_BETA, max_length=None, **mixed, **self._common)
        reference = None if self._recipe.lora else copy.deepcopy(self._tunable.model)
        self._train(DPOTrainer, config, rows, ref_model=reference)

    def grpo(self, positions: Sequence[Position], gym: Gym) -> None:
        def returns(completions: list[str], position: list[int], **_: Any) -> list[float]:
            pairs = zip(position, completions, strict=True)
            return [gym.returns(positions[index], [text])[0] for index, text in pairs]

        recipe = self._recipe
        config = GRPOConfig(
            num_generations=recipe.group,
            max_completion_length=writing.MAX_TOKENS,
            beta=POLICY_KL,
            disable_dropout=True,
            **self._common | {"per_device_train_batch_size": recipe.batch * recipe.group},
        )
        rows = [{"prompt": start.prompt, "position": n} for n, start in enumerate(positions)]
        # TRL drops a last batch that is short, even if it is the only one.
        rows *= -(-recipe.batch * config.world_size // len(rows))
        self._train(GRPOTrainer, config, rows, reward_funcs=returns)

    def _train(self, trainer_class: Any, config: Any, rows: Sequence[Row], **options: Any) -> None:
        tunable, method = self._tunable.adapt(self._recipe.lora), self._recipe.method
        if not (isinstance(rows[0]["prompt"], str) or tunable.tokenizer.chat_template):
            cause = f"The rows are conversations, and {self._recipe.model} has no chat template."
            raise InvalidInput(cause, "Choose a chat model.")
        trainer = trainer_class(
            model=tunable.model,
            args=config,
            train_dataset=Dataset.from_list(list(rows)),
            processing_class=tunable.tokenizer,
            callbacks=[_HistoryCallback(self._history, method)],
            **options,
        )
        trainer.remove_callback(PrinterCallback)
        folders = [marker.parent for marker in self._folder.glob(f"*/{_COMPLETE}")]
        saved = {int(folder.name.split("-")[1]): str(folder) for folder in folders}
        self._history.resume(method, done := max(saved, default=0))
        trainer.train(resume_from_checkpoint=saved[done] if done else None)


class _HistoryCallback(TrainerCallback):
    def __init__(self, history: History, method: str) -> None:
        self._history, self._method = history, method

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        names, logs = _FIGURES[self._method], kwargs["logs"]
        if names.keys() <= logs.keys():
            figures = {name: float(logs[key]) for key, name in names.items()}
            self._history.add(self._method, state.global_step, state.max_steps, figures)

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        Path(args.output_dir, f"checkpoint-{state.global_step}", _COMPLETE).touch()
        self._history.plot()
