"""An evaluation's figures, as `eval` and `calibrate` print them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rich.table import Table

from hintgate.app.calibration.evaluation.schemas import Setup
from hintgate.app.cli import terminal
from hintgate.app.cli.terminal import print_line
from hintgate.training.data.examples import Example
from hintgate.training.evaluation.results import Result
from hintgate.training.evaluation.summary import Figure, by_type, losses, summarise

_LABELS = {
    "served": ("Served, of the answerable", ".1%"),
    "error_among_released": ("Wrong, of the released", ".1%"),
    "helped": ("Helped, of the answerable", ".1%"),
    "reviewed": ("Would go to review", ".1%"),
    "served_by_rule": ("Served, by the rule alone", ".1%"),
    "error_by_rule": ("Wrong, by the rule alone", ".1%"),
    "unmarked": ("The marker failed; counted wrong", ".1%"),
    "recall_at_5": ("Recall@5", ".1%"),
    "hybrid_recall_at_5": ("  of plain hybrid search", ".1%"),
    "recall_gain": ("  difference", "+.1%"),
    "exact_match": ("Exact match of the draft", ".1%"),
    "f1": ("F1 of the draft", ".1%"),
    "released": ("Released", ".1%"),
    "released_at_target": ("Released at 10% wrong, off the curve", ".1%"),
    "released_if_certified": ("Released at 10% wrong, certified", ".1%"),
    "abstained": ("Abstained", ".1%"),
    "failed": ("No usable reply from the model", ".1%"),
    "answerable_released": ("Answerable, and released", ".1%"),
    "unanswerable_released": ("Unanswerable, but released", ".1%"),
    "hint_search": ("Used HintSearch", ".1%"),
    "sufficiency_auroc": ("Sufficiency score, AUROC", ".2f"),
    "answer_auroc": ("Answer score, AUROC", ".2f"),
    "f1_ungrounded": ("F1 on ungrounded answers", ".1%"),
    "auroc": ("AUROC", ".2f"),
    "grounded_passed": ("Grounded, and passed", ".1%"),
    "ungrounded_caught": ("Ungrounded, and caught", ".1%"),
    "steps": ("Steps", ".1f"),
    "reranked": ("Cross-encoder passes, median", ".1f"),
    "model_calls": ("Model calls", ".2f"),
    "cost_usd": ("Dollars", ".4f"),
    "median_seconds": ("Seconds, median", ".2f"),
    "p95_seconds": ("Seconds, 95th percentile", ".2f"),
}
_HEADLINE = {
    "served": "served",
    "error_among_released": "wrong",
    "helped": "helped",
    "reviewed": "reviews",
}
_STAGES = {
    "search": "search: the evidence was not found",
    "choice": "choice of passage: it was found, but not used",
    "writing": "writing: no right draft came of it",
    "check": "check: a right draft failed it",
    "gate": "gate: a right draft was held back",
}
_QUESTIONS_SHOWN = 10
_QUESTION_CHARS = 120


@dataclass(frozen=True)
class Report:
    setup: Setup
    examples: Sequence[Example]
    results: Sequence[Result]
    rows: Path

    @cached_property
    def generated_by(self) -> str | None:
        models = {example.generated_by for example in self.examples if example.generated_by}
        return " ".join(", ".join(sorted(models)).split()) or None

    def as_json(self) -> dict[str, Any]:
        lost = {
            stage: {
                "count": len(results),
                "questions": [{"id": result.id, "question": result.question} for result in results],
            }
            for stage, results in losses(self.results).items()
        }
        return {
            "questions": len(self.results),
            **self.setup.model_dump(exclude={"id", "threshold_is_set"}),
            "generated_by": self.generated_by,
            "rows": self.rows,
            "figures": summarise(self.results),
            "by_type": by_type(self.results),
            "lost": lost,
        }

    def print(self, headline_only: bool = False) -> None:
        self._print_setup()
        figures = summarise(self.results)
        if headline_only:
            figures = {name: figures[name] for name in _HEADLINE if name in figures}
        terminal.out.print("", figure_table(figures))
        if types := by_type(self.results):
            terminal.out.print("", self._type_table(types))
        self._print_losses()
        print_line(f"\nRows: {self.rows}")

    def _print_setup(self) -> None:
        setup = self.setup
        print_line(f"{len(self.results)} questions, strategy {setup.strategy}")
        print_line(f"Policy: {setup.policy}")
        basis = "certified" if setup.calibrated else "not certified"
        basis += " on model-written questions" * setup.calibrated_on_generated
        releasing = f"releasing from {setup.release_threshold:.2f} ({basis})"
        print_line(f"Checkpoint: {setup.checkpoint}, {releasing}")
        if setup.marker:
            print_line(f"Drafts were marked by {setup.marker}.")
        if self.generated_by:
            count = sum(bool(example.generated_by) for example in self.examples)
            print_line(
                f"{count} of the questions and their labels are model-written "
                f"({self.generated_by}). People's own may fare differently."
            )

    def _type_table(self, types: Mapping[str, Mapping[str, Figure]]) -> Table:
        table = Table("type", "n", *_HEADLINE.values(), box=None)
        for column in table.columns[1:]:
            column.justify = "right"
        for name, figures in types.items():
            shares = (f"{figures[key].value:.0%}" if key in figures else "" for key in _HEADLINE)
            count = sum(result.type == name for result in self.results)
            table.add_row(terminal.text(_line(name)), str(count), *shares)
        return table

    def _print_losses(self) -> None:
        for stage, results in losses(self.results).items():
            if results:
                print_line(f"\n{len(results)} lost at {_STAGES[stage]}")
            for result in results[:_QUESTIONS_SHOWN]:
                print_line(f"  {_line(result.id)}: {_line(result.question)}")
            if (more := len(results) - _QUESTIONS_SHOWN) > 0:
                print_line(f"  and {more} more, which --json lists")


def figure_table(figures: Mapping[str, Figure]) -> Table:
    table = Table("", "", "95% interval", "n", box=None)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, figure in figures.items():
        label, form = _LABELS[name]
        interval = f"{figure.low:{form}} to {figure.high:{form}}"
        table.add_row(label, f"{figure.value:{form}}", interval, str(figure.n))
    return table


def _line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _QUESTION_CHARS else f"{line[: _QUESTION_CHARS - 1]}…"
