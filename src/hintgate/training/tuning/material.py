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
from hintgate.training.progress import Progress, each
from hintgate.training.tuning.recipe import Recipe
from hintgate.training.tuning.steps import rows
from hintgate.training.tuning.steps.decompositions import decomposed, imitated
from hintgate.training.tuning.steps.environment import Environment, Position
from hintgate.training.tuning.steps.rewards import Reward
from hintgate.training.tuning.steps.rows import Row
from hintgate.training.tuning.steps.siblings import from_tree

T = TypeVar("T")

_ROWS = TypeAdapter(list[Row])
_POSITIONS = TypeAdapter(list[Position])


@dataclass(frozen=True)
class Lessons:
    environment: Environment
    reward: Reward
    questions: Sequence[tuple[Example, State]]
    """Each with the template for its collection, in a random order."""

    async def rows(self, recipe: Recipe, memo: Memo, report: Progress) -> list[Row]:
        """A set's decompositions are imitated where it has any. All else is the tree search's."""
        imitating = recipe.method == "sft" and not recipe.value_heads
        with_parts = {y.collection for x, y in self.questions if imitating and decomposed(x)}
        form = rows.dpo if recipe.method == "dpo" else rows.sft if imitating else rows.with_values

        async def rows_of(example: Example, template: State) -> list[Row]:
            if template.collection in with_parts:
                corpus = self.environment.agent.corpus
                return await imitated(corpus, example, template) if decomposed(example) else []
            groups = await from_tree(self.environment, self.reward, example, template)
            return [row for group in groups for row in form(group)]

        async def kept(question: tuple[Example, State]) -> list[Row]:
            return await _kept(memo, _ROWS, rows_of, *question)

        found = await each(kept, self.questions, 1, "Gathering steps", report)
        if not any(found):
            raise InvalidInput("The questions gave no step to learn from.", rows.MORE)
        return [row for some in found for row in some]

    async def positions(self, wanted: int, memo: Memo, report: Progress) -> list[Position]:
        found: list[Position] = []
        for question in self.questions:
            if len(found) < wanted:
                found += await _kept(memo, _POSITIONS, self.environment.positions, *question)
                report("Finding where hints are needed", min(len(found), wanted), wanted)
        return found[:wanted]


async def _kept(
    memo: Memo,
    kind: TypeAdapter[T],
    work: Callable[[Example, State], Awaitable[T]],
    example: Example,
    template: State,
) -> T:
    key = digest(template.collection, example.model_dump_json())
    if (stored := memo.get(key)) is None:
        memo.put({key: (stored := kind.dump_json(await work(example, template)))})
    return kind.validate_json(stored)
