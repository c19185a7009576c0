"""Served runs, with what people made of them, for teaching the writer."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db.tables import MarkRow, RunRow
from hintgate.corpus.attributes import Scope
from hintgate.graph.state import Step
from hintgate.training.tuning.steps.logged import LoggedRun

_UNREVIEWED = 0.5  # what the gate's word is worth beside a person's


def logged_runs(session: Session, collection: str, limit: int | None) -> Iterator[LoggedRun]:
    """The newest that have ended. Those that are kept for audits may not train."""
    ended = RunRow.status.in_(("answered", "abstained", "rejected"))
    rows = select(RunRow).filter_by(collection=collection, audit=None, reused_from=None)
    for row in session.scalars(rows.where(ended).order_by(RunRow.created_at.desc()).limit(limit)):
        marks = select(MarkRow.step, MarkRow.good).filter_by(run_id=row.id)
        stands = row.status == "answered" and row.helpful is not False
        yield LoggedRun(
            question=row.resolved_question or row.question,
            scope=Scope(**row.scope),
            steps=[Step.model_validate(step) for step in row.steps],
            marks=dict(session.execute(marks).all()),
            verdict=stands * (1.0 if row.reviewed or row.helpful else _UNREVIEWED),
            cited=frozenset(x["document_id"] for x in (row.released or {}).get("citations", [])),
        )
