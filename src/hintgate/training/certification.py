"""Learn-then-test: the loosest release threshold whose error is certified.

Thresholds are tested from strict to loose, each by an exact binomial test, and testing stops at
the first that fails. A fixed sequence needs no correction for testing many.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta, binom

CONFIDENCE = 0.9
GRID = tuple(step / 100 for step in range(99, -1, -1))

_MOST_LABELS = 100_000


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
    more_labels: int | None = None
    """If nothing is certified, roughly how many more would do it. None if no number would."""


def fewest_answers(max_error: float) -> int:
    """With fewer released answers than this, even a clean sheet certifies nothing."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - max_error))


def certify(
    scores: Sequence[float], right: Sequence[bool], questions: int, max_error: float
) -> Certification:
    """`scores` and `right` are of the drafts that could be released, out of all `questions`."""
    reaches = np.array(scores)[None, :] >= np.array(GRID)[:, None]
    counts = zip(GRID, reaches.sum(1), (reaches & ~np.array(right, dtype=bool)).sum(1), strict=True)
    curve = [Point(at, int(released), int(wrong)) for at, released, wrong in counts if released]
    start, certified = first_tested(questions, max_error), None
    for point in (point for point in curve if point.released >= start):
        if not _passes(point.released, point.wrong, max_error):
            break
        certified = point
    if certified:
        return Certification(curve, certified)
    return Certification(curve, None, _more_labels(curve, questions, max_error))


def first_tested(questions: int, max_error: float) -> int:
    """How many answers the first threshold tested must release. It never looks at a label.

    At the very fewest, one unlucky error would end the sequence, so larger sets start later.
    """
    fewest = fewest_answers(max_error)
    return max(fewest, min(questions // 5, 5 * fewest))


def conclusion(found: Certification, questions: int, max_error: float) -> str:
    allowed = f"{100 * max_error:g}%"
    if at := found.certified:
        return (
            f"Certified: from {at.threshold:.2f} up, at most {allowed} of released answers "
            f"are wrong, with 90% confidence. Of these {questions} questions that releases "
            f"{at.released}, {at.wrong} of them wrong. It applies from the next run."
        )
    if not found.curve:
        advice = "No draft passed its check: see with `hintgate eval` whether these are answerable."
    elif found.more_labels is None:
        advice = "At the error seen here, more labels would not help: allow a larger --max-error."
    else:
        advice = f"If further questions go like these, about {found.more_labels} more would do it."
    return (
        f"Nothing is certified at {allowed}. With {questions} questions, a threshold must "
        f"release at least {first_tested(questions, max_error)} answers. {advice}"
    )


def _passes(released: int, wrong: int, max_error: float) -> bool:
    return bool(binom.cdf(wrong, released, max_error) <= 1 - CONFIDENCE)


def _more_labels(curve: list[Point], questions: int, max_error: float) -> int | None:
    """Supposing that further questions go as these did."""
    total = questions
    while total < _MOST_LABELS and curve:
        total = math.ceil(total * 1.1)
        scale, start = total / questions, first_tested(total, max_error)
        first = next((point for point in curve if point.released * scale >= start), None)
        if first and _passes(int(first.released * scale), round(first.wrong * scale), max_error):
            return total - questions
    return None
