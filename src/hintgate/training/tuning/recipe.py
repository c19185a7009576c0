"""What a tuning run is asked to do. A folder holds one such run, and resumes only that."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from hintgate.errors import Conflict
from hintgate.training.data.files import write_atomically

Method = Literal["sft", "dpo", "grpo", "arco"]

BATCH = {"sft": 16, "dpo": 8, "grpo": 4, "arco": 6}
RATE = {"sft": 3e-4, "dpo": 2e-5, "grpo": 2e-5, "arco": 2e-5}
ONLINE_STEPS = 100
DPO_BETA = 0.1
# Siblings share most of their words. Without some likelihood of the chosen one, both lose theirs.
DPO_LIKELIHOOD = 0.2
POLICY_KL = 0.02

_FILE = "recipe.json"


class Recipe(BaseModel):
    method: Method
    model: str
    reward: str = "prm"
    material: str = ""
    """Identifies the training data."""
    steps: int | None = None
    """Without it, one pass over the rows, or ONLINE_STEPS."""
    batch: int
    rate: float
    group: int = 6
    lora: int = 0
    value_heads: bool = False
    bf16: bool = False
    seed: int = 0
    processes: int = 1

    @property
    def online(self) -> bool:
        return self.method in ("grpo", "arco")

    def check(self, folder: Path) -> None:
        remedy = "Choose another --out."
        if not (folder / _FILE).exists():
            if folder.is_file() or any(folder.glob("[!.]*")):
                raise Conflict(f"{folder} is not empty, and holds no tuning run.", remedy)
            return
        try:
            earlier = Recipe.model_validate_json((folder / _FILE).read_bytes())
        except ValidationError:
            raise Conflict(f"{folder / _FILE} is damaged.", remedy) from None
        if changed := [name for name, value in self if getattr(earlier, name) != value]:
            raise Conflict(f"{folder} holds a run that differs in its {changed[0]}.", remedy)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _FILE, self.model_dump_json(indent=2))
