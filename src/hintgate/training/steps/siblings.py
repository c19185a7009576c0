"""Groups of sibling steps, from the tree search."""

from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass

from hintgate.graph.budget import Usage
from hintgate.graph.state import State
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Query
from hintgate.training.examples import Example
from hintgate.training.judging import AnswerJudge, Judge
from hintgate.training.labels import gold_in, holding_the_answer
from hintgate.training.steps.environment import Environment, Position, asked
from hintgate.training.steps.rewards import Reward
from hintgate.training.steps.rollout import Group, Rollout
from hintgate.training.tree import Choice, Tree

_ITERATIONS = 5
_SIBLINGS = 6
_REWARD_SHARE = 0.3  # PRO-Step's


@dataclass(frozen=True)
class Candidate:
    hint: str
    query: Query
    worth: float
    """By the tree search or a reviewer, from -1 to 1."""


async def from_tree(
    environment: Environment, reward: Reward, example: Example, template: State
) -> list[Group]:
    agent, collection = environment.agent, template.collection
    start = asked(example, template)
    if example.history:
        start = (await environment.begin(example, template)).state
    start = start.model_copy(update={"spent": Usage(searches=1)})
    if example.supporting_ids:
        judge = Judge(agent, start, await to_thread(gold_in, example, agent.corpus, collection))
    else:
        guess = await to_thread(holding_the_answer, example, agent.corpus, collection)
        judge = AnswerJudge(agent, start, guess)
    tree = Tree(judge)
    while judge.gold.needed and not (tree.root.closed or _grown(tree)):
        await tree.grow(1)
    groups = []
    for choice in tree.choices:
        at = await environment.position(
            example, start.model_copy(update={"paths": [choice.at.path]})
        )
        kept = [found.id for found in choice.at.path.evidence]
        worth = choice.values(await to_thread(judge.plan_rewards, choice.at.path, choice.queries))
        on_policy = agent.writer is not None and not agent.policy.fluent
        group = await valued(environment, reward, at, _candidates(choice, worth, on_policy))
        found = (any(judge.gold.advances(x.id, kept) for x in y.searches[0].found) for y in group)
        groups.append(
            [x.model_copy(update={"found_gold": y}) for x, y in zip(group, found, strict=True)]
        )
    return [group for group in groups if group]


async def valued(
    environment: Environment, reward: Reward, at: Position, candidates: Sequence[Candidate]
) -> Group:
    """Each is run alone. Of too many, it takes an even spread from the best to the worst."""
    distinct = {x.query.text: x for x in sorted(candidates, key=lambda x: x.worth)}
    ranked = sorted(distinct.values(), key=lambda x: -x.worth)
    if len(ranked) > _SIBLINGS:
        ranked = [ranked[n * (len(ranked) - 1) // (_SIBLINGS - 1)] for n in range(_SIBLINGS)]
    group = []
    for candidate in ranked:
        text = Action(hint=candidate.hint, query=candidate.query.text).text
        search, _ = await environment.step(at, text, candidate.query.keywords_only)
        if search.action.query:
            assessment = await reward.assess(search)
            value = candidate.worth + _REWARD_SHARE * assessment.reward
            group.append(
                Rollout(
                    searches=[search],
                    outcome=candidate.worth,
                    assessments=[assessment],
                    value=value,
                )
            )
    return group


def _grown(tree: Tree) -> bool:
    """A first choice may take more iterations, as an answer at the top closes its branch."""
    return tree.root.visits >= _ITERATIONS and bool(tree.choices)


def _candidates(choice: Choice, worth: Sequence[float], on_policy: bool) -> list[Candidate]:
    """A tuned writer's siblings are its own: against the rules' it would learn only their style."""
    assert choice.hint is not None
    worth_of = dict(zip(choice.queries, worth, strict=True))
    return [
        Candidate(plan.goal if on_policy else f"{choice.hint.text} {plan.goal}", x, worth_of[x])
        for plan in choice.hint.plans
        for x in plan.queries
        if x in worth_of and (plan.paid_for or not on_policy)
    ]
