"""A run's figures by step, as JSON Lines and as a plot."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hintgate.training.data.files import write_atomically
from hintgate.training.progress import Progress

LOG, PLOT = "history.jsonl", "history.png"

_BOOKKEEPING = ("stage", "step", "seconds")
_SAVES = 10


def saves_every(steps: int) -> int:
    return max(5, steps // _SAVES)


class History:
    def __init__(self, folder: Path, report: Progress, writes: bool) -> None:
        """Only the main process `writes`, if there are several."""
        self._folder, self._report, self._writes = folder, report, writes
        lines = (folder / LOG).read_text().splitlines() if (folder / LOG).exists() else []
        self.rows: list[dict[str, Any]] = list(map(json.loads, lines))
        self._last = time.monotonic()

    def resume(self, stage: str, done: int) -> None:
        """Forget the steps that were taken after the last saved one."""
        self.rows = [row for row in self.rows if row["stage"] != stage or row["step"] <= done]
        self._last = time.monotonic()

    def add(self, stage: str, step: int, steps: int, figures: Mapping[str, float]) -> None:
        seconds, self._last = time.monotonic() - self._last, time.monotonic()
        self.rows.append({"stage": stage, "step": step, "seconds": round(seconds, 3), **figures})
        if self._writes:
            write_atomically(
                self._folder / LOG, "".join(f"{json.dumps(row)}\n" for row in self.rows)
            )
            self._report(f"Tuning ({stage})", step, steps)

    def series(self) -> dict[str, list[float]]:
        series: dict[str, list[float]] = {}
        for row in self.rows:
            for name in (name for name in row if name not in _BOOKKEEPING):
                series.setdefault(f"{row['stage']} {name}", []).append(row[name])
        return series

    def summary(self) -> dict[str, dict[str, float]]:
        """Each figure's mean over the first and the last fifth of its steps."""
        means = {}
        for name, values in self.series().items():
            fifth = max(1, len(values) // 5)
            first, last = np.mean(values[:fifth]), np.mean(values[-fifth:])
            means[name] = {"first": float(first), "last": float(last)}
        return means

    def plot(self) -> None:
        if not (self._writes and (series := self.series())):
            return
        figure = Figure(figsize=(7, 1.9 * len(series)), layout="constrained")
        panels = figure.subplots(len(series), squeeze=False)[:, 0]
        for axes, (name, values) in zip(panels, series.items(), strict=True):
            steps, width = np.arange(1, len(values) + 1), max(1, len(values) // 10)
            axes.plot(steps, values, color="0.8", linewidth=1)
            axes.plot(steps[width - 1 :], np.convolve(values, np.ones(width) / width, "valid"))
            axes.set_title(name, loc="left")
        panels[-1].set_xlabel("step")
        figure.savefig(self._folder / PLOT, dpi=100)
