"""One tuning run, from its material to the folders of the tuned models."""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import ctranslate2
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from joblib.externals.loky import cpu_count

from hintgate.training.data.memo import Memo
from hintgate.training.progress import Progress
from hintgate.training.tuning import arco, methods
from hintgate.training.tuning.conversion import add_serving_copy
from hintgate.training.tuning.gym import Gym
from hintgate.training.tuning.history import History
from hintgate.training.tuning.loop import Stage
from hintgate.training.tuning.material import TrainingSource
from hintgate.training.tuning.model import TunableModel
from hintgate.training.tuning.recipe import ONLINE_STEPS, Recipe
from hintgate.training.tuning.steps.environment import Position
from hintgate.training.tuning.steps.rows import Row
from hintgate.training.tuning.tuned_folder import Role
from hintgate.training.tuning.with_trl import WithTRL

_LONGEST_WAIT = timedelta(days=2)  # for the first process to gather steps


@dataclass
class Tuning:
    recipe: Recipe
    folder: Path
    report: Progress
    threads: int | None = None
    conversion_error: str | None = field(default=None, init=False)
    """Why the model has no copy for serving."""

    def __post_init__(self) -> None:
        self._accelerator = Accelerator(
            mixed_precision="bf16" if self.recipe.bf16 else None,
            kwargs_handlers=[InitProcessGroupKwargs(timeout=_LONGEST_WAIT)],
        )
        self.leads = bool(self._accelerator.is_main_process)
        self.history = History(self.folder, self.report, self.leads)

    async def run(self, source: TrainingSource | Sequence[Row]) -> None:
        """Tune and save the model, unless the run has already finished."""
        is_chat = not isinstance(source, TrainingSource) and isinstance(source[0]["prompt"], list)
        name = "judge" if is_chat else "writer"
        if (self.folder / name).exists():
            return
        recipe = self.recipe
        # Before the slow part, so that a wrong name shows at once.
        tunable = TunableModel.load(recipe.model, len(methods.VALUE_HEADS) * recipe.value_heads)
        ctranslate2.set_random_seed(recipe.seed)  # for a writer that samples in the tree search
        per_step = recipe.batch * self._accelerator.num_processes
        if isinstance(source, TrainingSource) and recipe.online:
            steps = recipe.steps or ONLINE_STEPS
            with self._gathering() as memo:
                positions = await source.positions(steps * per_step, memo, self.report)
            gym = Gym(source.environment, source.reward, asyncio.get_running_loop())
            await asyncio.to_thread(self._online, tunable, positions, gym, steps)
        else:
            with self._gathering() as memo:
                if isinstance(source, TrainingSource):
                    source = await source.rows(recipe, memo, self.report)
            steps = recipe.steps or -(-len(source) // per_step)
            await asyncio.to_thread(self._offline, tunable, source, steps)
        self._save_model(tunable, name, None if is_chat else "writer")
        if self.leads:
            self.history.plot()
            shutil.rmtree(self.folder / "state", ignore_errors=True)

    @contextmanager
    def _gathering(self) -> Iterator[Memo]:
        """Open the cache of steps. The other processes wait until the main one has filled it."""
        with self._accelerator.main_process_first():
            self.recipe.save(self.folder)
            with closing(Memo(self.folder / "state" / "gathered.sqlite")) as memo:
                yield memo

    def _offline(self, tunable: TunableModel, rows: Sequence[Row], steps: int) -> None:
        self._prepare_thread()
        sft = self.recipe.method == "sft"
        if self.recipe.value_heads:
            methods.sft_with_values(tunable, rows, self._stage(steps))
        elif tunable.causal:
            trl = WithTRL(tunable, steps, self.recipe, self.folder, self.history)
            (trl.sft if sft else trl.dpo)(rows)
        else:
            (methods.sft if sft else methods.dpo)(tunable, rows, self._stage(steps))

    def _online(
        self, tunable: TunableModel, positions: Sequence[Position], gym: Gym, steps: int
    ) -> None:
        self._prepare_thread()
        if self.recipe.method == "arco":
            if not (warm := self.folder / "state" / "warm").exists():
                critic = TunableModel.load(self.recipe.model, heads=1)
                arco.warm_up(critic, tunable, positions, gym, self._stage(steps, "warm-up"))
                self._save_model(critic, "state/warm", None)
            critic = TunableModel.load(str(warm), heads=1)
            self._prepare_thread()
            arco.co_evolve(critic, tunable, positions, gym, self._stage(steps))
            self._save_model(critic, "rubric", "rubric")
        elif tunable.causal:
            WithTRL(tunable, steps, self.recipe, self.folder, self.history).grpo(positions, gym)
        else:
            methods.grpo(tunable, positions, gym, self._stage(steps))

    def _prepare_thread(self) -> None:
        """Set the seed and the thread count. Call it in the thread that trains."""
        torch.manual_seed(self.recipe.seed)
        torch.set_num_threads(self.threads or min(torch.get_num_threads(), cpu_count()))

    def _stage(self, steps: int, name: str | None = None) -> Stage:
        return Stage(name or self.recipe.method, steps, self.recipe, self.folder, self.history)

    def _save_model(self, tunable: TunableModel, name: str, role: Role | None) -> None:
        """Save, and rename the folder last, so that a partial one is never taken for a model."""
        if self.leads:
            new, target = self.folder / "state" / "saving", self.folder / name
            for old in (new, target):
                shutil.rmtree(old, ignore_errors=True)
            tunable.cpu().save(new)
            self.conversion_error = role and add_serving_copy(tunable, new, role)
            new.rename(target)
        self._accelerator.wait_for_everyone()
