"""Runs, steps and drafts for the terminal."""

from collections.abc import Sequence
from textwrap import shorten

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hintgate.app.cli.terminal import command, out, text
from hintgate.app.runs.schemas import Run
from hintgate.graph.budget import Usage
from hintgate.graph.policy import Citation
from hintgate.graph.state import Step

_COLOURS = {"answered": "green", "abstained": "blue", "pending_review": "yellow"}


def step(taken: Step) -> None:
    lines = [
        text(f"kept {kept.title or kept.document_id} ({kept.score:.2f})") for kept in taken.kept
    ]
    if taken.node == "hint_search":
        lines.append(text(taken.hint or "looking for more support for the draft", "cyan"))
    if taken.reasoning:
        lines.append(text(f"so far: {taken.reasoning.answer}", "dim"))
    if taken.scores:
        scores = (f"{name} {score:.2f}" for name, score in taken.scores.items())
        lines.insert(0, text("  ".join(scores), "bold"))
    if taken.queries:
        more = f" and {len(taken.queries) - 1} more" if len(taken.queries) > 1 else ""
        lines.append(text(f'"{taken.queries[0]}"{more}', "dim"))
    row = Table.grid()
    row.add_column(width=15, style="dim")
    row.add_column()
    row.add_row(f"  {taken.node}", Group(*lines))
    out.print(row)


def outcome(run: Run) -> None:
    if run.answer is not None:
        body = answer(run.answer, run.short_answer, run.citations)
    else:
        body = [text(run.reason or "")]
        body += [
            text(f"Closest: {x.document_id}, {x.location}: {shorten(x.text, 100)}", "dim")
            for x in run.closest
        ]
    if run.status == "pending_review":
        page = f"/console/reviews/{run.review_id}"
        body.append(text(f"A reviewer decides it at {page} (`{command()} serve`).", "dim"))
    if run.usage.cost_usd != 0:
        body.append(text(cost(run.usage), "dim"))
    confidence = "" if run.confidence is None else f", confidence {run.confidence:.2f}"
    panel(body, run.status.replace("_", " ") + confidence, _COLOURS.get(run.status, "red"))


def cost(usage: Usage) -> str:
    counted = f"Model calls: {usage.model_calls}, tokens: {usage.tokens:,}"
    return f"{counted}, cost: {dollars(usage.cost_usd)}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:.4f}"


def answer(whole: str, short: str | None, citations: Sequence[Citation]) -> list[RenderableType]:
    written = text(whole)
    if short and (at := written.plain.find(short)) >= 0:
        written.stylize("bold", at, at + len(short))
    sources = (
        text(f"[{number}] {cited.document_id}, {cited.location} {cited.url or ''}".rstrip(), "dim")
        for number, cited in enumerate(citations, 1)
    )
    return [written, Text(), *sources]


def panel(body: Sequence[RenderableType], title: str, colour: str) -> None:
    out.print(Panel(Group(*body), title=Text(title), title_align="left", border_style=colour))
