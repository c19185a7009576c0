"""Learn-then-test: the loosest release threshold whose error is certified.

Thresholds are tested from strict to loose, each by an exact binomial test, and testing stops at
the first that fails. The sequence is fixed from the scores before any label is looked at, so it
needs no correction for testing many.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta, binom

CONFIDENCE = 0.9
GRID = tuple(step / 100 for step in range(99, -1, -1))

_MAX_LABELS = 100_000
_NEAR = 10  # scores within so many steps of the grid are alike
_ENOUGH_NEAR = 5


@dataclass(frozen=True)
class Point:
    threshold: float
    released: int
    wrong: int

    @property
    def error(self) -> float:
        return self.wrong / self.released

    @property
    def error_bound(self) -> float:
        """The true error is at most this, with 90% confidence, for this threshold taken alone."""
        right = self.released - self.wrong
        return float(beta.ppf(CONFIDENCE, self.wrong + 1, right)) if right else 1.0


@dataclass(frozen=True)
class Certification:
    curve: list[Point]
    certified: Point | None
    first_tested: int
    """How many answers the first threshold tested had to release."""
    more_labels: int | None = None
    """If nothing is certified, roughly how many more would do it. None if no number would."""


def fewest_answers(max_error: float) -> int:
    """The fewest released answers that can certify this error rate, even if none is wrong."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - max_error))


def certify(
    scores: Sequence[float], right: Sequence[bool], questions: int, max_error: float
) -> Certification:
    """`scores` and `right` are of the drafts that could be released, out of all `questions`."""
    curve = curve_of(scores, right)
    start = first_tested(curve, questions, max_error)
    if certified := loosest_passing(curve, start, max_error):
        return Certification(curve, certified, start)
    return Certification(curve, None, start, _more_labels(curve, questions, max_error))


def curve_of(scores: Sequence[float], right: Sequence[bool]) -> list[Point]:
    """A point for each threshold that releases anything, strictest first."""
    reaches = np.array(scores)[None, :] >= np.array(GRID)[:, None]
    counts = zip(GRID, reaches.sum(1), (reaches & ~np.array(right, dtype=bool)).sum(1), strict=True)
    return [Point(cut, int(released), int(wrong)) for cut, released, wrong in counts if released]


def first_tested(curve: Sequence[Point], questions: int, max_error: float) -> int:
    """How many answers the first threshold tested must release. It never looks at a label.

    An early start lets one unlucky error end the sequence, and a late one may be past every good
    threshold. Drafts that score about as high as the best are about as likely to be right, so it
    takes in all of those. `benchmarks/certificates.py` compares this with other starts.
    """
    fewest = fewest_answers(max_error)
    top_counts = [point.released for point in curve[:_NEAR]]
    return max(fewest, min(max([questions // 5, *top_counts]), 5 * fewest))


def loosest_passing(curve: Sequence[Point], start: int, max_error: float) -> Point | None:
    passed = None
    for point in (point for point in _observed(curve, max_error) if point.released >= start):
        if not _passes(point.released, point.wrong, max_error):
            break
        passed = point
    return passed


def conclusion(result: Certification, questions: int, max_error: float) -> str:
    allowed = f"{100 * max_error:g}%"
    if point := result.certified:
        return (
            f"Certified: from {point.threshold:.2f} up, at most {allowed} of released answers "
            f"are wrong, with 90% confidence. Of these {questions} questions that releases "
            f"{point.released}, {point.wrong} of them wrong. It applies from the next run."
        )
    if not result.curve:
        advice = "No draft passed its check: see with `hintgate eval` whether these are answerable."
    elif result.more_labels is None:
        advice = "At the error seen here, more labels would not help: allow a larger --max-error."
    else:
        advice = f"If further questions go like these, about {result.more_labels} more would do it."
    return (
        f"Nothing is certified at {allowed}. With {questions} questions, a threshold must "
        f"release at least {result.first_tested} answers. {advice}"
    )


def _passes(released: int, wrong: int, max_error: float) -> bool:
    return bool(binom.cdf(wrong, released, max_error) <= 1 - CONFIDENCE)


def _observed(curve: Sequence[Point], max_error: float) -> list[Point]:
    """The thresholds that have a draft at them and several just above. It never looks at a label.

    Any other would vouch for scores that the labelled questions hardly had.
    """
    enough = min(_ENOUGH_NEAR, fewest_answers(max_error))
    released = [0] * _NEAR + [point.released for point in curve]
    counts = zip(curve, released, released[_NEAR - 1 :], strict=False)
    return [
        point
        for point, far_above, next_above in counts
        if point.released > next_above and point.released - far_above >= enough
    ]


def _more_labels(curve: list[Point], questions: int, max_error: float) -> int | None:
    """How many more labels would certify a threshold, if further questions go as these did."""
    total = questions
    while total < _MAX_LABELS and curve:
        total = math.ceil(total * 1.1)
        scale = total / questions
        grown = [
            Point(point.threshold, int(point.released * scale), round(point.wrong * scale))
            for point in curve
        ]
        if loosest_passing(grown, first_tested(grown, total, max_error), max_error):
            return total - questions
    return None
