"""Applies the configured rule to overdue reviews. No rule releases a draft."""

import asyncio
import time
from functools import partial

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import LOCAL
from hintgate.app.config.settings import Settings
from hintgate.app.db import locks
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import ReviewRow, RunRow
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.telemetry.events import Event
from hintgate.app.events.telemetry.reporter import Reporter
from hintgate.app.events.webhooks import outbox
from hintgate.app.reviews.repository import close, queue_gauges
from hintgate.app.runs.worker import Worker
from hintgate.graph.state import Expire

DEADLINE = "(deadline)"  # the decider's name, which no key may have

_SWEEP_SECONDS = 5
_REPORT_SECONDS = 60
_BATCH_SIZE = 50


class Deadlines:
    def __init__(
        self, database: Database, worker: Worker, reporter: Reporter, settings: Settings
    ) -> None:
        self._database = database
        self._worker = worker
        self._reporter = reporter
        self._allowed = settings.review_timeout
        self._rule = settings.review_overdue

    async def run(self) -> None:
        last = time.monotonic()
        while True:
            with logging_failures("Overdue reviews could not be processed"):
                await self.sweep()
                if time.monotonic() - last >= _REPORT_SECONDS:
                    last = time.monotonic()
                    await self.report()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def sweep(self) -> None:
        late = self._overdue().with_only_columns(ReviewRow.collection).distinct()
        for collection in await self._database.read(lambda session: session.scalars(late).all()):
            apply = partial(self._apply, collection=collection)
            await self._worker.schedule(await self._database.write(apply, collection))

    async def report(self) -> None:
        gauges = await self._database.read(lambda db: queue_gauges(db, LOCAL, self._allowed))
        self._reporter.report(Event("queue", None, gauges))

    def _overdue(self) -> Select[ReviewRow]:
        late = select(ReviewRow).filter_by(status="pending")
        late = late.where(ReviewRow.created_at < now() - self._allowed)
        if self._rule == "keep":
            late = late.filter_by(found_overdue=False)
        else:  # a reviewer who has claimed it may finish
            late = late.where(or_(ReviewRow.claimed_by.is_(None), ReviewRow.claimed_until <= now()))
        return late

    def _apply(self, session: Session, collection: str) -> list[str]:
        """Skip any review, or run, that someone has locked: they may be deciding it."""
        late = self._overdue().filter_by(collection=collection).join_from(ReviewRow, RunRow)
        batch = late.order_by(ReviewRow.number).limit(_BATCH_SIZE)
        rows = session.scalars(locks.skip_locked(batch, [ReviewRow, RunRow])).all()
        notified: set[str] = set()
        for row in rows:
            if not (row.found_overdue or row.twins in notified):
                outbox.queue(session, "review.overdue", row.id)
            row.found_overdue = True
            notified.add(row.twins)
            if self._rule == "abstain":
                close(session, row, Expire(action="expire", outcome="abstained"), DEADLINE)
            elif self._rule == "reject":
                close(session, row, Expire(action="expire", outcome="rejected"), DEADLINE)
        return [row.run_id for row in rows if row.status == "decided"]
