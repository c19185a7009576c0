"""Retention, and whatever a crash left lying about. Any number of replicas may do it at once."""

import asyncio
from datetime import datetime, timedelta

from sqlalchemy import delete, exists, or_, select, update
from sqlalchemy.orm import Session

from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import (
    AnswerRow,
    AuditRow,
    CertificateRow,
    DeliveryRow,
    FlagRow,
    GapRow,
    MarkRow,
    ProvenanceRow,
    ReviewRow,
    RunRow,
    VerdictRow,
)
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.originals import Originals
from hintgate.app.events.failures import logging_failures
from hintgate.app.reviews.answers import repository as answers
from hintgate.app.runs.graph_state import GraphState

_EVERY_SECONDS = 60
_AT_ONCE = 200
_ENDED = RunRow.status.not_in(("running", "pending_review"))


class Housekeeping:
    def __init__(
        self,
        database: Database,
        graph_state: GraphState,
        indexer: Indexer,
        originals: Originals,
        settings: Settings,
    ) -> None:
        self._database = database
        self._graph_state = graph_state
        self._indexer = indexer
        self._originals = originals
        self._kept = timedelta(days=settings.retention_days) if settings.retention_days else None
        self._reused = timedelta(days=settings.reuse_days)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_EVERY_SECONDS)
            with logging_failures("Housekeeping will be tried again"):
                await self.sweep()

    async def sweep(self) -> None:
        while await self._drop_graph_state():
            pass
        if self._kept:
            before = now() - self._kept
            while await self._database.write(lambda session: _drop_runs(session, before)):
                pass
            await self._database.write(lambda x: _drop_answers(x, before, now() - self._reused))
        await asyncio.to_thread(self._originals.sweep)
        await self._indexer.reconcile()

    async def _drop_graph_state(self) -> bool:
        """A worker drops it when a run ends, unless it dies just then, or had lost its lease."""
        left = select(RunRow.id, RunRow.lease).where(RunRow.thread.is_not(None), _ENDED)
        rows = await self._database.read(lambda x: x.execute(left.limit(_AT_ONCE)).all())
        for run_id, lease in rows:
            await self._graph_state.discard_up_to(run_id, lease)
        if rows:
            done = update(RunRow).where(RunRow.id.in_([run_id for run_id, _ in rows]))
            unaged = done.values(thread=None, updated_at=RunRow.updated_at)
            await self._database.write(lambda session: session.execute(unaged))
        return bool(rows)


def drop_collection_data(session: Session, name: str) -> None:
    """Delete what was learned of a collection that is being deleted."""
    answers.remove(session, AnswerRow.collection == name)
    for table in (GapRow, FlagRow, VerdictRow):
        session.execute(delete(table).filter_by(collection=name))
    for certificate in session.scalars(select(CertificateRow)).all():
        if certificate.setup["collection"] == name:
            session.delete(certificate)


def _drop_runs(session: Session, before: datetime) -> bool:
    """Counted from a run's end. One that an audit or a webhook still needs is kept."""
    needed = or_(
        exists().where(AuditRow.run_id == RunRow.id, AuditRow.status == "pending"),
        exists().where(DeliveryRow.subject == RunRow.id),
    )
    old = (RunRow.created_at < before, RunRow.updated_at < before, RunRow.thread.is_(None))
    ids = session.scalars(select(RunRow.id).where(*old, _ENDED, ~needed).limit(_AT_ONCE)).all()
    runless = select(VerdictRow.run_id).where(~exists().where(RunRow.id == VerdictRow.run_id))
    ids = [*ids, *session.scalars(runless.where(VerdictRow.given_at < before).limit(_AT_ONCE))]
    of_run = (x.run_id for x in (MarkRow, ReviewRow, AuditRow, GapRow, VerdictRow))
    for column in (*of_run, ProvenanceRow.subject, RunRow.id):
        session.execute(delete(column.class_).where(column.in_(ids)))
    return bool(ids)


def _drop_answers(session: Session, before: datetime, reused_since: datetime) -> None:
    unused = or_(AnswerRow.retired.is_not(None), AnswerRow.saved_at < reused_since)
    answers.remove(session, unused, AnswerRow.saved_at < before)
