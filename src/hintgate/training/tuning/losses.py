"""The objectives, for the models and methods that TRL has no trainer for."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from hintgate.training.tuning.model import Read
from hintgate.training.tuning.recipe import DPO_BETA, POLICY_KL


def likelihood(read: Read, imitation_rows: Tensor | None = None) -> Tensor:
    """The mean negative log-likelihood of a token, over the completions to be imitated."""
    mask = read.mask if imitation_rows is None else read.mask * imitation_rows[:, None]
    return -(read.written * mask).sum() / mask.sum().clamp(min=1)


def margins(read: Read, reference: Read) -> Tensor:
    """DPO's implicit reward of each chosen row, less that of the rejected row after it."""
    rewards = DPO_BETA * (read.written - reference.written).sum(1)
    return rewards[0::2] - rewards[1::2]


def preference(margin: Tensor) -> Tensor:
    return -logsigmoid(margin).mean()


def policy_gradient(read: Read, reference: Read, advantages: Tensor) -> Tensor:
    """GRPO's loss. Each sample serves one update, so the ratio is 1 and nothing is clipped."""
    gap = reference.written - read.written
    by_token = -advantages[:, None] * read.written + POLICY_KL * (gap.exp() - gap - 1)
    return by_token.sum() / read.mask.sum()


def divergence(read: Read, reference: Read) -> Tensor:
    """KL to the reference over the whole vocabulary, as a mean over tokens."""
    by_token = (read.log_probs.exp() * (read.log_probs - reference.log_probs)).sum(-1)
    return (by_token * read.mask).sum() / read.mask.sum()


def sum_constraint(rewards: Sequence[Tensor], outcomes: Sequence[float]) -> Tensor:
    """ARCO's squared error between each rollout's outcome and the sum of its steps' rewards."""
    sums = torch.stack([steps.sum() for steps in rewards])
    return (sums - sums.new_tensor(outcomes)).square().mean()
