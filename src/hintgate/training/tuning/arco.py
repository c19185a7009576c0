"""ARCO: a rubric model is warmed up. Then it and the writer learn in turn from fresh rollouts."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from hintgate.graph import writing
from hintgate.graph.critics import rubric
from hintgate.training.tuning import losses
from hintgate.training.tuning.gym import Gym
from hintgate.training.tuning.loop import Batches, Figures, Learner, Stage
from hintgate.training.tuning.methods import reinforce
from hintgate.training.tuning.model import Read, TunableModel
from hintgate.training.tuning.recipe import RATE
from hintgate.training.tuning.steps import credit
from hintgate.training.tuning.steps.criteria import warm_up_criteria
from hintgate.training.tuning.steps.environment import Position
from hintgate.training.tuning.steps.rollout import Rollout, Search

_RUBRIC_KL = 0.05


@dataclass(frozen=True)
class _Played:
    rollouts: list[Rollout]
    tokens: list[list[int]]
    """What the writer wrote, for each search of each rollout in turn."""

    @property
    def searches(self) -> list[Search]:
        return [search for rollout in self.rollouts for search in rollout.searches]

    @property
    def outcomes(self) -> list[float]:
        return [rollout.outcome or 0.0 for rollout in self.rollouts]


def warm_up(
    critic: TunableModel,
    writer: TunableModel,
    positions: Sequence[Position],
    gym: Gym,
    stage: Stage,
) -> None:
    """The sum constraint alone would not settle how credit is split. These scores do."""
    learner = Learner(critic, stage, max(stage.recipe.rate, RATE["sft"]))
    batches = Batches(positions, stage.recipe, lambda at: len(at.prompt))
    writer.to(stage.accelerator.device)

    def take(number: int) -> Figures:
        played = _play(writer, batches[number], gym, stage)
        criteria, wanted = list[list[str]](), list[float]()
        for rollout, outcome in zip(played.rollouts, played.outcomes, strict=True):
            scored = [warm_up_criteria(search) for search in rollout.searches]
            criteria += [[text for text, _ in step] for step in scored]
            shifted = credit.shifted_to_sum([[x for _, x in step] for step in scored], outcome)
            wanted += [max(-1.0, min(1.0, x)) for step in shifted for x in step]
        read = learner.read(*_rubrics(critic, played.searches, criteria))
        scores = torch.cat(_scores(critic, read, criteria))
        loss, error = losses.likelihood(read), (scores - scores.new_tensor(wanted)).square().mean()
        learner.update(loss + error)
        return {"loss": loss.item(), "score error": error.item()}

    stage.run(take)


def co_evolve(
    critic: TunableModel,
    writer: TunableModel,
    positions: Sequence[Position],
    gym: Gym,
    stage: Stage,
) -> None:
    policy, judge = (Learner(x, stage, stage.recipe.rate, anchored=True) for x in (writer, critic))
    batches = Batches(positions, stage.recipe, lambda at: len(at.prompt))

    def take(number: int) -> Figures:
        played = _play(writer, batches[number], gym, stage)
        searches = played.searches
        written = judge.write([rubric.prompt_for(x) for x in searches], rubric.MAX_TOKENS)
        criteria = [rubric.read(critic.decode(ids)) for ids in written]
        given = _rubrics(critic, searches, criteria)
        reference, read = judge.reference(*given), judge.read(*given)
        by_step = torch.stack([x.mean() for x in _scores(critic, read, criteria)])
        lengths = [len(rollout.searches) for rollout in played.rollouts]
        error = losses.sum_constraint(by_step.split(lengths), played.outcomes)
        judge.update(error + _RUBRIC_KL * losses.divergence(read, reference))

        readable = by_step.new_tensor([bool(x.action.query) for x in searches]).bool()
        rewards = [x.tolist() for x in by_step.detach().where(readable, -1).split(lengths)]
        advantages = [x for steps in credit.position_advantages(rewards) for x in steps]
        reinforce(policy, [x.prompt for x in searches], played.tokens, advantages)
        return {
            "reward": fmean(map(sum, rewards)),
            "outcome": fmean(played.outcomes),
            "sum error": error.item(),
        }

    stage.run(take)


def _play(writer: TunableModel, starts: Sequence[Position], gym: Gym, stage: Stage) -> _Played:
    """The writer alone searches, for as long as the served routing would ask for a hint."""
    reached, going = list(starts), list(range(len(starts)))
    steps: list[list[tuple[Search, list[int]]]] = [[] for _ in starts]
    while going:
        with stage.accelerator.autocast():
            written = writer.write([reached[n].prompt for n in going], writing.MAX_TOKENS, 1)
        for n, ids in zip(going, written, strict=True):
            search, reached[n] = gym.wait(gym.environment.step(reached[n], writer.decode(ids)))
            steps[n].append((search, ids))
        going = [n for n in going if reached[n].goes_on]
    rollouts = [
        Rollout(searches=[x for x, _ in taken], outcome=gym.wait(gym.environment.outcome(end)))
        for taken, end in zip(steps, reached, strict=True)
    ]
    return _Played(rollouts, [ids for taken in steps for _, ids in taken])


def _rubrics(
    critic: TunableModel, searches: Sequence[Search], criteria: Sequence[Sequence[str]]
) -> tuple[list[str], list[list[int]]]:
    prompts = [rubric.prompt_for(search) for search in searches]
    return prompts, [critic.encode(rubric.up_to_each(x)[-1]) for x in criteria]


def _scores(critic: TunableModel, read: Read, criteria: Sequence[Sequence[str]]) -> list[Tensor]:
    """For each step, the head's output at the end of each of its criteria."""
    assert read.heads is not None
    ends = ([len(critic.encode(x)) - 1 for x in rubric.up_to_each(some)] for some in criteria)
    return [heads[at, 0] for heads, at in zip(read.heads, ends, strict=True)]
