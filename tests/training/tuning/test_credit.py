import pytest
from hypothesis import given
from hypothesis import strategies as st

from hintgate.training.tuning.steps.credit import (
    group_advantages,
    pairs,
    position_advantages,
    shifted_to_sum,
)


def test_advantages_are_standard_deviations_from_the_groups_mean():
    assert group_advantages([1, 2, 3]) == pytest.approx([-1, 0, 1], abs=1e-3)
    assert group_advantages([1, 0, 0, 0]) == pytest.approx([1.5, -0.5, -0.5, -0.5], abs=1e-3)


@pytest.mark.parametrize("returns", [[0.7], [0.1, 0.1, 0.1]])
def test_a_group_with_no_differences_teaches_nothing(returns):
    assert group_advantages(returns) == [0] * len(returns)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.2, 0.9, -1, 0.5], [(1, 2), (3, 0)]),
        ([0.2, 0.9, 0.5], [(1, 0)]),
        ([1, 0.505, 0.5, 0], [(0, 3)]),
        ([0.51, 0.5], []),
        ([0.52, 0.5], [(0, 1)]),
        ([1], []),
    ],
)
def test_siblings_pair_from_the_outside_in_if_more_than_a_hundredth_apart(values, expected):
    assert pairs(values) == expected


def test_warm_up_scores_move_by_one_amount_to_meet_the_outcome():
    # The steps' means are 0.4 and 0, so each of the two must gain 0.3.
    first, second = shifted_to_sum([[0.2, 0.4, 0.6], [-0.3, 0, 0.3]], 1)
    assert first + second == pytest.approx([0.5, 0.7, 0.9, 0, 0.3, 0.6])


def test_the_baseline_is_the_mean_reward_to_go_at_the_same_position():
    # To go: [6, 5, 3], [2, 1] and [1]. The baselines are 3, 3 and 3.
    assert position_advantages([[1, 2, 3], [1, 1], [1]]) == [[3, 2, 0], [-1, -2], [-2]]


@given(st.lists(st.lists(st.floats(-1, 1), min_size=1, max_size=4), min_size=1, max_size=6))
def test_advantages_cancel_at_every_position(rewards):
    advantages = position_advantages(rewards)
    for at in range(4):
        assert sum(row[at] for row in advantages if at < len(row)) == pytest.approx(0, abs=1e-9)
