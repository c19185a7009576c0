"""Served runs, with their reviews and feedback, for tuning the writer."""

from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db.tables import MarkRow, RunRow
from hintgate.corpus.attributes import Scope
from hintgate.graph.state import Step
from hintgate.training.tuning.steps.logged import LoggedRun

_UNREVIEWED = 0.5  # the weight of the gate's verdict, where a person's is 1


def logged_runs(session: Session, collection: str, limit: int | None) -> Iterator[LoggedRun]:
    """The newest that have ended. Those that are kept for audits may not train."""
    ended = RunRow.status.in_(("answered", "abstained", "rejected"))
    rows = select(RunRow).filter_by(collection=collection, audit=None, reused_from=None)
    marked = select(MarkRow).join(RunRow).where(RunRow.collection == collection)
    marks = defaultdict[str, dict[int, bool]](dict)
    for mark in session.scalars(marked):
        marks[mark.run_id][mark.step] = mark.good
    for row in session.scalars(rows.where(ended).order_by(RunRow.created_at.desc()).limit(limit)):
        accepted = row.status == "answered" and row.helpful is not False
        citations = (row.released or {}).get("citations", [])
        yield LoggedRun(
            question=row.resolved_question or row.question,
            scope=Scope(**row.scope),
            steps=[Step.model_validate(step) for step in row.steps],
            marks=marks[row.id],
            verdict=accepted * (1.0 if row.reviewed or row.helpful else _UNREVIEWED),
            cited=frozenset(citation["document_id"] for citation in citations),
        )
