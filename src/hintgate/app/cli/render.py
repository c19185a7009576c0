"""Runs, steps and drafts for the terminal."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hintgate.app.cli.markdown import Rendered
from hintgate.app.cli.terminal import command, out, text
from hintgate.app.runs import leads
from hintgate.app.runs.schemas import FoundPassage, Run
from hintgate.graph.budget import Usage
from hintgate.graph.policy import Citation
from hintgate.graph.state import Step

_COLOURS = {"answered": "green", "abstained": "blue", "pending_review": "yellow"}


def step(taken: Step) -> None:
    lines = [
        text(f"kept {item.title or item.document_id} ({item.score:.2f})") for item in taken.kept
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
    if run.status == "pending_review":
        page = f"/console/reviews/{run.review_id}"
        body.append(text(f"A reviewer decides it at {page} (`{command()} serve`).", "dim"))
    if run.closest:
        body += [Text(), Text(f"{leads.LABEL}:", "bold yellow"), *map(_excerpt, run.closest)]
    if run.usage.cost_usd != 0:
        body.append(text(cost(run.usage), "dim"))
    confidence = "" if run.confidence is None else f", confidence {run.confidence:.2f}"
    panel(body, run.status.replace("_", " ") + confidence, _COLOURS.get(run.status, "red"))


def _excerpt(passage: FoundPassage) -> RenderableType:
    heading = text(f"{passage.title or passage.document_id}, {passage.location}", "bold")
    where = text(f"{passage.document_id} {passage.url or ''}".rstrip(), "dim")
    quoted = Padding(Rendered(leads.excerpt(passage.text)), (0, 0, 0, 2))
    return Group(Text(), heading, where, quoted)


def cost(usage: Usage) -> str:
    counted = f"Model calls: {usage.model_calls}, tokens: {usage.tokens:,}"
    return f"{counted}, cost: {dollars(usage.cost_usd)}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:.4f}"


def answer(whole: str, short: str | None, citations: Sequence[Citation]) -> list[RenderableType]:
    sources = (
        text(f"[{number}] {cited.document_id}, {cited.location} {cited.url or ''}".rstrip(), "dim")
        for number, cited in enumerate(citations, 1)
    )
    return [Rendered(whole, bold=short), Text(), *sources]


def panel(body: Sequence[RenderableType], title: str, colour: str) -> None:
    out.print(Panel(Group(*body), title=Text(title), title_align="left", border_style=colour))
