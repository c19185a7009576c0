"""Lays a chart out as shapes, which a template draws as SVG. The page needs no chart library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Unit = Literal["count", "share", "score", "seconds", "dollars"]
Values = Sequence[float | None]

LEFT, RIGHT, TOP, BOTTOM = 52, 412, 10, 140


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    values: Values


@dataclass(frozen=True)
class Shape:
    """A bar, or a dot where it has no height."""

    series: Series
    index: int
    x: float
    y: float
    height: float = 0


@dataclass(frozen=True)
class Chart:
    title: str
    unit: Unit
    series: Sequence[Series]
    stacked: bool = False
    intervals: Sequence[tuple[float | None, float | None]] = ()
    target: float | None = None

    @property
    def empty(self) -> bool:
        values = [value for series in self.series for value in series.values]
        return not any(values) if self.stacked else all(value is None for value in values)

    @property
    def width(self) -> float:
        """The width of one period."""
        return (RIGHT - LEFT) / len(self.series[0].values)

    @cached_property
    def top(self) -> float:
        """The top of the axis: a round number whose half is round too."""
        if self.unit == "score":
            return 1
        columns = zip(*(series.values for series in self.series), strict=True)
        combine = sum if self.stacked else max
        highs = [combine(value or 0 for value in column) for column in columns]
        highest = max(*highs, *(high or 0 for _, high in self.intervals), self.target or 0) or 1
        units = (86_400, 3600, 60) if self.unit == "seconds" else ()
        step = next((unit for unit in units if highest >= 2 * unit), 1)
        power = step * 10 ** math.floor(math.log10(highest / step))
        top = next(digit * power for digit in (1, 2, 4, 6, 8, 10) if digit * power >= highest)
        return float(max(top, 2) if self.unit == "count" else top)

    def x(self, index: int) -> float:
        return round(LEFT + (index + 0.5) * self.width, 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / self.top, 1)

    def shapes(self) -> list[Shape]:
        shapes, totals = [], [0.0] * len(self.series[0].values)
        for series in self.series:
            for index, value in enumerate(series.values):
                if self.stacked and value:
                    base, totals[index] = self.y(totals[index]), totals[index] + value
                    y = self.y(totals[index])
                    shapes.append(Shape(series, index, self.x(index), y, round(base - y, 1)))
                elif not self.stacked and value is not None:
                    shapes.append(Shape(series, index, self.x(index), self.y(value)))
        return shapes

    def path(self, series: Series) -> str:
        """Returns the series' SVG path, with a gap where nothing was measured."""
        pairs = enumerate(zip([None, *series.values], series.values, strict=False))
        return "".join(
            f"{'M' if before is None else 'L'}{self.x(index)} {self.y(value)}"
            for index, (before, value) in pairs
            if value is not None
        )
