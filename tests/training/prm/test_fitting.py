import math

import numpy as np
import pytest

from hintgate.training.prm.calibration import calibrated, calibration_error
from hintgate.training.prm.ranking import fit_ranker, pairs
from hintgate.training.prm.rollouts import Rollout
from hintgate.training.prm.tables import Rows, table


def choices(*steps):
    rows = [Rows.of(features, [x > 0 for x in worth], worth) for features, worth in steps]
    return table("plan", [Rollout({"plan": rows})])


def test_pairs_are_siblings_whose_values_differ():
    rows = choices(([{"a": 0}] * 3, [1, 0.9, -1]), ([{"a": 0}] * 2, [-1, -1]), ([{"a": 0}], [1]))
    better, worse, weights = pairs(rows)
    assert (better.tolist(), worse.tolist()) == ([0, 1], [2, 2])
    assert weights == pytest.approx([2 / 3.9, 1.9 / 3.9])


def test_the_ranker_learns_what_tells_siblings_apart_and_not_what_they_share():
    # Over all rows `mood` predicts the value best, but siblings differ only in `merit`.
    rng, steps = np.random.default_rng(0), []
    for mood in rng.uniform(-3, 3, 200):
        merits = rng.uniform(0, 1, 5)
        features = [{"mood": mood, "merit": x if x > 0.2 else math.nan} for x in merits]
        steps.append((features, list(mood + merits)))
    trees = fit_ranker(choices(*steps), seed=0)
    unknown, low, high, moody = trees.predict(
        [{"mood": -2, "merit": x} for x in (math.nan, 0.4, 0.9)] + [{"mood": 2, "merit": 0.4}]
    )
    assert unknown < low < high
    assert moody < high

    held = choices(
        *[([{"mood": 0, "merit": x}], [rng.random() - 1 + x / 4]) for x in rng.random(999)]
    )
    before, after = (x.probabilities(held.values) for x in (trees, calibrated(trees, held)))
    assert calibration_error(after, held.labels) < 0.03 < calibration_error(before, held.labels)
    assert np.array_equal(np.argsort(before, kind="stable"), np.argsort(after, kind="stable"))


def test_calibration_error_worked_by_hand():
    scores, good = np.array([0.25, 0.25, 0.9, 0.9]), np.array([True, False, True, True])
    assert calibration_error(scores, good) == pytest.approx((0.5 + 0.2) / 4)
