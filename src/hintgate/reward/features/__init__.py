"""The PRM's inputs. A name reads "aspect.detail"; NaN means unknown or not applicable.

Every feature is a share, a rank, a count or a model's score, so that it means the same in a
collection of twelve documents as in one of a million.
"""

from collections.abc import Sequence, Set

Features = dict[str, float]
UNKNOWN = float("nan")


def known(value: float | None) -> float:
    return UNKNOWN if value is None else float(value)


def share(wanted: Set[object], found: Set[object]) -> float:
    return len(wanted & found) / len(wanted) if wanted else UNKNOWN


def flag(applies: object, value: bool) -> float:
    return float(value) if applies else UNKNOWN


def best_margins(spans: Sequence[tuple[bool, float]]) -> tuple[float, float]:
    """The reader's best margin for a span that agrees with the draft, and for one that does not."""
    floor = spans[-1][1] - 2 if spans else UNKNOWN
    agreeing = max((margin for agrees, margin in spans if agrees), default=floor)
    return agreeing, max((margin for agrees, margin in spans if not agrees), default=floor)


def lead(values: Sequence[float | None], at: int) -> float:
    """How far this value is ahead of the best other one. Trees cannot compare rows."""
    others = (value for value in (*values[:at], *values[at + 1 :]) if value is not None)
    return known(values[at]) - max(others, default=UNKNOWN)
