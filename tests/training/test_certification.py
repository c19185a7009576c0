import numpy as np
import pytest

from hintgate.training.certification import certify, fewest_answers


def test_no_threshold_is_certified_on_fewer_than_22_answers():
    assert fewest_answers(0.1) == 22
    assert certify([0.9] * 21, [True] * 21, 21, 0.1).certified is None
    assert certify([0.9] * 22, [True] * 22, 22, 0.1).certified.released == 22


def test_testing_stops_at_the_first_threshold_that_fails():
    # 0 of 30 passes. 4 of 34 fails, so 4 of 134, which alone would pass, is never tested.
    scores, right = [0.9] * 30 + [0.8] * 4 + [0.7] * 100, [True] * 30 + [False] * 4 + [True] * 100
    assert certify(scores, right, 134, 0.1).certified.threshold == 0.81


def test_the_labels_said_to_be_needed_are_enough():
    scores, right = [0.9] * 20, [True] * 19 + [False]
    more = certify(scores, right, 20, 0.1).more_labels
    times = -(-more // 20) + 1
    assert certify(scores * times, right * times, 20 * times, 0.1).certified
    assert certify(scores, [True, False] * 10, 20, 0.1).more_labels is None


@pytest.mark.parametrize("questions", [150, 600])
@pytest.mark.parametrize("flat", [False, True])
def test_the_bound_holds_at_its_stated_rate(questions, flat):
    """Scores are uniform. An answer's risk falls with its score, or is 11% whatever it is."""
    rng = np.random.default_rng(0)
    broken = certified = naive_broken = 0
    trials = 400

    def true_error(threshold):
        return 0.11 if flat else 0.3 * (1 - threshold)

    for _ in range(trials):
        scores = rng.uniform(size=questions)
        right = rng.uniform(size=questions) >= (0.11 if flat else 0.6 * (1 - scores))
        found = certify(scores, right, questions, 0.1)
        if found.certified:
            certified += 1
            broken += true_error(found.certified.threshold) > 0.1
        naive = [point.threshold for point in found.curve if point.error <= 0.1]
        naive_broken += bool(naive) and true_error(min(naive)) > 0.1
    assert broken / trials <= 0.1 < naive_broken / trials
    assert flat or certified / trials > 0.1
