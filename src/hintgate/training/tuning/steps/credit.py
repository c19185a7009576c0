"""From rewards to what an optimiser is given."""

from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean, stdev

_PAIR_MARGIN = 0.01
_EPSILON = 1e-4  # as in TRL


def group_advantages(returns: Sequence[float]) -> list[float]:
    """GRPO's: each return less its group's mean, in standard deviations."""
    mean, spread = fmean(returns), stdev(returns) if len(returns) > 1 else 0.0
    return [(x - mean) / (spread + _EPSILON) if spread else 0.0 for x in returns]


def pairs(values: Sequence[float]) -> list[tuple[int, int]]:
    """Chosen and rejected siblings: the best with the worst, and so inwards, each used once."""
    ranked = sorted(range(len(values)), key=lambda at: -values[at])
    matched = zip(ranked[: len(ranked) // 2], reversed(ranked), strict=False)
    return [(x, y) for x, y in matched if round(values[x] - values[y], 9) > _PAIR_MARGIN]


def shifted_to_sum(scores: Sequence[Sequence[float]], outcome: float) -> list[list[float]]:
    """Each step's criteria, all moved by one amount, so that the steps' means add up to this."""
    shift = (outcome - sum(map(fmean, scores))) / len(scores)
    return [[score + shift for score in step] for step in scores]


def position_advantages(rewards: Sequence[Sequence[float]]) -> list[list[float]]:
    """ARCO's: each step's reward-to-go, less the mean of that at the same position."""
    to_go = [list(accumulate(reversed(steps)))[::-1] for steps in rewards]
    longest = max(map(len, to_go))
    baseline = [fmean(x[at] for x in to_go if at < len(x)) for at in range(longest)]
    return [[value - baseline[at] for at, value in enumerate(x)] for x in to_go]
