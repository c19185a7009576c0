"""What a method learns from, gathered from training sets and kept so that a run can resume."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import TypeAdapter

from hintgate.errors import InvalidInput
from hintgate.graph.state import State
from hintgate.text.digest import digest
from hintgate.training.data.examples import Example
from hintgate.training.data.memo import Memo
from hintgate.training.progress import Progress, map_concurrently
from hintgate.training.tuning.recipe import Recipe
from hintgate.training.tuning.steps import rows
from hintgate.training.tuning.steps.decompositions import decomposed, imitation_rows
from hintgate.training.tuning.steps.environment import Environment, Position
from hintgate.training.tuning.steps.rewards import Reward
from hintgate.training.tuning.steps.rows import Row
from hintgate.training.tuning.steps.siblings import from_tree

T = TypeVar("T")
_Question = tuple[Example, State]

_ROWS = TypeAdapter(list[Row])
_POSITIONS = TypeAdapter(list[Position])


@dataclass(frozen=True)
class TrainingSource:
    environment: Environment
    reward: Reward
    questions: Sequence[_Question]
    """Each with the template for its collection, in a random order."""

    async def rows(self, recipe: Recipe, memo: Memo, report: Progress) -> list[Row]:
        """Training rows, from a set's decompositions if it has any, else from the tree search."""
        imitating = recipe.method == "sft" and not recipe.value_heads
        with_parts = {state.collection for example, state in self.questions if decomposed(example)}
        form = rows.dpo if recipe.method == "dpo" else rows.sft if imitating else rows.with_values

        async def rows_of(example: Example, template: State) -> list[Row]:
            if imitating and template.collection in with_parts:
                corpus = self.environment.agent.corpus
                return (
                    await imitation_rows(corpus, example, template) if decomposed(example) else []
                )
            groups = await from_tree(self.environment, self.reward, example, template)
            return [row for group in groups for row in form(group)]

        async def cached_rows(question: _Question) -> list[Row]:
            return await _memoized(memo, _ROWS, rows_of, question)

        gathered = await map_concurrently(cached_rows, self.questions, 1, "Gathering steps", report)
        if not any(gathered):
            raise InvalidInput("The questions gave no step to learn from.", rows.MORE)
        return [row for part in gathered for row in part]

    async def positions(self, wanted: int, memo: Memo, report: Progress) -> list[Position]:
        positions: list[Position] = []
        for question in self.questions:
            if len(positions) < wanted:
                positions += await _memoized(memo, _POSITIONS, self.environment.positions, question)
                report("Finding where hints are needed", min(len(positions), wanted), wanted)
        if not positions:
            raise InvalidInput("The questions gave no step to learn from.", rows.MORE)
        return positions[:wanted]


async def _memoized(
    memo: Memo, kind: TypeAdapter[T], work: Callable[..., Awaitable[T]], question: _Question
) -> T:
    example, template = question
    key = digest(template.collection, example.model_dump_json())
    if (stored := memo.get(key)) is None:
        memo.put({key: (stored := kind.dump_json(await work(example, template)))})
    return kind.validate_json(stored)
