"""Groups of sibling steps, from the tree search."""

from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from hintgate.graph.budget import Usage
from hintgate.graph.state import State
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Query
from hintgate.training.data.examples import Example
from hintgate.training.data.labels import gold_from_index, guess_gold
from hintgate.training.prm.judging import AnswerJudge, Judge
from hintgate.training.prm.tree import Choice, Tree
from hintgate.training.tuning.steps.environment import Environment, Position, asked
from hintgate.training.tuning.steps.rewards import Reward
from hintgate.training.tuning.steps.rollout import Group, Rollout

_ITERATIONS = 4
_SIBLINGS = 6
_REWARD_SHARE = 0.3  # PRO-Step's


@dataclass(frozen=True)
class Candidate:
    hint: str
    query: str
    worth: float
    """Its value to the tree search or a reviewer, from -1 to 1."""


async def from_tree(
    environment: Environment, reward: Reward, example: Example, template: State
) -> list[Group]:
    agent, collection = environment.agent, template.collection
    start = asked(example, template)
    if example.history:
        start = (await environment.begin(example, template)).state
    start = start.model_copy(update={"spent": Usage(searches=1)})
    if example.supporting_ids:
        judge = Judge(
            agent, start, await to_thread(gold_from_index, example, agent.corpus, collection)
        )
    else:
        guess = await to_thread(guess_gold, example, agent.corpus, collection)
        judge = AnswerJudge(agent, start, guess)
    tree = Tree(judge)
    while judge.gold.needed and not tree.root.closed:
        # A first choice may take more iterations, as an answer at the top closes its branch.
        if tree.root.visits >= _ITERATIONS and tree.choices:
            break
        await tree.grow(1)
    await tree.expand_first_pick()
    groups = [await _siblings(environment, reward, example, judge, step) for step in tree.choices]
    return [group for group in groups if group]


async def valued(
    environment: Environment, reward: Reward, position: Position, candidates: Sequence[Candidate]
) -> Group:
    """Run and value each candidate alone. Of too many, take an even spread, best to worst."""
    by_worth = attrgetter("worth")
    distinct = {candidate.query: candidate for candidate in sorted(candidates, key=by_worth)}
    ranked = sorted(distinct.values(), key=by_worth, reverse=True)
    if len(ranked) > _SIBLINGS:
        ranked = [ranked[n * (len(ranked) - 1) // (_SIBLINGS - 1)] for n in range(_SIBLINGS)]
    group = []
    for candidate in ranked:
        text = Action(hint=candidate.hint, query=candidate.query).text
        search, _ = await environment.step(position, text)
        if search.action.query:
            assessment, worth = await reward.assess(search), candidate.worth
            value = worth + _REWARD_SHARE * assessment.reward
            group.append(
                Rollout(searches=[search], outcome=worth, assessments=[assessment], value=value)
            )
    return group


async def _siblings(
    environment: Environment, reward: Reward, example: Example, judge: Judge, choice: Choice
) -> Group:
    agent, path = environment.agent, choice.at.path
    position = await environment.position(example, judge.state.model_copy(update={"paths": [path]}))
    queries = [Query(text=query.text) for query in choice.queries]  # a writer's: not keyword-only
    worth = choice.values(await to_thread(judge.plan_rewards, path, queries))
    on_policy = agent.writer is not None and not agent.policy.fluent
    backed_up = {
        query.text: max(child.value for child in node.children)
        for node in choice.at.children or []
        for query in node.path.queries
        if node.children
    }

    def with_search_value(rollout: Rollout) -> Rollout:
        search, kept = rollout.searches[0], [item.id for item in path.evidence]
        unexplored = 1.0 if any(judge.gold.advances(hit.id, kept) for hit in search.found) else -1.0
        value = backed_up.get(search.action.query, unexplored)
        return rollout.model_copy(update={"search_value": value})

    group = await valued(environment, reward, position, _candidates(choice, worth, on_policy))
    return list(map(with_search_value, group))


def _candidates(choice: Choice, worth: Sequence[float], on_policy: bool) -> list[Candidate]:
    """The valued queries. A tuned writer gets only its own, or it would learn the rules' style."""
    assert choice.hint is not None
    worth_of = dict(zip(choice.queries, worth, strict=True))
    prefix = "" if on_policy else f"{choice.hint.text} "
    return [
        Candidate(prefix + plan.goal, query.text, worth_of[query])
        for plan in choice.hint.plans
        for query in plan.queries
        if query in worth_of and (plan.paid_for or not on_policy)
    ]
