import numpy as np
import pytest

from hintgate.training.evaluation.certification import certify, fewest_answers


def test_no_threshold_is_certified_on_fewer_than_22_answers():
    assert fewest_answers(0.1) == 22
    assert certify([0.9] * 21, [True] * 21, 21, 0.1).certified is None
    assert certify([0.9] * 22, [True] * 22, 22, 0.1).certified.released == 22


def test_testing_stops_at_the_first_threshold_that_fails():
    # 0 of 30 passes. 5 of 35 fails, so 5 of 135, which alone would pass, is never tested.
    scores, right = [0.9] * 30 + [0.7] * 5 + [0.5] * 100, [True] * 30 + [False] * 5 + [True] * 100
    assert certify(scores, right, 135, 0.1).certified.threshold == 0.9


@pytest.mark.parametrize("strays", [[], [0.6, 0.4, 0.38, 0.02]])
def test_a_certificate_covers_no_scores_that_it_has_hardly_seen(strays):
    scores = [0.97] * 60 + [0.935] * 40 + strays
    assert certify(scores, [True] * len(scores), 120, 0.1).certified.threshold == 0.93


def test_the_start_takes_in_the_top_bunch_whatever_the_labels():
    scores = [0.98] * 40 + [0.93] * 50 + [0.6] * 40
    unlucky = [False] * 2 + [True] * 128
    for right in (unlucky, [False] * 130):
        assert certify(scores, right, 200, 0.1).first_tested == 90
    assert certify(scores, unlucky, 200, 0.1).certified.released == 130


def test_200_questions_usually_certify_a_gate_that_is_3_percent_wrong():
    rng, most_released = np.random.default_rng(0), 0
    for _ in range(200):
        scores = (1 - rng.beta(1, 12, 130)).round(2)
        found = certify(scores, rng.uniform(size=130) >= 0.03, 200, 0.1).certified
        most_released += bool(found and found.released >= 115)
    assert most_released / 200 >= 0.85


def test_the_labels_said_to_be_needed_are_enough():
    scores, right = [0.9] * 20, [True] * 19 + [False]
    more = certify(scores, right, 20, 0.1).more_labels
    times = -(-more // 20) + 1
    assert certify(scores * times, right * times, 20 * times, 0.1).certified
    assert certify(scores, [True, False] * 10, 20, 0.1).more_labels is None


@pytest.mark.parametrize("questions", [150, 600])
@pytest.mark.parametrize(("flat", "lowest"), [(False, 0), (True, 0), (True, 0.85)])
def test_the_bound_holds_at_its_stated_rate(questions, flat, lowest):
    """Scores are uniform. An answer's risk falls with its score, or is 11% whatever it is."""
    rng = np.random.default_rng(0)
    broken = certified = naive_broken = 0
    trials = 400

    def true_error(threshold):
        return 0.11 if flat else 0.3 * (1 - threshold)

    for _ in range(trials):
        scores = rng.uniform(lowest, size=questions)
        right = rng.uniform(size=questions) >= (0.11 if flat else 0.6 * (1 - scores))
        found = certify(scores, right, questions, 0.1)
        if found.certified:
            certified += 1
            broken += true_error(found.certified.threshold) > 0.1
        naive = [point.threshold for point in found.curve if point.error <= 0.1]
        naive_broken += bool(naive) and true_error(min(naive)) > 0.1
    assert broken / trials <= 0.1 < naive_broken / trials
    assert flat or certified / trials > 0.1
