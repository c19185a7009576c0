"""Where a certificate's test should start: `python benchmarks/certificates.py [QUESTIONS]`.

Simulated gates get 200 labelled questions, of which about 130 give a draft that could be released.
A cell has the share of tries that certify 10% error, and the mean share of all such drafts that
are then released, counting none for a try that fails. The last column is the guarantee: the most
often, over the gates, that a certified threshold's true error was over 10%. It must stay under 10%.
"""

import sys

import numpy as np
from scipy.special import expit, logit

from hintgate.training.evaluation.certification import (
    curve_of,
    fewest_answers,
    first_tested,
    loosest_passing,
)

MAX_ERROR = 0.1
RELEASABLE = 0.65
TRIES = 1000
POPULATION = 200_000


def judged(error):
    """A model judge's: most scores tie at a few high values, and the rest are riskier."""

    def draw(rng, count):
        sure = rng.uniform(size=count) < 0.85
        tied = rng.choice([0.98, 0.97, 0.96, 0.94, 0.92], count, p=[0.25, 0.3, 0.2, 0.15, 0.1])
        risks = np.where(sure, 2 / 3, (1 - 0.85 * 2 / 3) / 0.15) * error
        return np.where(sure, tied, rng.uniform(0.4, 0.9, count)), risks

    return draw


def bunched(error):
    """Bunched without ties, and telling nothing: the few wrong drafts score as the others do."""
    return lambda rng, count: (1 - rng.beta(1, 12, count), np.full(count, error))


def local(shape, bias):
    """The local policy's: spread out, with the error rising steeply as the score falls."""

    def draw(rng, count):
        scores = rng.beta(*shape, count)
        return scores, 1 - expit(1.3 * logit(scores) + bias)

    return draw


GATES = {
    "judge, 3% wrong": judged(0.03),
    "bunched, 3%": bunched(0.03),
    "judge, 5%": judged(0.05),
    "bunched, 11%": bunched(0.11),
    "local": local((1.2, 0.6), 0),
    "local, overconfident": local((1.6, 0.5), -0.8),
}


def a_fifth(curve, questions, max_error):
    fewest = fewest_answers(max_error)
    return max(fewest, min(questions // 5, 5 * fewest))


STARTS = {
    "22 answers": lambda *_: 22,
    "a fifth of the questions": a_fifth,
    "52 answers": lambda *_: 52,
    "78 answers": lambda *_: 78,
    "the top bunch (shipped)": first_tested,
}


def simulate(gate, questions):
    """For each start: how often it certifies, what that releases, and how often it is untrue."""
    rng = np.random.default_rng(0)
    all_scores, all_risks = gate(rng, POPULATION)
    truth = {
        point.threshold: (
            point.released / POPULATION,
            all_risks[all_scores >= point.threshold].mean(),
        )
        for point in curve_of(all_scores, np.ones(POPULATION))
    }
    totals = {name: np.zeros(3) for name in STARTS}
    for _ in range(TRIES):
        scores, risks = gate(rng, rng.binomial(questions, RELEASABLE))
        curve = curve_of(scores, rng.uniform(size=len(scores)) >= risks)
        for name, start in STARTS.items():
            if found := loosest_passing(curve, start(curve, questions, MAX_ERROR), MAX_ERROR):
                released, error = truth[found.threshold]
                totals[name] += (1, released, error > MAX_ERROR)
    return {name: total / TRIES for name, total in totals.items()}


def main(questions="200"):
    by_gate = [simulate(gate, int(questions)) for gate in GATES.values()]
    print("| start |", " | ".join(GATES), "| untrue, at worst |")
    print("|---" * (len(GATES) + 2) + "|")
    for name in STARTS:
        cells = [f"{found[name][0]:.0%}, {found[name][1]:.0%}" for found in by_gate]
        untrue = max(found[name][2] for found in by_gate)
        print(f"| {name} |", " | ".join(cells), f"| {untrue:.1%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
