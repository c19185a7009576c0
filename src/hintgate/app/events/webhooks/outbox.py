"""Queues a message, inside the transaction of the change that it reports."""

import uuid
from typing import Literal

from sqlalchemy.orm import Session

from hintgate.app.db.tables import DeliveryRow

Event = Literal["run.finished", "review.opened", "review.overdue"]

TOPIC = "deliveries"


def queue(session: Session, event: Event, subject: str) -> None:
    session.add(DeliveryRow(id=f"msg_{uuid.uuid4().hex}", event=event, subject=subject))
