"""Delivers queued messages at least once, retrying for about three days."""

import asyncio
import json
import logging
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import httpx
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session
from standardwebhooks import Webhook

from hintgate.app.config.settings import signing_key
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import DeliveryRow
from hintgate.app.events.failures import logging_failures
from hintgate.app.events.notifier import Notifier
from hintgate.app.events.webhooks.outbox import TOPIC

log = logging.getLogger(__name__)

_PAUSES = (1, 5, 30, 120, 600, 1800, 3600, *[6 * 3600] * 12)
_TIMEOUT = 10
_LOOK_EVERY = 1
_AT_ONCE = 8


@dataclass(frozen=True)
class Target:
    url: str
    secret: str | None
    message: Callable[[Session, DeliveryRow], dict[str, Any] | None]
    """None if there is no longer anything to tell."""


class Sender:
    def __init__(
        self, database: Database, notifier: Notifier, targets: Mapping[str, Target]
    ) -> None:
        """`targets` is by event."""
        self._database = database
        self._notifier = notifier
        self._targets = targets

    async def run(self) -> None:
        with self._notifier.watch(TOPIC) as wait:
            while True:
                with logging_failures("Webhooks could not be sent"):
                    await self.send_due()
                await wait(_LOOK_EVERY)

    async def send_due(self) -> None:
        while await self._database.read(lambda session: _due(session).first()):
            if taken := await self._database.write(self._take):
                # Redirects are not followed: only the operator chooses where a message goes.
                async with httpx.AsyncClient(timeout=None) as http:
                    await asyncio.gather(*(self._deliver(http, *one) for one in taken))

    def _take(self, session: Session) -> list[tuple[DeliveryRow, dict[str, Any]]]:
        """Booked for longer than an attempt lasts: no replica joins in, and a crash only delays."""
        taken = []
        for row in _due(session).all():
            target = self._targets.get(row.event)
            message = target.message(session, row) if target else None
            if message and row.attempts < len(_PAUSES):
                row.due_at = now() + timedelta(seconds=_TIMEOUT + _PAUSES[row.attempts])
                row.attempts += 1
                taken.append((row, message))
            else:
                session.delete(row)
                if message:
                    log.error("The webhook for %s %s was given up", row.event, row.subject)
        return taken

    async def _deliver(
        self, http: httpx.AsyncClient, row: DeliveryRow, message: dict[str, Any]
    ) -> None:
        target, body = self._targets[row.event], json.dumps(message)
        headers = {"Content-Type": "application/json"}
        if target.secret:
            signer, sent_at = Webhook(signing_key(target.secret)), now()
            headers |= {
                "webhook-id": row.id,
                "webhook-timestamp": str(int(sent_at.timestamp())),
                "webhook-signature": signer.sign(row.id, sent_at, body),
            }
        try:
            async with (
                asyncio.timeout(_TIMEOUT),
                http.stream("POST", target.url, content=body, headers=headers) as response,
            ):
                problem = None if response.is_success else f"status {response.status_code}"
        except (httpx.HTTPError, TimeoutError) as error:
            problem = type(error).__name__  # its message has the address, which may be a secret
        if problem:
            log.warning("The webhook for %s %s failed: %s", row.event, row.subject, problem)
            pause = timedelta(seconds=_PAUSES[row.attempts - 1] * random.uniform(1, 1.3))
            again = update(DeliveryRow).filter_by(id=row.id).values(due_at=now() + pause)
            await self._database.write(lambda session: session.execute(again))
        else:
            await self._database.write(
                lambda x: x.execute(delete(DeliveryRow).filter_by(id=row.id))
            )


def _due(session: Session) -> Any:
    due = select(DeliveryRow).where(DeliveryRow.due_at <= now())
    return session.scalars(due.order_by("due_at").limit(_AT_ONCE))
