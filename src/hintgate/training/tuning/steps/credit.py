"""From rewards to what an optimiser is given."""

from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean, stdev

_PAIR_MARGIN = 0.01
_EPSILON = 1e-4  # as in TRL


def group_advantages(returns: Sequence[float]) -> list[float]:
    """GRPO's advantages: each return less its group's mean, in standard deviations."""
    mean, spread = fmean(returns), stdev(returns) if len(returns) > 1 else 0.0
    return [(value - mean) / (spread + _EPSILON) if spread else 0.0 for value in returns]


def pairs(values: Sequence[float]) -> list[tuple[int, int]]:
    """Chosen and rejected siblings: the best with the worst, and so inwards, each used once."""
    ranked = sorted(range(len(values)), key=lambda index: -values[index])
    matched = zip(ranked[: len(ranked) // 2], reversed(ranked), strict=False)
    return [(hi, lo) for hi, lo in matched if round(values[hi] - values[lo], 9) > _PAIR_MARGIN]


def shifted_to_sum(scores: Sequence[Sequence[float]], outcome: float) -> list[list[float]]:
    """The criteria's scores, all moved by one amount, so that the steps' means sum to `outcome`."""
    shift = (outcome - sum(map(fmean, scores))) / len(scores)
    return [[score + shift for score in step] for step in scores]


def position_advantages(rewards: Sequence[Sequence[float]]) -> list[list[float]]:
    """ARCO's advantages: each step's reward-to-go, less the mean of that at the same position."""
    to_go = [list(accumulate(reversed(steps)))[::-1] for steps in rewards]
    longest = max(map(len, to_go))
    baseline = [fmean(row[step] for row in to_go if step < len(row)) for step in range(longest)]
    return [[value - baseline[step] for step, value in enumerate(row)] for row in to_go]
