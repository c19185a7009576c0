import math

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from hintgate.training.prm import fitting, ranking
from hintgate.training.prm.calibration import calibrated, calibration_error
from hintgate.training.prm.ranking import fit_ranker, pairs
from hintgate.training.prm.rollouts import Rollout
from hintgate.training.prm.tables import Rows, table


def choices(*steps):
    rows = [Rows.of(features, [value > 0 for value in worth], worth) for features, worth in steps]
    return table("plan", [Rollout({"plan": rows})])


def with_missing_values(seed):
    """`gap` tells by its absence alone, and `full` is never missing in training."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(600, 3)).astype(np.float32)
    labels = values[:, 0] + values[:, 1] + rng.normal(size=600) > 0
    values[rng.random(600) < 0.2, 1] = np.nan
    values[rng.random(600) < np.where(labels, 0.6, 0.1), 2] = np.nan
    rows = [dict(zip(("full", "partial", "gap"), row, strict=True)) for row in values]
    return choices(*[(rows[at : at + 6], labels[at : at + 6].tolist()) for at in range(0, 600, 6)])


def unseen_values():
    values = with_missing_values(seed=1).values
    values[::5] = np.nan
    return values


def spy_on(monkeypatch, module, estimator):
    """Returns a list that collects each such estimator that the module makes."""
    made = []

    def make(**settings):
        made.append(estimator(**settings))
        return made[-1]

    monkeypatch.setattr(module, estimator.__name__, make)
    return made


def test_exported_trees_predict_what_scikit_learn_does(monkeypatch):
    made = spy_on(monkeypatch, fitting, HistGradientBoostingClassifier)
    rows, values = with_missing_values(seed=0), unseen_values()
    trees = fitting.fit("conflict", rows, seed=0)
    with threadpool_limits(1):
        assert trees.logits(values) == pytest.approx(made[0].decision_function(values), abs=1e-12)
    # Explanations start from the roots, whose values are means over the training rows.
    start = trees.bias + trees.nodes["value"][trees.roots].sum()
    assert start == pytest.approx(trees.logits(rows.values).mean(), abs=1e-12)


def test_the_exported_ranker_predicts_what_its_scikit_learn_trees_do(monkeypatch):
    made, values = spy_on(monkeypatch, ranking, DecisionTreeRegressor), unseen_values()
    trees = fit_ranker(with_missing_values(seed=0), seed=0)
    expected = ranking._RATE * sum(tree.predict(values) for tree in made)
    assert trees.logits(values) == pytest.approx(expected, abs=1e-12)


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
        features = [{"mood": mood, "merit": merit if merit > 0.2 else math.nan} for merit in merits]
        steps.append((features, list(mood + merits)))
    trees = fit_ranker(choices(*steps), seed=0)
    unknown, low, high, moody = trees.predict(
        [{"mood": -2, "merit": merit} for merit in (math.nan, 0.4, 0.9)]
        + [{"mood": 2, "merit": 0.4}]
    )
    assert unknown < low < high
    assert moody < high

    held = choices(
        *[
            ([{"mood": 0, "merit": merit}], [rng.random() - 1 + merit / 4])
            for merit in rng.random(999)
        ]
    )
    before, after = (model.probabilities(held.values) for model in (trees, calibrated(trees, held)))
    assert calibration_error(after, held.labels) < 0.03 < calibration_error(before, held.labels)
    assert np.array_equal(np.argsort(before, kind="stable"), np.argsort(after, kind="stable"))


def test_calibration_error_worked_by_hand():
    scores, good = np.array([0.25, 0.25, 0.9, 0.9]), np.array([True, False, True, True])
    assert calibration_error(scores, good) == pytest.approx((0.5 + 0.2) / 4)
