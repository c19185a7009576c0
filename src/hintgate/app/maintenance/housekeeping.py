"""Retention, and cleaning up after crashes. Any number of replicas may do it at once."""

import asyncio
from datetime import datetime, timedelta

from sqlalchemy import delete, exists, or_, select, tuple_, update
from sqlalchemy.orm import Session

from hintgate.app.config.settings import Settings
from hintgate.app.db import locks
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
    QuestionRow,
    ReviewRow,
    RunRow,
    VerdictRow,
)
from hintgate.app.documents.indexer import Indexer
from hintgate.app.documents.originals import Originals
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.telemetry.tallies import tally_batch
from hintgate.app.reviews.answers import repository as answers
from hintgate.app.reviews.questions.repository import forget_unused
from hintgate.app.runs.graph_state import GraphState

_EVERY_SECONDS = 60
_BATCH = 200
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
        self._retention = timedelta(days=settings.retention_days or 0)  # zero keeps everything
        self._reuse_period = timedelta(days=settings.reuse_days)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_EVERY_SECONDS)
            with logging_failures("Housekeeping will be tried again"):
                await self.sweep()

    async def sweep(self) -> None:
        await asyncio.to_thread(self._database.end_stalled)
        while await self._database.write(tally_batch):
            pass
        while await self._drop_graph_state():
            pass
        if self._retention:
            before, oldest = now() - self._retention, now() - self._reuse_period
            while await self._database.write(lambda session: _drop_runs(session, before)):
                pass
            await self._database.write(lambda session: _drop_answers(session, before, oldest))
        await asyncio.to_thread(self._originals.sweep)
        await self._indexer.reconcile()

    async def _drop_graph_state(self) -> bool:
        """Drop a batch of ended runs' state, left by workers that died or lost their lease."""
        left = select(RunRow.id, RunRow.lease).where(RunRow.thread.is_not(None), _ENDED)
        rows = await self._database.read(lambda session: session.execute(left.limit(_BATCH)).all())
        if not rows:
            return False
        await self._graph_state.discard_all(dict(rows))
        same = select(RunRow.id).where(tuple_(RunRow.id, RunRow.lease).in_(rows), _ENDED)
        done = update(RunRow).where(RunRow.id.in_(locks.skip_locked(same, RunRow)))
        cleared = done.values(thread=None, updated_at=RunRow.updated_at).returning(RunRow.id)
        return bool(await self._database.update(lambda session: session.scalars(cleared).all()))


def drop_collection_data(session: Session, name: str) -> None:
    """Delete what was learned of a collection that is being deleted."""
    answers.remove(session, AnswerRow.collection == name)
    for table in (GapRow, FlagRow, VerdictRow, QuestionRow):
        session.execute(delete(table).filter_by(collection=name))
    asked = update(RunRow).filter_by(collection=name).where(RunRow.signature.is_not(None))
    session.execute(asked.values(signature=None, updated_at=RunRow.updated_at))
    for certificate in session.scalars(select(CertificateRow)).all():
        if certificate.setup["collection"] == name:
            session.delete(certificate)


def _drop_runs(session: Session, before: datetime) -> bool:
    """Delete a batch of runs that ended before then, unless an audit or a webhook needs them."""
    needed = or_(
        exists().where(AuditRow.run_id == RunRow.id, AuditRow.status == "pending"),
        exists().where(DeliveryRow.subject == RunRow.id),
    )
    old = (RunRow.created_at < before, RunRow.updated_at < before, RunRow.thread.is_(None))
    ended = select(RunRow.id).where(*old, _ENDED, ~needed)
    locked = session.scalars(locks.skip_locked(ended.limit(_BATCH), RunRow)).all()
    ids = session.scalars(ended.where(RunRow.id.in_(locked))).all()  # a complaint may just be in
    orphans = select(VerdictRow.run_id).where(~exists().where(RunRow.id == VerdictRow.run_id))
    ids = [*ids, *session.scalars(orphans.where(VerdictRow.given_at < before).limit(_BATCH))]
    of_run = (table.run_id for table in (MarkRow, ReviewRow, AuditRow, GapRow, VerdictRow))
    for column in (*of_run, ProvenanceRow.subject, RunRow.id):
        session.execute(delete(column.class_).where(column.in_(ids)))
    return bool(ids)


def _drop_answers(session: Session, before: datetime, reused_since: datetime) -> None:
    unused = or_(AnswerRow.retired.is_not(None), AnswerRow.saved_at < reused_since)
    answers.remove(session, unused, AnswerRow.saved_at < before)
    forget_unused(session)
