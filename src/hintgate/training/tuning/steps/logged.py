"""Groups of sibling steps, from runs that were served and what reviewers made of them.

A run is replayed on today's documents, so no text comes back that has since been erased.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from hintgate.corpus.attributes import Scope
from hintgate.graph.state import State, Step
from hintgate.reward.scorer import Query
from hintgate.training.data.examples import Example
from hintgate.training.tuning.steps.environment import Environment, Position
from hintgate.training.tuning.steps.rewards import Reward
from hintgate.training.tuning.steps.rollout import Group
from hintgate.training.tuning.steps.siblings import Candidate, valued


@dataclass(frozen=True)
class LoggedRun:
    question: str
    scope: Scope
    steps: list[Step]
    marks: Mapping[int, bool]
    verdict: float
    """1 if a person found its answer right; less if only the gate did; 0 if it has none."""
    cited: frozenset[str]
    """The documents of that answer."""


async def from_run(
    environment: Environment, reward: Reward, run: LoggedRun, template: State
) -> list[Group]:
    """A group for each hint. A reviewer's hint joins the last one before the draft sent back."""
    steps = run.steps
    sent_back = next((n for n, step in enumerate(steps) if step.action == "retry"), len(steps))
    # A later hint may be made from the draft, which a writer must not learn to show to askers.
    drafted = next((n for n, step in enumerate(steps) if step.node == "generate"), len(steps) - 1)
    hinted = [n for n, step in enumerate(steps[:drafted]) if step.node == "hint_search"]
    guidance = steps[sent_back + 1].hint if sent_back + 1 < len(steps) else None
    if not (guidance or any(steps[n + 1].queries for n in hinted)):
        return []
    example = Example(id="", question=run.question)
    position = await environment.begin(example, template.model_copy(update={"scope": run.scope}))
    choices: list[tuple[Position, list[Candidate]]] = []
    for number in hinted:
        queries = [Query(text=text) for text in steps[number + 1].queries]
        judged = [await _candidate(environment, run, position, number, query) for query in queries]
        choices.append((position, judged))
        state = await environment.searched(position.state, queries)
        position = await environment.position(example, state)
    if guidance:
        choices = choices or [(position, [Candidate(run.question, run.question, -1.0)])]
        choices[-1][1].append(Candidate(guidance, guidance, 1.0))
    groups = [await valued(environment, reward, *choice) for choice in choices]
    return [group for group in groups if group]


async def _candidate(
    environment: Environment, run: LoggedRun, position: Position, number: int, query: Query
) -> Candidate:
    """Value the first query by any mark on its hint or search, and the others by the answer."""
    hint, first = run.steps[number].hint or "", run.steps[number + 1].queries[0]
    marks = [run.marks[step] for step in (number, number + 1) if step in run.marks]
    if query.text == first and marks:
        return Candidate(hint, query.text, 1.0 if all(marks) else -1.0)
    documents = {passage.document_id for passage in await environment.found(position.state, query)}
    return Candidate(hint, query.text, run.verdict if documents & run.cited else -run.verdict)
