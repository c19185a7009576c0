"""Applies the configured rule to overdue reviews. No rule releases a draft."""

import asyncio
import time

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import LOCAL
from hintgate.app.config.settings import Settings
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import ReviewRow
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
        if await self._database.read(self._overdue):
            await self._worker.schedule(await self._database.write(self._apply))

    async def report(self) -> None:
        gauges = await self._database.read(lambda db: queue_gauges(db, LOCAL, self._allowed))
        self._reporter.report(Event("queue", None, gauges))

    def _overdue(self, session: Session) -> list[ReviewRow]:
        late = select(ReviewRow).filter_by(status="pending")
        late = late.where(ReviewRow.created_at < now() - self._allowed)
        if self._rule == "keep":
            late = late.filter_by(found_overdue=False)
        else:  # a reviewer who has claimed it may finish
            late = late.where(or_(ReviewRow.claimed_by.is_(None), ReviewRow.claimed_until <= now()))
        return list(session.scalars(late.order_by("number").limit(_BATCH_SIZE)))

    def _apply(self, session: Session) -> list[str]:
        rows, notified = self._overdue(session), set[str]()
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
