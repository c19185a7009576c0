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
    """A reviewer's hint stands beside the last queries before the draft that was sent back."""
    steps = run.steps
    sent_back = next((at for at, x in enumerate(steps) if x.action == "retry"), len(steps))
    # A later hint may be made from the draft, which a writer must not learn to show to askers.
    drafted = next((at for at, x in enumerate(steps) if x.node == "generate"), len(steps) - 1)
    hinted = [at for at, x in enumerate(steps[:drafted]) if x.node == "hint_search"]
    guidance = steps[sent_back + 1].hint if sent_back + 1 < len(steps) else None
    if not (guidance or any(steps[at + 1].queries for at in hinted)):
        return []
    example = Example(id="", question=run.question)
    at = await environment.begin(example, template.model_copy(update={"scope": run.scope}))
    choices: list[tuple[Position, list[Candidate]]] = []
    for number in hinted:
        queries = [Query(text=text) for text in steps[number + 1].queries]
        choices.append((at, [await _judged(environment, run, at, number, x) for x in queries]))
        at = await environment.position(example, await environment.searched(at.state, queries))
    if guidance:
        choices = choices or [(at, [Candidate(run.question, run.question, -1.0)])]
        choices[-1][1].append(Candidate(guidance, guidance, 1.0))
    groups = [await valued(environment, reward, *choice) for choice in choices]
    return [group for group in groups if group]


async def _judged(
    environment: Environment, run: LoggedRun, at: Position, number: int, query: Query
) -> Candidate:
    """A mark on the hint or its search decides for the query that led; the answer for the rest."""
    hint, led = run.steps[number].hint or "", query.text == run.steps[number + 1].queries[0]
    marks = [run.marks[x] for x in (number, number + 1) if x in run.marks]
    if led and marks:
        return Candidate(hint, query.text, 1.0 if all(marks) else -1.0)
    found = {x.document_id for x in await environment.found(at.state, query)}
    return Candidate(hint, query.text, run.verdict if found & run.cited else -run.verdict)
