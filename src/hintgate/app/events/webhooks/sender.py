"""Delivers queued messages at least once, retrying for about three days."""

import asyncio
import logging
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import httpx
from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import DeliveryRow
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.webhooks.outbox import TOPIC
from hintgate.app.events.webhooks.targets import Failure, Target

log = logging.getLogger(__name__)

_PAUSES = (1, 5, 30, 120, 600, 1800, 3600, *[6 * 3600] * 12)
_ATTEMPTS_IN_TIME = 4  # they take under a minute
_TIMEOUT = 10
_POLL_SECONDS = 1
_DROP_SECONDS = 60  # with no target, the messages are only deleted
_AT_ONCE = 8


@dataclass(frozen=True, repr=False)  # the targets hold secrets
class Sender:
    database: Database
    notifier: Notifier
    targets: Mapping[str, Target]  # by event
    on_undelivered: Callable[[Session, DeliveryRow], None] = lambda session, row: None
    """Called in a transaction when a message is refused for good, or keeps failing."""

    async def run(self) -> None:
        with self.notifier.watch(TOPIC) as wait:
            while True:
                with logging_failures("Webhooks could not be sent"):
                    await self.send_due()
                await (wait(_POLL_SECONDS) if self.targets else asyncio.sleep(_DROP_SECONDS))

    async def send_due(self) -> None:
        found = True
        while found and await self.database.read(lambda session: session.scalar(_due())):
            found, claimed = await self.database.write(self._claim_due)
            if claimed:
                # Redirects are not followed: only the operator chooses where a message goes.
                async with httpx.AsyncClient(timeout=None) as http:
                    await asyncio.gather(*(self._deliver(http, *delivery) for delivery in claimed))

    def _claim_due(self, session: Session) -> tuple[bool, list[tuple[DeliveryRow, dict[str, Any]]]]:
        """Lease due rows beyond one attempt: no replica joins in, and a crash only delays them."""
        claimed, rows = [], session.scalars(locks.skip_locked(_due(), DeliveryRow)).all()
        for row in rows:
            target = self.targets.get(row.event)
            message = target.message(session, row) if target else None
            if message and row.attempts < len(_PAUSES):
                row.due_at = now() + timedelta(seconds=_TIMEOUT + _PAUSES[row.attempts])
                row.attempts += 1
                claimed.append((row, message))
            else:
                session.delete(row)
                if message:
                    log.error("The webhook for %s %s was given up", row.event, row.subject)
        return bool(rows), claimed

    async def _deliver(
        self, http: httpx.AsyncClient, row: DeliveryRow, message: dict[str, Any]
    ) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT):
                failure = await self.targets[row.event].send(http, row, message)
        except TimeoutError:
            failure = Failure("TimeoutError")
        if failure:
            log.warning("The webhook for %s %s failed: %s", row.event, row.subject, failure.problem)
        await self.database.write(lambda session: self._record(session, row, failure))

    def _record(self, session: Session, row: DeliveryRow, failure: Failure | None) -> None:
        if failure is None or failure.final:
            session.execute(delete(DeliveryRow).filter_by(id=row.id))
        else:
            pause = max(_PAUSES[row.attempts - 1], failure.wait_seconds) * random.uniform(1, 1.3)
            due_at = now() + timedelta(seconds=pause)
            session.execute(update(DeliveryRow).filter_by(id=row.id).values(due_at=due_at))
        if failure and (failure.final or row.attempts >= _ATTEMPTS_IN_TIME):
            self.on_undelivered(session, row)


def _due() -> Select[DeliveryRow]:
    due = select(DeliveryRow).where(DeliveryRow.due_at <= now())
    return due.order_by("due_at").limit(_AT_ONCE)
