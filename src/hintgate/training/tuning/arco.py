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
class _Episodes:
    rollouts: list[Rollout]
    tokens: list[list[int]]
    """The ids that the writer generated, for each search of each rollout in turn."""

    @property
    def searches(self) -> list[Search]:
        return [search for rollout in self.rollouts for search in rollout.searches]

    @property
    def outcomes(self) -> list[float]:
        return [rollout.outcome or 0.0 for rollout in self.rollouts]


def warm_up(
    critic: TunableModel, writer: TunableModel, starts: Sequence[Position], gym: Gym, stage: Stage
) -> None:
    """Fit the critic to the PRM's scores: the sum constraint alone cannot split the credit."""
    learner = Learner(critic, stage, max(stage.recipe.rate, RATE["sft"]))
    batches = Batches(starts, stage.recipe, lambda position: len(position.prompt))
    writer.to(stage.accelerator.device)

    def train_step(number: int) -> Figures:
        episodes = _play(writer, batches[number], gym, stage)
        criteria, targets = list[list[str]](), list[float]()
        for rollout, outcome in zip(episodes.rollouts, episodes.outcomes, strict=True):
            scored = [warm_up_criteria(search) for search in rollout.searches]
            criteria += [[text for text, _ in step] for step in scored]
            values = [[value for _, value in step] for step in scored]
            shifted = credit.shifted_to_sum(values, outcome)
            targets += [max(-1.0, min(1.0, value)) for step in shifted for value in step]
        read = learner.read(*_rubrics(critic, episodes.searches, criteria))
        scores = torch.cat(_scores(critic, read, criteria))
        loss, error = losses.likelihood(read), (scores - scores.new_tensor(targets)).square().mean()
        learner.update(loss + error)
        return {"loss": loss.item(), "score error": error.item()}

    stage.run(train_step)


def co_evolve(
    critic: TunableModel, writer: TunableModel, starts: Sequence[Position], gym: Gym, stage: Stage
) -> None:
    policy = Learner(writer, stage, stage.recipe.rate, anchored=True)
    judge = Learner(critic, stage, stage.recipe.rate, anchored=True)
    batches = Batches(starts, stage.recipe, lambda position: len(position.prompt))

    def train_step(number: int) -> Figures:
        episodes = _play(writer, batches[number], gym, stage)
        searches = episodes.searches
        written = judge.write(list(map(rubric.prompt_for, searches)), rubric.MAX_TOKENS)
        criteria = [rubric.read(critic.decode(ids)) for ids in written]
        inputs = _rubrics(critic, searches, criteria)
        reference, read = judge.reference(*inputs), judge.read(*inputs)
        by_step = torch.stack([scores.mean() for scores in _scores(critic, read, criteria)])
        lengths = [len(rollout.searches) for rollout in episodes.rollouts]
        error = losses.sum_constraint(by_step.split(lengths), episodes.outcomes)
        judge.update(error + _RUBRIC_KL * losses.divergence(read, reference))

        readable = by_step.new_tensor([bool(search.action.query) for search in searches]).bool()
        rewards = [row.tolist() for row in by_step.detach().where(readable, -1).split(lengths)]
        advantages = [value for steps in credit.position_advantages(rewards) for value in steps]
        reinforce(policy, [search.prompt for search in searches], episodes.tokens, advantages)
        reward, outcome = fmean(map(sum, rewards)), fmean(episodes.outcomes)
        return {"reward": reward, "outcome": outcome, "sum error": error.item()}

    stage.run(train_step)


def _play(writer: TunableModel, starts: Sequence[Position], gym: Gym, stage: Stage) -> _Episodes:
    """Let the writer alone search, for as long as the served routing would ask for a hint."""
    reached, active = list(starts), list(range(len(starts)))
    steps: list[list[tuple[Search, list[int]]]] = [[] for _ in starts]
    while active:
        with stage.accelerator.autocast():
            written = writer.write([reached[n].prompt for n in active], writing.MAX_TOKENS, 1)
        for n, ids in zip(active, written, strict=True):
            search, reached[n] = gym.wait(gym.environment.step(reached[n], writer.decode(ids)))
            steps[n].append((search, ids))
        active = [n for n in active if reached[n].continues]
    outcomes = [gym.wait(gym.environment.outcome(end)) for end in reached]
    rollouts = [
        Rollout(searches=[search for search, _ in taken], outcome=outcome)
        for taken, outcome in zip(steps, outcomes, strict=True)
    ]
    return _Episodes(rollouts, [ids for taken in steps for _, ids in taken])


def _rubrics(
    critic: TunableModel, searches: Sequence[Search], criteria: Sequence[Sequence[str]]
) -> tuple[list[str], list[list[int]]]:
    prompts = [rubric.prompt_for(search) for search in searches]
    return prompts, [critic.encode(rubric.prefixes(step)[-1]) for step in criteria]


def _scores(critic: TunableModel, read: Read, criteria: Sequence[Sequence[str]]) -> list[Tensor]:
    """For each step, the head's output at the end of each of its criteria."""
    assert read.heads is not None
    ends = ([len(critic.encode(text)) - 1 for text in rubric.prefixes(step)] for step in criteria)
    return [heads[indices, 0] for heads, indices in zip(read.heads, ends, strict=True)]
